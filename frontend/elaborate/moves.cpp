#include "frontend/elaborate/moves.hpp"

#include <algorithm>

#include "frontend/elaborate/connectivities.hpp"
#include "frontend/elaborate/lists.hpp"

namespace fencil::elaboration {
namespace {

using Kind = Value::Kind;

Expr through_connectivity(Context& c, const Move& move, Expr e, std::string_view text) {
  Module& m = c.module;
  const Connectivity& link = m.connectivities[move.ref];
  if (const AxisId home = m.location(e->axes); home != kNone && home != link.to) {
    const std::string& from = m.axes[link.from].name;
    const bool quoted =
        !text.empty() && text.size() <= 40 && text.find('\n') == std::string_view::npos;
    c.refuse(fmt::format("{} leads from {} to {}, but {} lives on {}", link.name, from,
                         m.axes[link.to].name, quoted ? fmt::format("`{}`", text) : "the value",
                         m.axes[home].name),
             suggest_connectivity(m, from, m.axes[home].name));
  }
  return m.neighbor(move.ref, move.amount, e);
}

bool uses_state(const Context& c, Expr e) {
  return std::ranges::any_of(e->free, [&](int variable) { return c.states.contains(variable); });
}

Expr move_number(Context& c, const Move& move, Expr e, std::string_view text) {
  Module& m = c.module;
  if (uses_state(c, e)) {
    c.refuse("the state of a scan or an `iterate` cannot be shifted",
             "shift what goes into the loop or what comes out, and make all moves of a read in "
             "one bracket, as in `u[I + 1, K = state]`");
  }
  if (move.op == Op::Neighbor) return c.located(through_connectivity(c, move, e, text));
  if (m.axes[move.ref].kind == AxisKind::Slot)
    c.refuse("a slot is picked by its number, as in `w[0]`");
  if (const AxisId home = m.location(e->axes); m.axes[move.ref].kind == AxisKind::Location) {
    if (home != kNone && home != move.ref) {
      c.refuse(fmt::format("this moves along {}, but the value lives on {}", m.axes[move.ref].name,
                           m.axes[home].name));
    }
    // Neighboring numbers need not be neighbors in storage.
    if (move.op == Op::Shift)
      return c.located(m.at(move.ref, m.apply(Op::Add, m.index(move.ref), move.amount), e));
  }
  return c.located(move.op == Op::Shift ? m.shift(move.ref, move.amount, e)
                                        : m.at(move.ref, move.amount, e));
}

Value read_in_order(Context& c, std::span<const Move> moves, Value value, std::string_view text) {
  for (auto it = moves.rbegin(); it != moves.rend(); ++it) {
    Move move = *it;
    const SpanScope scope(c.module, move.span);
    const auto moved = [&] {
      return map_expressions(value, [&](Expr e) { return move_number(c, move, e, text); });
    };
    value = move.amount ? moved() : make_list(c, move.ref, [&](Expr slot) {
      move.amount = slot;
      return moved();
    });
    text = {};
  }
  return value;
}

Value pinning(Context& c, Expr value, const std::function<Value(Expr)>& body) {
  const int variable = c.module.new_variable();
  c.pinned.insert(variable);
  return map_expressions(c.data(body(c.module.var(variable, value->dtype))),
                         [&](Expr e) { return c.located(c.module.let(variable, value, e)); });
}

}  // namespace

std::optional<Value> index_arithmetic(Context& context, Op op, const Values& operands) {
  const auto is_index = [](const Value& v) {
    return v.is(Kind::Axis) || (v.is(Kind::Move) && v.moves[0].op == Op::Shift);
  };
  if (op != Op::Add && op != Op::Sub) return std::nullopt;
  const bool swapped = op == Op::Add && is_index(operands[1]);
  const Value& index = operands[swapped ? 1 : 0];
  if (!is_index(index)) return std::nullopt;
  Module& m = context.module;
  Expr offset = context.integer(operands[swapped ? 0 : 1], "an offset");
  if (op == Op::Sub) offset = m.apply(Op::Neg, {offset});
  if (index.is(Kind::Axis)) return Value::move({Op::Shift, index.id, offset, m.here});
  return Value::move(
      {Op::Shift, index.moves[0].ref, m.apply(Op::Add, index.moves[0].amount, offset), m.here});
}

Value read_after(Context& context, const std::vector<Move>& moves, Value value,
                 std::string_view text) {
  value = context.data(std::move(value));
  AxisSet changed;
  for (size_t i = 0; i < moves.size(); ++i) {
    // An amount that the earlier moves must not change is taken before them.
    if (const Move& move = moves[i]; move.amount && (!(move.amount->axes & changed).empty() ||
                                                     (i > 0 && uses_state(context, move.amount)))) {
      return pinning(context, move.amount, [&](Expr pinned) {
        std::vector<Move> rest = moves;
        rest[i].amount = pinned;
        return read_after(context, rest, value, text);
      });
    }
    if (moves[i].op == Op::Neighbor) {
      const Connectivity& link = context.module.connectivities[moves[i].ref];
      changed |= AxisSet::of(link.from) | AxisSet::of(link.to);
    } else {
      changed |= AxisSet::of(moves[i].ref);
    }
  }
  return read_in_order(context, moves, std::move(value), text);
}

std::vector<Move> moves_from(Context& context, const Values& arguments) {
  std::vector<Move> moves;
  const Span span = context.module.here;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Value& tag = arguments[i];
    if (tag.is(Kind::Move)) {
      moves.push_back(tag.moves[0]);
    } else if (!tag.is(Kind::Axis) && !tag.is(Kind::Connectivity)) {
      context.mismatch("an axis or a connectivity", tag);
    } else if (++i == arguments.size()) {
      context.refuse(fmt::format("{} needs a number after it", describe(context.module, tag)),
                     "`shift` takes pairs, as in `shift(C2E, 0, K, -1)`");
    } else if (tag.is(Kind::Axis)) {
      moves.push_back({Op::Shift, tag.id, context.integer(arguments[i], "an offset"), span});
    } else {
      moves.push_back({Op::Neighbor, tag.id, slot_of(context, tag.id, arguments[i]), span});
    }
  }
  return moves;
}

Value let_here(Context& context, Value value, const Value& body) {
  return pinning(context, context.number(std::move(value)).expr,
                 [&](Expr pinned) { return context.call(body, {Value::number(pinned)}); });
}

}  // namespace fencil::elaboration
