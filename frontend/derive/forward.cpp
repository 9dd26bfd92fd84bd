#include "frontend/derive/forward.hpp"

#include "frontend/derive/folds.hpp"
#include "frontend/derive/periods.hpp"
#include "frontend/derive/slopes.hpp"
#include "frontend/derive/tangents.hpp"

namespace fencil::derive {
namespace {

Statement cleared(Module& m, FieldId field) {
  return assignment(m, field, zero_like(m, m.field(field)));
}

class ForwardMode {
 public:
  ForwardMode(Module& m, std::map<FieldId, FieldId> fields)
      : m_(m), fields_(std::move(fields)), tangents_(m, fields_) {}

  void add(const Body& from, Body& to) {
    for (Statement statement : from) {
      const SpanScope span(m_, statement.span);
      add(std::exchange(statement.then_body, {}), statement.then_body);
      add(std::exchange(statement.else_body, {}), statement.else_body);
      if (statement.kind == Statement::Kind::Assign) add_outputs(statement);
      if (!fields_.contains(statement.target)) {
        to.push_back(std::move(statement));
      } else if (statement.kind == Statement::Kind::Fold) {
        add_fold(with_own_wraps(m_, statement), to);
        to.push_back(std::move(statement));
      } else {
        to.push_back(statement);
        to.back().target = fields_.at(statement.target);
        to.push_back(std::move(statement));
      }
    }
  }

 private:
  void add_outputs(Statement& statement) {
    const Statement wrapping = with_own_wraps(m_, statement);
    for (size_t n = 0; n < statement.segments.size(); ++n) {
      for (const Output& output : wrapping.segments[n].outputs) {
        if (!fields_.contains(output.target)) continue;
        statement.segments[n].outputs.push_back(
            {fields_.at(output.target), tangents_.or_zero(output.value)});
      }
    }
  }

  void add_fold(const Statement& fold, Body& body) {
    const FoldSlopes slopes(m_, fold, body);
    const auto value_for = [&](const Segment* segment) {
      return slopes.times(tangents_.or_zero(segment ? segment->outputs[0].value : fold.value),
                          segment);
    };
    // The terms may read the old tangent, which a start value that varies would overwrite first.
    const FieldId tangent = fields_.at(fold.target);
    const bool is_direct = fold.op == Op::Add || m_.fields[tangent].axes.empty();
    const FieldId target = is_direct ? tangent : temporary_like(m_, fold.target, "_next", body);
    add_fold_like(m_, fold, target, Op::Add, value_for, body);
    if (!is_direct) body.push_back(copy_of(m_, tangent, target));
  }

  Module& m_;
  std::map<FieldId, FieldId> fields_;
  Tangents tangents_;
};

}  // namespace

Body with_tangents(Module& m, const Body& body, const FieldSet& inputs,
                   std::map<FieldId, FieldId> tangents) {
  const FieldSet varied = Activity::spread(body, inputs);
  Body made;
  for (const FieldId id : varied) {
    if (tangents.contains(id)) continue;
    // The tangent of a resized field is resized along with it.
    Body resize;
    tangents[id] = temporary_like(m, id, "_tangent", resize);
  }
  for (const auto& [id, tangent] : tangents) {
    if (!inputs.contains(id) && !m.fields[id].is_resized) made.push_back(cleared(m, tangent));
  }
  std::erase_if(tangents, [&](const auto& entry) { return !varied.contains(entry.first); });
  ForwardMode(m, std::move(tangents)).add(body, made);
  return made;
}

}  // namespace fencil::derive
