#include "jit/plan/storing.hpp"

#include <algorithm>
#include <numeric>

#include "frontend/ir/rewriter.hpp"
#include "frontend/ir/stored_temporaries.hpp"
#include "frontend/passes/passes.hpp"
#include "jit/plan/stages.hpp"
#include "jit/plan/stored_values.hpp"

namespace fencil {
namespace {

/// Gives each read of a field the position of the first statement that sees those values as its
/// version. Equal expressions then have equal values.
std::vector<Statement> with_versions(Module& m, std::vector<Statement> statements) {
  std::map<FieldId, int> versions;
  for (int n = 0; n < std::ssize(statements); ++n) {
    Rewriter rename(m, [&](Expr e, Rewriter& self) {
      const bool is_written = e->op == Op::Field && versions.contains(e->ref);
      return is_written ? m.field(e->ref, versions.at(e->ref)) : self.operands_of(e);
    });
    if (n > 0) map_expressions(statements[n], std::ref(rename));
    for (const FieldId target : targets_of(statements[n])) versions[target] = n + 1;
  }
  return statements;
}

class Storer {
 public:
  Storer(std::shared_ptr<Module> module, const StoringOptions& options)
      : module_(std::move(module)),
        m_(*module_),
        options_(options),
        needed_(m_, options.count_of) {}

  void run(std::vector<Statement>& body) {
    std::vector<Statement> together;
    for (Statement& statement : std::exchange(body, {})) {
      if (!statement.is_computed() || options_.has_aliases)
        split(std::exchange(together, {}), body);
      run(statement.then_body);
      run(statement.else_body);
      (statement.is_computed() ? together : body).push_back(std::move(statement));
    }
    split(std::move(together), body);
  }

 private:
  /// A temporary's element type, axes and bounds.
  using Shape = std::tuple<DType, std::vector<AxisId>, std::vector<std::pair<int64_t, int64_t>>>;

  /// Appends consecutive assignments and folds to `body`, each after the groups that it needs.
  void split(std::vector<Statement> statements, std::vector<Statement>& body) {
    if (statements.empty()) return;
    std::vector<Statement> inlined =
        prune_branches(inline_calls({.module = module_, .body = statements})).body;
    const std::vector<Statement> versioned = with_versions(m_, inlined);
    chosen_ = choose_stored_values(m_, versioned, needed_, options_);
    if (chosen_.groups.empty()) {
      std::ranges::move(statements, std::back_inserter(body));
      return;
    }
    std::vector<int> order(chosen_.groups.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](int g) {
      return std::tuple(chosen_.groups[g].statement, -chosen_.groups[g].level, g);
    });

    auto next = order.begin();
    for (int n = 0; n < std::ssize(statements); ++n) {
      const size_t first = body.size();
      for (; next != order.end() && chosen_.groups[*next].statement == n; ++next) {
        body.push_back(statement_for(chosen_.groups[*next], statements[n].span));
        release(&StoredGroup::reading_groups, *next);
      }
      Rewriter rewrite = rewriter();
      Statement& changed = body.emplace_back(inlined[n]);
      for (size_t s = 0; s < changed.segments.size(); ++s) {
        for (size_t o = 0; o < changed.segments[s].outputs.size(); ++o)
          changed.segments[s].outputs[o].value = rewrite(versioned[n].segments[s].outputs[o].value);
      }
      release(&StoredGroup::reading_statements, n);
      if (expressions_of(changed) == expressions_of(inlined[n])) {
        changed = std::move(statements[n]);
        continue;
      }
      std::vector<Statement> originals = std::exchange(changed.originals, {});
      if (originals.empty()) originals.push_back(std::move(inlined[n]));
      body[first].originals = std::move(originals);
    }
    fields_.clear();
  }

  /// Each statement needs its own, since a group computes values that later statements only read.
  Rewriter rewriter() {
    return {m_, [this](Expr e, Rewriter& self) { return rewritten(e, self); }};
  }

