#include "frontend/elaborate/lists.hpp"

#include <algorithm>

#include "frontend/elaborate/connectivities.hpp"
#include "frontend/elaborate/numbers.hpp"

namespace fencil::elaboration {
namespace {

using Kind = Value::Kind;

Value at_slot(Module& m, const Value& list, Expr slot) {
  return map_expressions(list, [&](Expr e) { return m.substitute(e, list.variable, {{slot}}); });
}

/// Whether the slots of two connectivities stand for the same things. Refuses a pair whose slots
/// should, but do not in these tables.
bool correspond(Context& c, ConnectivityId first, ConnectivityId second) {
  const Module& m = c.module;
  const Connectivity* a = &m.connectivities[first];
  const Connectivity* b = &m.connectivities[second];
  if (a == b) return true;
  const auto is_standard = [&](const Connectivity* link) {
    return standard_connectivity(link->name) ==
           std::pair(m.axes[link->from].name, m.axes[link->to].name);
  };
  if (slot_pair(b->name)) std::swap(a, b);
  const SlotPair* pair = slot_pair(a->name);
  if (!pair || pair->edges != b->name || !is_standard(a) || !is_standard(b)) return false;
  try {
    if (c.require_same_slots) c.require_same_slots(a->name);
  } catch (Error& error) {
    error.set_place(m.here.located());
    throw;
  }
  return a->width == b->width;
}

/// Dereferences the values and returns the first list, or null. The slots of the other lists must
/// correspond to its own. With `by_slot`, the same start location and width are enough.
const Value* common_list(Context& c, Values& values, bool by_slot) {
  const Value* first = nullptr;
  for (Value& value : values) {
    value = c.data(std::move(value));
    if (!value.is(Kind::List)) continue;
    if (!first) first = &value;
    const Connectivity& a = c.module.connectivities[first->id];
    const Connectivity& b = c.module.connectivities[value.id];
    const bool is_alike = a.from == b.from && a.width == b.width;
    if (!(by_slot ? is_alike : correspond(c, first->id, value.id))) {
      c.refuse(fmt::format("this combines {} with {}", describe(c.module, *first),
                           describe(c.module, value)),
               is_alike ? "fold one of them first, or pair their slots by number with `map_list`"
                        : "fold one of them first");
    }
  }
  return first;
}

/// Replaces each list by its item at `slot`, and returns the condition that all these items are
/// present.
Expr take_items(Context& c, Values& values, Expr slot) {
  std::vector<Expr> conditions;
  Expr present = c.module.boolean(true);
  for (Value& value : values) {
    if (!value.is(Kind::List)) continue;
    const Value there =
        slot->op == Op::Var && slot->ref == value.variable ? value : at_slot(c.module, value, slot);
    if (std::ranges::find(conditions, there.expr) == conditions.end()) {
      conditions.push_back(there.expr);
      present = c.module.apply(Op::And, present, there.expr);
    }
    value = there.item();
  }
  return c.located(present);
}

bool holds_list(const Value& value) {
  return value.is(Kind::List) || std::ranges::any_of(value.parts, holds_list);
}

Value fold_item(Context& c, Op op, const Value& list, Expr present, Value item) {
  Module& m = c.module;
  if (item.is(Kind::Tuple)) {
    for (Value& part : item.parts) part = fold_item(c, op, list, present, std::move(part));
    return item;
  }
  if (item.is(Kind::List)) {
    Expr both = m.apply(Op::And, present, item.expr);
    return Value::list(item.id, item.variable,
                       m.reduce(Op::Or, list.id, list.variable, both, m.boolean(true)),
                       fold_item(c, op, list, both, item.item()));
  }
  Expr term = item.expr;
  if (term->dtype == DType::Bool && op == Op::Add) term = m.cast(term, DType::Int64);
  if (term->dtype == DType::Bool) op = on_bools(c, op);
  // The start value of a minimum or a maximum depends on the type, so only a sum may stay weak.
  return Value::number(c.located(m.reduce(op, list.id, list.variable, present, term)),
                       item.weak && op == Op::Add);
}

/// Reduces the outer `levels` of a list of lists. If the inner lists are merely read at the
/// neighbors, each neighbor reduces its own first. The work then grows with the sum of the widths,
/// and not with their product.
Value fold_levels(Context& c, Op op, Value list, int levels) {
  Module& m = c.module;
  Expr slot = m.var(list.variable, DType::Int64);
  bool is_moved = levels > 1;
  const Value inner = map_expressions(list.item(), [&](Expr e) {
    is_moved = is_moved && e->op == Op::Neighbor && e->ref == list.id && (*e)[0] == slot &&
               !(*e)[1]->uses(list.variable);
    return is_moved ? (*e)[1] : e;
  });
  if (!is_moved) {
    list = fold_item(c, op, list, list.expr, list.item());
    return levels > 1 ? fold_levels(c, op, std::move(list), levels - 1) : list;
  }
  const auto move = [&](Expr e) { return c.located(m.neighbor(list.id, slot, e)); };
  return fold_item(c, op, list, list.expr,
                   map_expressions(fold_levels(c, op, inner, levels - 1), move));
}

std::vector<int64_t> key_of(const Value& list) {
  std::vector<int64_t> key;
  append_key(list, key);
  return key;
}

void append_types(const Value& value, std::vector<std::pair<DType, bool>>& types) {
  if (value.is(Kind::Number)) types.emplace_back(value.expr->dtype, value.weak);
  for (const Value& part : value.parts) append_types(part, types);
}

bool have_same_types(const Value& a, const Value& b) {
  std::array<std::vector<std::pair<DType, bool>>, 2> types;
  append_types(a, types[0]);
  append_types(b, types[1]);
  return types[0] == types[1];
}

/// Returns the state after one slot of a `reduce`. `operands` are the state and the items. The
/// state is first widened to the type of the function's result, as in a scan. Types only widen, so
/// the loop ends.
Value step(Context& c, const Value& function, Values operands, Expr present) {
  while (true) {
    const Value next = c.call(function, operands);
    Value widened =
        choose(c, Op::Select, Value::number(c.module.boolean(false)), next, operands[0]);
    if (have_same_types(widened, operands[0]))
      return choose(c, Op::Select, Value::number(present), next, operands[0]);
    operands[0] = std::move(widened);
  }
}

}  // namespace

Value make_list(Context& context, ConnectivityId connectivity,
                const std::function<Value(Expr)>& item) {
  Module& m = context.module;
  const int variable = m.new_variable();
  Expr slot = m.var(variable, DType::Int64);
  return Value::list(connectivity, variable, m.neighbor(connectivity, slot, m.boolean(true)),
                     item(slot));
}

Value map_over_lists(Context& context, Values values, const std::function<Value(Values)>& f) {
  const Value* first = common_list(context, values, false);
  if (!first) return f(std::move(values));
  const ConnectivityId connectivity = first->id;
  // Reusing the first list's variable saves renaming a long expression again and again. Nested
  // lists get a new variable, since an inner list may use the old one.
  const bool nested = std::ranges::any_of(
      values, [](const Value& v) { return std::ranges::any_of(v.parts, holds_list); });
  const int variable = nested ? context.module.new_variable() : first->variable;
  Expr present = take_items(context, values, context.module.var(variable, DType::Int64));
  return Value::list(connectivity, variable, present,
                     map_over_lists(context, std::move(values), f));
}

Value map_list(Context& context, const Value& function, Values lists) {
  const Value* first = common_list(context, lists, true);
  if (!first) return context.call(function, std::move(lists));
  const ConnectivityId connectivity = first->id;
  const int variable = context.module.new_variable();
  Expr present = take_items(context, lists, context.module.var(variable, DType::Int64));
  return Value::list(connectivity, variable, present,
                     context.data(context.call(function, std::move(lists))));
}

AxisId slots_to_fill(Context& context, const Value& value, AxisSet axes) {
  if (!value.is(Kind::List)) return kNone;
  const Module& m = context.module;
  if (const AxisId own = m.connectivities[value.id].slots; axes.has(own)) return own;
  for (const AxisId axis : m.axes_of_kind(axes, AxisKind::Slot)) {
    if (correspond(context, value.id, m.axes[axis].connectivity)) return axis;
  }
  return kNone;
}

Expr slot_of(Context& context, ConnectivityId connectivity, Value slot) {
  Expr e = context.integer(std::move(slot), "a slot");
  const Connectivity& c = context.module.connectivities[connectivity];
  if (e->is_literal() && (e->attr < 0 || e->attr >= c.width)) {
    context.refuse(
        fmt::format("{} has no slot {}", c.name, e->attr),
        fmt::format("its table is {} wide, so its slots are 0 to {}", c.width, c.width - 1));
  }
  return e;
}

Value list_item(Context& context, const Value& list, Value slot) {
  Module& m = context.module;
  Expr which = slot_of(context, list.id, std::move(slot));
  if (which->axes.empty()) return at_slot(m, list, which).item();
  return map_expressions(list.item(), [&](Expr e) {
    // A slot that varies is evaluated at this position, and not where the item's moves lead.
    const bool direct = is_move(e->op) && !(*e)[1]->uses(list.variable);
    return context.located(direct ? m.substitute(e, list.variable, {{which}})
                                  : m.let(list.variable, which, e));
  });
}

Value fold_list(Context& context, Op op, Value list) {
  list = context.data(std::move(list));
  if (list.is(Kind::Tuple)) {
    for (Value& part : list.parts) part = fold_list(context, op, std::move(part));
    return list;
  }
  if (!list.is(Kind::List)) {
    context.refuse(
        fmt::format("expected a list of neighbors, but this is {}", describe(context.module, list)),
        "`x[C2E]` is such a list; to reduce along an axis, name it, as in `sum(x, K)`");
  }
  ReducedList how{op, 1, list};
  const auto earlier = context.reduced_lists.find(key_of(list));
  if (earlier != context.reduced_lists.end() && earlier->second.op == op)
    how = {op, earlier->second.levels + 1, earlier->second.whole};
  Value result = fold_levels(context, op, how.whole, how.levels);
  if (result.is(Kind::List)) context.reduced_lists.insert_or_assign(key_of(result), std::move(how));
  return result;
}

Value reduce_lists(Context& context, const Value& function, Value state, Values lists) {
  const Value* first = common_list(context, lists, true);
  if (!first) context.refuse("`reduce` needs a list of neighbors", "`x[C2E]` is such a list");
  const int width = context.module.connectivities[first->id].width;
  state = context.data(std::move(state));
  for (int slot = 0; slot < width; ++slot) {
    Values items = lists;
    Expr present = take_items(context, items, context.module.integer(slot));
    items.insert(items.begin(), state);
    state = step(context, function, std::move(items), present);
  }
  return state;
}

}  // namespace fencil::elaboration
