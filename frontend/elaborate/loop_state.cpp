#include "frontend/elaborate/loop_state.hpp"

#include <algorithm>

#include "frontend/elaborate/numbers.hpp"

namespace fencil::elaboration {
namespace {

bool same_shape(const Value& a, const Value& b) {
  return a.kind == b.kind && !a.is(Value::Kind::List) &&
         std::ranges::equal(a.parts, b.parts, same_shape);
}

/// Makes each state a component of `variable` that can hold its next value, and says whether any
/// changed.
bool widen_states(Module& m, int variable, Values& states, const Values& nexts) {
  bool changed = false;
  for (size_t n = 0; n < states.size(); ++n) {
    Expr state = m.var(variable, common_type({states[n], nexts[n]}), static_cast<int>(n));
    const bool weak = states[n].weak && nexts[n].weak;
    changed = changed || state != states[n].expr || weak != states[n].weak;
    states[n] = Value::number(state, weak);
  }
  return changed;
}

}  // namespace

Value with_leaves(const Value& shape, const std::function<Value(int)>& leaf) {
  int next = 0;
  const std::function<Value(const Value&)> build = [&](const Value& part) {
    if (!part.is(Value::Kind::Tuple)) return leaf(next++);
    Values parts(part.parts.size());
    std::ranges::transform(part.parts, parts.begin(), build);
    return Value::tuple(std::move(parts));
  };
  return build(shape);
}

Value LoopState::result_of(Module& module, Expr loop) const {
  const Values states = leaves_of(value);
  return with_leaves(value,
                     [&](int n) { return Value::number(module.get(loop, n), states[n].weak); });
}

LoopState find_loop_state(Context& context, std::string_view what, const Value& start,
                          const std::function<Value(Value)>& step) {
  Module& m = context.module;
  LoopState state{m.new_variable(), start};
  context.states.insert(state.variable);
  const Values starts = leaves_of(start);
  for (const Value& leaf : starts) context.number(leaf);
  Values states = starts;
  Values nexts = starts;
  // A literal start value stays weak until the body gives it a type. Types only widen, so the loop
  // ends.
  while (widen_states(m, state.variable, states, nexts)) {
    state.value = with_leaves(start, [&](int n) { return states[n]; });
    const Value next = context.data(step(state.value));
    nexts = leaves_of(next);
    if (same_shape(start, next)) continue;
    const bool has_list = std::ranges::count(nexts, Value::Kind::List, &Value::kind) > 0;
    context.refuse(fmt::format("{} starts with {}, but its function gives {}", what,
                               describe(m, start), describe(m, next)),
                   has_list ? "fold the list, or run one loop for each slot with `map_list`"
                            : "both must be numbers, or tuples of numbers of one shape");
  }
  for (size_t n = 0; n < starts.size(); ++n) {
    state.starts.push_back(convert(context, starts[n], states[n].expr->dtype, "the state"));
    state.nexts.push_back(convert(context, nexts[n], states[n].expr->dtype, "the state"));
  }
  return state;
}

}  // namespace fencil::elaboration