  Expr rewritten(Expr e, Rewriter& self) {
    if (const auto found = fields_.find(e); found != fields_.end()) return m_.field(found->second);
    if (e->op == Op::Field || e->axes.empty()) return without_versions_(e);
    if (!chosen_.destinations.contains(e) || m_.axes[e->ref].kind != AxisKind::Cartesian)
      return self.operands_of(e);
    Expr moved = self((*e)[1]);
    // A move that leaves the fields of its value makes all of the value missing. A temporary has
    // other bounds than those fields, so the limits have to be written out.
    const Extent all{m_.integer(-kUnbounded), m_.integer(kUnbounded)};
    const auto limits_of = [&](Expr value) {
      const Extent own = needed_.limits_of(value, e->ref);
      return own ? Extent{self(own.lo), self(own.hi)} : all;
    };
    const auto is_never_left = [&](Extent extent) {
      const std::optional<Halo> inside = needed_.known(extent);
      const std::optional<Halo>& reached = chosen_.destinations.at(e);
      return inside && reached && (*inside | *reached) == *inside;
    };
    const Extent before = limits_of((*e)[1]);
    const Extent now = limits_of(moved);
    if ((before.lo != now.lo || before.hi != now.hi) &&
        !(is_never_left(before) && is_never_left(now)))
      moved = m_.where(e->ref, before.lo, before.hi, moved, m_.missing(e->dtype));
    return m_.rebuild(e, {self((*e)[0]), moved});
  }

  Statement statement_for(const StoredGroup& group, Span span) {
    Rewriter rewrite = rewriter();
    const SpanScope scope(m_, span);
    Segment segment{.span = span};
    for (const auto& [axis, along] : group.box) {
      const bool is_location = m_.axes[axis].kind == AxisKind::Location;
      const Halo all =
          is_location ? Halo{0, options_.count_of(axis) - 1} : along.room.value_or(Halo());
      if (needed_.known(along.now) != all)
        segment.set.push_back(
            dense_range(m_, axis, {rewrite(along.now.lo), rewrite(along.now.hi)}));
    }
    for (Expr value : group.values) {
      // The box is a hull, so the value may leave its fields at points that nothing reads.
      Expr guarded =
          m_.choose(Op::If, m_.boolean(true), rewritten(value, rewrite), m_.missing(value->dtype));
      segment.outputs.push_back({temporary_for(value, group.box), guarded});
    }
    Statement statement{.span = span};
    for (size_t n = 0; n < group.values.size(); ++n) {
      fields_[group.values[n]] = segment.outputs[n].target;
      statement.stored.push_back(group.values[n]->span ? group.values[n]->span : span);
    }
    statement.segments.push_back(std::move(segment));
    return statement;
  }

  FieldId temporary_for(Expr value, const NeededBox& box) {
    const std::vector<AxisId> axes = in_usual_order(m_, value->axes);
    std::vector<std::pair<int64_t, int64_t>> bounds;
    std::vector<AxisRange> ranges;
    for (const AxisId axis : axes) {
      if (m_.axes[axis].kind != AxisKind::Cartesian) continue;
      const Halo room = box.at(axis).room.value_or(Halo());
      bounds.emplace_back(room.least, room.most);
      ranges.push_back(dense_range(m_, axis, needed_.whole(room).now));
    }
    const Shape shape{value->dtype, axes, bounds};
    if (const auto spare = spare_.find(shape); spare != spare_.end())
      return spare_.extract(spare).mapped();
    const FieldId field = m_.add_field({"stored", value->dtype, axes, FieldRole::Temporary});
    set_bounds(m_, field, std::move(ranges));
    shapes_[field] = shape;
    return field;
  }

  /// Notes that one reader has run. Later values get the fields of a group with no reader left.
  void release(std::set<int> StoredGroup::* readers, int reader) {
    for (StoredGroup& group : chosen_.groups) {
      if ((group.*readers).erase(reader) == 0) continue;
      if (!group.reading_groups.empty() || !group.reading_statements.empty()) continue;
      for (Expr value : group.values)
        spare_.emplace(shapes_.at(fields_.at(value)), fields_.at(value));
    }
  }

  std::shared_ptr<Module> module_;
  Module& m_;
  const StoringOptions& options_;
  NeededIndices needed_;
  Rewriter without_versions_{m_, [this](Expr e, Rewriter& self) {
                               return e->op == Op::Field ? m_.field(e->ref) : self.operands_of(e);
                             }};
  StoredValues chosen_;
  /// The temporary of each value that has been stored.
  std::unordered_map<Expr, FieldId> fields_;
  std::map<FieldId, Shape> shapes_;
  std::multimap<Shape, FieldId> spare_;
};

}  // namespace

int StoringOptions::cost_at_point(Expr e) const {
  return e->op == Op::Neighbor ? neighbor : cost_of(e);
}

Program store_values(Program program, const StoringOptions& options) {
  Storer(program.module, options).run(program.body);
  return program;
}

}  // namespace fencil
