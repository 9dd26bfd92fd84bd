#include "frontend/elaborate/iterate.hpp"

#include "frontend/elaborate/lists.hpp"
#include "frontend/elaborate/loop_state.hpp"

namespace fencil::elaboration {
namespace {

Value iterate_from(Context& c, const Value& step, const Value& is_done, const Value& most,
                   const Value& start) {
  Module& m = c.module;
  Expr rounds = c.integer(most, "the most rounds of `iterate`");
  const LoopState state = find_loop_state(
      c, "`iterate`", start, [&](Value before) { return c.call(step, {std::move(before)}); });
  const Value done = c.data(c.call(is_done, {state.value}));
  if (!done.is(Value::Kind::Number) || done.expr->dtype != DType::Bool) {
    c.refuse(fmt::format("the second function of `iterate` must give a bool, but gives {}",
                         describe(m, done)),
             "write `iterate(f, done, most)(start)`, where `done(state)` ends the loop");
  }
  return state.result_of(
      m, c.located(m.iterate(state.variable, rounds, done.expr, state.starts, state.nexts)));
}

}  // namespace

Value make_iterate(Context& context, const Values& settings) {
  if (settings.size() != 3 || !settings[0].is(Value::Kind::Function) ||
      !settings[1].is(Value::Kind::Function)) {
    context.refuse("`iterate` takes two functions and a number of rounds",
                   "write `iterate(f, done, most)(start)`");
  }
  const auto from = [&context, settings](Values arguments) {
    const Value start = context.data(std::move(arguments[0]));
    // If the start or the number of rounds is a list, each slot has a loop of its own.
    Values operands = leaves_of(start);
    operands.push_back(settings[2]);
    return map_over_lists(context, std::move(operands), [&](Values items) {
      return iterate_from(context, settings[0], settings[1], items.back(),
                          with_leaves(start, [&](int n) { return items[n]; }));
    });
  };
  return Value::function({"iterate", 1, from});
}

}  // namespace fencil::elaboration
