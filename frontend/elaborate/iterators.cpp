#include "frontend/elaborate/iterators.hpp"

#include <algorithm>

#include "frontend/elaborate/lists.hpp"
#include "frontend/elaborate/moves.hpp"
#include "frontend/elaborate/reach.hpp"

namespace fencil::elaboration {
namespace {

using Kind = Value::Kind;

/// The most values in one lifted iterator. There is a limit because each has its own copy of its
/// arguments.
constexpr size_t kMaxLifted = 1000;

bool has_moves(const Value& value) { return value.is(Kind::Iterator); }

bool is_plain_shift(const Move& move) { return move.op == Op::Shift && move.amount->uniform(); }

/// Whether moving the iterator further along `axis` gives the same result as moving its
/// dereferenced value.
bool commutes(const Value& iterator, AxisId axis) {
  return std::ranges::all_of(iterator.moves,
                             [&](const Move& move) {
                               const bool is_along = move.op != Op::Neighbor && move.ref == axis;
                               return is_along ? is_plain_shift(move)
                                               : !move.amount->axes.has(axis);
                             }) &&
         std::ranges::all_of(iterator.parts, [&](const Value& it) { return commutes(it, axis); });
}

/// Hands the moves of a lifted stencil to its arguments.
void move_arguments(const Module& m, Value& lifted) {
  const std::vector<Move> moves = std::exchange(lifted.moves, {});
  for (Value& part : lifted.parts) {
    const bool varies = !part.is(Kind::Number) || !part.expr->axes.empty();
    if (varies && !part.is(Kind::Function) && !moves.empty())
      part = shift_iterator(m, moves, std::move(part));
  }
}

void shift_lifted(const Module& m, const Move& move, Value& lifted) {
  if (move.op != Op::Neighbor && m.axes[move.ref].kind == AxisKind::Cartesian &&
      std::ranges::all_of(lifted.parts, [&](const Value& it) { return commutes(it, move.ref); })) {
    lifted.moves.push_back(move);
    return;
  }
  // The lifted iterator keeps its earlier moves, unless they and the new move could change each
  // other's amounts.
  std::vector<Move> own;
  if (move.amount->axes.empty() && std::ranges::all_of(lifted.moves, is_plain_shift))
    own = std::exchange(lifted.moves, {});
  lifted.moves.push_back(move);
  move_arguments(m, lifted);
  lifted.moves = std::move(own);
  lifted.has_hopped = lifted.has_hopped || move.op == Op::Neighbor;
}

/// Returns the condition that every neighbor on the iterator's way exists. A lifted iterator is
/// judged by its first argument that is an iterator.
Expr has_arrived(Context& c, const Value& iterator) {
  const Value* walker = &iterator;
  while (walker->callable) walker = &*std::ranges::find_if(walker->parts, has_moves);
  return read_after(c, walker->moves, Value::number(c.module.boolean(true))).expr;
}

/// Whether `test` holds for each number of a value, slot by slot in a list.
Value for_all_numbers(Context& c, Value value, Expr (*test)(Module&, Expr)) {
  return map_over_lists(c, {std::move(value)}, [&](const Values& items) {
    Expr all = c.module.boolean(true);
    for (const Value& leaf : leaves_of(items[0])) {
      all = c.module.apply(Op::And, all, test(c.module, c.transparent(c.number(leaf).expr)));
    }
    return Value::number(c.located(all));
  });
}

/// Returns the condition that the iterator's position exists. The position of a lifted iterator
/// exists where the positions of all its arguments do.
Value stands_somewhere(Context& c, Value iterator) {
  if (iterator.is(Kind::Iterator) && iterator.callable) {
    move_arguments(c.module, iterator);
    Expr all = c.module.boolean(true);
    for (const Value& part : iterator.parts) {
      if (has_moves(part))
        all = c.module.apply(Op::And, all, c.number(stands_somewhere(c, part)).expr);
    }
    return Value::number(c.located(all));
  }
  // An iterator over a sparse field stands on an element, whichever of its neighbors exist.
  if (iterator.is(Kind::Iterator) && iterator.parts[0].is(Kind::List)) {
    const Value& list = iterator.parts[0];
    Expr item = list.item().expr;
    if (item && item->op == Op::At && item->ref == c.module.connectivities[list.id].slots)
      iterator.parts[0] = list_item(c, list, Value::number(c.module.integer(0)));
  }
  return for_all_numbers(c, std::move(iterator), reachable);
}

}  // namespace

Value shift_iterator(const Module& module, const std::vector<Move>& moves, Value iterator) {
  if (!iterator.is(Kind::Iterator))
    return {.kind = Kind::Iterator, .parts = {std::move(iterator)}, .moves = moves};
  for (const Move& move : moves) {
    if (iterator.callable) {
      shift_lifted(module, move, iterator);
    } else {
      iterator.moves.push_back(move);
    }
  }
  return iterator;
}

Value lift(Context& context, const Value& stencil, Values iterators) {
  if (!stencil.is(Kind::Function)) context.mismatch("a stencil", stencil);
  const auto stands_apart = [](const Value& it) {
    return has_moves(it) && (it.callable || !std::ranges::all_of(it.moves, is_plain_shift));
  };
  // A later shift continues from the position of an iterator that stands apart, so that shift has
  // to reach the arguments. With no such iterator, the stencil can be applied at once.
  if (std::ranges::none_of(iterators, stands_apart))
    return context.data(context.call(stencil, std::move(iterators)));
  Value lifted{.kind = Kind::Iterator, .parts = std::move(iterators), .callable = stencil.callable};
  if (size_of(lifted) > kMaxLifted) {
    context.refuse(fmt::format("this iterator is lifted from more than {} values", kMaxLifted),
                   "`deref` an inner one, if it is not shifted again");
  }
  return lifted;
}

Value dereference(Context& context, Value iterator) {
  if (!iterator.callable) return read_after(context, iterator.moves, std::move(iterator.parts[0]));
  Module& m = context.module;
  Expr arrived = iterator.has_hopped ? has_arrived(context, iterator) : m.boolean(true);
  const Value here = context.data(context.call(
      {.kind = Kind::Function, .callable = iterator.callable}, std::move(iterator.parts)));
  return read_after(context, iterator.moves, map_expressions(here, [&](Expr e) {
                      return m.choose(Op::Select, arrived, e, m.missing(e->dtype));
                    }));
}

Value neighbors(Context& context, const Value& connectivity, const Value& iterator) {
  if (!connectivity.is(Kind::Connectivity)) context.mismatch("a connectivity", connectivity);
  Module& m = context.module;
  const int variable = m.new_variable();
  Value there = shift_iterator(
      m, {{Op::Neighbor, connectivity.id, m.var(variable, DType::Int64), m.here}}, iterator);
  Expr present = has_arrived(context, there);
  return Value::list(connectivity.id, variable, present, context.data(std::move(there)));
}

Value can_deref(Context& context, Value iterator) {
  Value stands = stands_somewhere(context, iterator);
  if (!iterator.is(Kind::Iterator) || !iterator.callable) return stands;
  const Value inside = for_all_numbers(context, std::move(iterator), stays_inside);
  if (!inside.is(Kind::Number) || inside.expr->is(1)) return stands;
  Module& m = context.module;
  return Value::number(
      context.located(m.choose(Op::If, stands.expr, inside.expr, m.boolean(false))));
}

}  // namespace fencil::elaboration
