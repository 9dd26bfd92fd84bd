#include "frontend/derive/reverse.hpp"

#include <algorithm>
#include <ranges>

#include "frontend/derive/checkpoints.hpp"
#include "frontend/derive/cotangents.hpp"

namespace fencil::derive {
namespace {

FieldSet inputs_of(const ReverseTask& task) {
  FieldSet inputs;
  for (const auto& entry : task.gradients) inputs.insert(entry.first);
  return inputs;
}

class ReverseMode {
 public:
  ReverseMode(Module& m, const Body& body, const ReverseTask& task)
      : m_(m),
        task_(task),
        cotangents_(m, Activity::spread(body, inputs_of(task)), task.seeds, task.gradients,
                    task.tables) {}

  /// Runs the block, goes back through it, and leaves the cotangents of `stored` in memory.
  Body there_and_back(const Body& block, const FieldSet& stored) {
    std::vector<TwoWays> ways(block.size());
    // For each statement, the copies of the fields that it is about to overwrite.
    std::vector<std::map<FieldId, FieldId>> kept(block.size());
    std::vector<Body> keeping(block.size());
    std::map<FieldId, size_t> next_write;
    Body resizes;
    for (size_t n = block.size(); n-- > 0;) {
      const SpanScope span(m_, block[n].span);
      if (block[n].kind == Statement::Kind::Resize)
        cotangents_.forget_resized(block[n].target, resizes);
      ways[n] = reversed(block[n]);
      for (const FieldId field : written_by({&block[n], 1})) next_write[field] = n;
      std::map<FieldId, Expr> old_values;
      for (const FieldId field : read_by(ways[n].backward)) {
        if (!next_write.contains(field)) continue;
        const size_t writer = next_write.at(field);
        const auto [copy, is_new] = kept[writer].try_emplace(field);
        if (is_new) copy->second = temporary_like(m_, field, "_kept", keeping[writer]);
        if (is_new) keeping[writer].push_back(copy_of(m_, copy->second, field));
        old_values[field] = m_.field(copy->second);
      }
      replace_reads(m_, ways[n].backward, old_values);
    }
    Body made;
    for (size_t n = 0; n < block.size(); ++n) {
      append(made, std::move(keeping[n]));
      append(made, std::move(ways[n].forward));
    }
    append(made, std::move(resizes));
    for (TwoWays& way : std::views::reverse(ways)) append(made, std::move(way.backward));
    cotangents_.store_only(stored, made);
    return made;
  }

 private:
  /// The way back reads the fields as they were before the statement.
  TwoWays reversed(const Statement& statement) {
    if (statement.is_computed()) return {{statement}, cotangents_.pull_back(statement)};
    FieldSet carried = cotangents_.nonzero();
    const FieldSet written = written_by({&statement, 1});
    if (std::ranges::find_first_of(carried, written) == carried.end()) return {{statement}};

    // Each branch or round finds these cotangents in memory, and leaves them there.
    for (const FieldId field : read_first_by({statement})) {
      if (cotangents_.is_varied(field)) carried.insert(field);
    }
    TwoWays made{{statement}};
    cotangents_.store_only(carried, made.backward);
    if (statement.is_loop()) {
      if (stack_ == kNone) stack_ = m_.add_axis({m_.unused_axis_name("Checkpoint_")});
      TwoWays loop =
          reverse_loop(m_, statement, replay(statement.then_body, carried), stack_, task_.limits);
      made.forward = std::move(loop.forward);
      append(made.backward, std::move(loop.backward));
      return made;
    }
    made.backward.push_back(conditional(m_, Statement::Kind::If, statement.value,
                                        branch(statement.then_body, carried)));
    made.backward.back().else_body = branch(statement.else_body, carried);
    return made;
  }

  Replay replay(const Body& block, const FieldSet& carried) {
    Body statements = there_and_back(block, carried);
    return {m_, block, std::move(statements), cotangents_.holders()};
  }

  Body branch(const Body& block, const FieldSet& carried) {
    const Replay again = replay(block, carried);
    std::map<FieldId, Expr> before;
    for (const FieldId field : again.needed_by(again.body)) before[field] = read_of(m_, field);
    Body body = again.resizes;
    append(body, again.from(m_, before));
    return body;
  }

  Module& m_;
  const ReverseTask& task_;
  Cotangents cotangents_;
  /// The axis along which checkpoints lie, once a loop needs it.
  AxisId stack_ = kNone;
};

}  // namespace

Body with_adjoints(Module& m, const Body& body, const ReverseTask& task) {
  return ReverseMode(m, body, task).there_and_back(body, inputs_of(task));
}

}  // namespace fencil::derive
