#include "frontend/ir/module.hpp"

#include <algorithm>

#include "frontend/ir/rewriter.hpp"
#include "frontend/support/deep_stack.hpp"
#include "frontend/support/hash.hpp"

namespace fencil {
namespace {

/// A power with a whole exponent up to this becomes a product.
constexpr int kMostFactors = 4;

bool binds(Op op) {
  return op == Op::Reduce || op == Op::Scan || op == Op::Iterate || op == Op::Let;
}

/// Whether `e` is a literal so small that sums of such offsets cannot overflow.
bool is_small_literal(Expr e) {
  return e->is_literal() && e->attr > -(1LL << 40) && e->attr < (1LL << 40);
}

bool is_constant_shift(Expr e) {
  return e->op == Op::Shift && !e->data_dependent() && is_small_literal((*e)[0]);
}

FieldId first_with_bound(const Symbols& symbols, Op op, FieldId field, AxisId axis) {
  const auto known = [&](FieldId id) -> std::optional<int64_t> {
    const auto bounds = symbols.known_bounds(id, axis);
    if (!bounds) return std::nullopt;
    return op == Op::Lo ? bounds->first : bounds->second;
  };
  const std::optional<int64_t> wanted = field == kNone ? std::nullopt : known(field);
  if (!wanted) return field;
  FieldId first = 0;
  while (known(first) != wanted) ++first;
  return first;
}

}  // namespace

size_t Module::Hash::operator()(Expr e) const {
  uint64_t seed =
      mix(static_cast<uint64_t>(e->op) << 8 | static_cast<uint64_t>(e->dtype), e->axes.bits());
  seed = mix(mix(seed, e->ref), e->attr);
  for (Expr operand : e->operands) seed = mix(seed, operand->id);
  return seed;
}

bool Module::Equal::operator()(Expr a, Expr b) const {
  return a->op == b->op && a->dtype == b->dtype && a->ref == b->ref && a->attr == b->attr &&
         a->axes == b->axes && a->operands == b->operands;
}

AxisSet Module::axes_of(const Node& node) const {
  AxisSet all;
  for (Expr operand : node.operands) all |= operand->axes;
  switch (node.op) {
    case Op::At: return (node[1]->axes - AxisSet::of(node.ref)) | node[0]->axes;
    case Op::Neighbor: {
      const Connectivity& c = connectivities[node.ref];
      return (node[1]->axes - AxisSet::of(c.to)) | AxisSet::of(c.from) | node[0]->axes;
    }
    case Op::Where:
    case Op::Scan: return all | AxisSet::of(node.ref);
    case Op::Call: return functions[node.ref].body->axes;
    default: return all;
  }
}

Expr Module::make(Op op, DType dtype, int ref, int64_t attr, std::vector<Expr> operands,
                  AxisSet leaf_axes) {
  Node node{op, dtype, ref, attr, std::move(operands)};
  node.axes = leaf_axes | axes_of(node);
  if (const auto found = interned_.find(&node); found != interned_.end()) return *found;

  if (op == Op::Var) node.free = {ref};
  if (op == Op::Call) node.depth = functions[ref].body->depth;
  for (size_t i = 0; i < node.operands.size(); ++i) {
    node.depth = std::max(node.depth, node[i]->depth + 1);
    node.height = std::max(node.height, node[i]->height);
    for (const int variable : node[i]->free) {
      if (!binds(op) || variable != node.variable()) node.free.push_back(variable);
    }
  }
  std::ranges::sort(node.free);
  node.free.erase(std::unique(node.free.begin(), node.free.end()), node.free.end());
  if (binds(op)) node.height = std::max(node.height, node.variable());
  if (node.depth > kMaxDepth) {
    fail_at(here, fmt::format("this expression is nested more than {} deep", kMaxDepth),
            "assign a part of it to a field in a statement of its own");
  }
  if (node.depth > depth_) make_room(node.depth);
  depth_ = std::max(depth_, node.depth);
  if (nodes_.size() >= kMaxNodes) {
    fail_at(here,
            fmt::format("the fencil grows beyond {} operations when it is inlined", kMaxNodes),
            "assign a part of it to a field in a statement of its own");
  }
  node.id = static_cast<int>(nodes_.size());
  node.span = here;
  Expr made = &nodes_.emplace_back(std::move(node));
  interned_.insert(made);
  return made;
}

FunctionId Module::add_function(Function function) {
  functions.push_back(std::move(function));
  return static_cast<FunctionId>(functions.size() - 1);
}

Expr Module::literal(Scalar value) {
  // All NaNs become the same literal, since the text has only one spelling for NaN.
  if (is_float(value.dtype) && fencil::apply(Op::IsNan, {{value}}).bits)
    value = Scalar::missing(value.dtype);
  return make(Op::Literal, value.dtype, 0, value.bits, {});
}

Expr Module::field(FieldId field, int version) {
  return make(Op::Field, fields[field].dtype, field, version, {}, AxisSet::of(fields[field].axes));
}

Expr Module::arg(int position, DType dtype, AxisSet over) {
  return make(Op::Arg, dtype, position, 0, {}, over);
}

Expr Module::index(AxisId axis) {
  return make(Op::Index, DType::Int64, axis, 0, {}, AxisSet::of(axis));
}

Expr Module::bound(Op op, FieldId field, AxisId axis) {
  if (const auto fixed = fixed_bounds.find({field, axis}); fixed != fixed_bounds.end())
    return op == Op::Lo ? fixed->second.first : fixed->second.second;
  const Axis& along = axes[axis];
  if (along.connectivity != kNone)
    return integer(op == Op::Lo ? 0 : connectivities[along.connectivity].width);
  if (along.kind == AxisKind::Cartesian || (field != kNone && fields[field].is_partial))
    return make(op, DType::Int64, axis, first_with_bound(*this, op, field, axis), {});
  if (op == Op::Lo) return integer(0);
  return make(op, DType::Int64, axis, kNone, {});
}

Expr Module::var(int variable, DType dtype, int component) {
  return make(Op::Var, dtype, variable, component, {});
}

Expr Module::substitute(Expr e, int variable, std::span<const Expr> components) {
  return Rewriter(*this, [&](Expr node, Rewriter& self) {
    if (!node->uses(variable)) return node;
    return node->op == Op::Var ? components[node->attr] : self.operands_of(node);
  })(e);
}

int Module::close(int variable, std::span<Expr> scope) {
  int closed = 1;
  for (Expr e : scope) closed = std::max(closed, e->height + 1);
  Rewriter rename(*this, [&](Expr node, Rewriter& self) {
    if (!node->uses(variable)) return node;
    return node->op == Op::Var ? var(closed, node->dtype, static_cast<int>(node->attr))
                               : self.operands_of(node);
  });
  for (Expr& e : scope) e = rename(e);
  return closed;
}

Expr Module::cast(Expr e, DType to) {
  if (e->dtype == to) return e;
  return e->is_literal() ? literal(fencil::cast(e->literal(), to)) : make(Op::Cast, to, 0, 0, {e});
}

Expr Module::apply(Op op, std::vector<Expr> operands) {
  Expr a = operands.front();
  Expr b = operands.back();
  const DType dtype = a->dtype;
  expect(b->dtype == dtype, "operands have one type");
  if (std::ranges::all_of(operands, &Node::is_literal) &&
      !(is_transcendental(op) && is_float(dtype))) {
    std::vector<Scalar> values(operands.size());
    std::ranges::transform(operands, values.begin(), &Node::literal);
    return literal(fencil::apply(op, values));
  }
  if (a == b &&
      (op == Op::And || op == Op::Or || (is_integer(dtype) && (op == Op::Min || op == Op::Max)))) {
    return a;
  }
  // A product of a few factors is as accurate as a vector library's power, and much quicker.
  for (int n = 2; op == Op::Power && b->is_literal() && n <= kMostFactors; ++n) {
    if (b->literal() != Scalar::of(dtype, n)) continue;
    Expr half = n < 4 ? a : apply(Op::Power, a, literal(Scalar::of(dtype, n / 2)));
    Expr square = apply(Op::Mul, half, half);
    return n % 2 == 0 ? square : apply(Op::Mul, square, a);
  }
  if (op == Op::And && dtype == DType::Bool && (a->is(1) || b->is(1))) return a->is(1) ? b : a;
  if ((op == Op::Add || op == Op::Sub) && b->is(0)) return a;
  if (op == Op::Add && a->is(0)) return b;
  if (op == Op::Add && is_integer(dtype) && b->is_literal() && a->op == Op::Add &&
      (*a)[1]->is_literal()) {
    return apply(op, (*a)[0], apply(op, (*a)[1], b));
  }
  const bool tests = op != Op::Fma && (info_of(op).kind == OpKind::Comparison ||
                                       info_of(op).kind == OpKind::Predicate);
  return make(op, tests ? DType::Bool : dtype, 0, 0, std::move(operands));
}

Expr Module::between(Expr lb, Expr i, Expr ub) {
  Expr above = lb->is(-kUnbounded) ? boolean(true) : apply(Op::Le, lb, i);
  return apply(Op::And, above, ub->is(kUnbounded) ? boolean(true) : apply(Op::Lt, i, ub));
}

Expr Module::choose(Op op, Expr condition, Expr a, Expr b) {
  expect(condition->dtype == DType::Bool && a->dtype == b->dtype,
         "a choice is between values of one type");
  if (op == Op::Select && condition->is_literal()) return condition->attr ? a : b;
  if (op == Op::Select && a->dtype == DType::Bool && a->is(1) && b->is(0)) return condition;
  return make(op, a->dtype, 0, 0, {condition, a, b});
}

Expr Module::where(AxisId axis, Expr lb, Expr ub, Expr inside, Expr outside) {
  return make(Op::Where, inside->dtype, axis, 0, {lb, ub, inside, outside});
}

/// Whether a shift can be dropped. Around a computed value even a shift by 0 matters, because it
/// makes the whole value missing out of bounds.
bool Module::is_idle_shift(Expr offset, Expr e) const {
  return offset->is(0) && (e->op == Op::Index || (e->op == Op::Field && !keeps_zero_shifts));
}

Expr Module::move(Op op, AxisId axis, bool data_dependent, Expr amount, Expr e) {
  expect(amount->dtype == DType::Int64, "an index is an int64");
  if (!e->axes.has(axis)) return e;
  if (op == Op::Shift && !data_dependent && is_small_literal(amount)) {
    // Consecutive constant shifts are merged into one for each axis, and sorted by axis.
    if (is_constant_shift(e) && e->ref == axis)
      return shift(axis, apply(Op::Add, amount, (*e)[0]), (*e)[1]);
    if (is_constant_shift(e) && e->ref < axis)
      return shift(e->ref, (*e)[0], shift(axis, amount, (*e)[1]));
    if (is_idle_shift(amount, e)) return e;
  }
  return make(op, e->dtype, axis, data_dependent, {amount, e});
}

Expr Module::shift(AxisId axis, Expr offset, Expr e) {
  return move(Op::Shift, axis, !offset->uniform(), offset, e);
}

Expr Module::at(AxisId axis, Expr index, Expr e) {
  return move(Op::At, axis, !index->uniform(), index, e);
}

Expr Module::neighbor(ConnectivityId connectivity, Expr slot, Expr e) {
  return make(Op::Neighbor, e->dtype, connectivity, 0, {slot, e});
}

Expr Module::source_slot(ConnectivityId transposed, Expr slot) {
  const Connectivity& link = connectivities[transposed];
  const FieldId slots = derived_field({link.name + "_source_slot",
                                       DType::UInt8,
                                       {link.from, link.slots},
                                       FieldRole::SourceSlot,
                                       transposed});
  return cast(at(link.slots, slot, field(slots)), DType::Int64);
}

Expr Module::let(int variable, Expr value, Expr body) {
  if (!body->uses(variable)) return body;
  std::array scope = {value, body};
  const int64_t closed = close(variable, scope);
  return make(Op::Let, body->dtype, 0, closed << 8, {scope[0], scope[1]});
}

Expr Module::reduce(Op op, ConnectivityId connectivity, int variable, Expr present, Expr term) {
  std::vector<Expr> operands = {present, term};
  const int64_t closed = close(variable, operands);
  return make(Op::Reduce, term->dtype, connectivity, closed << 8 | static_cast<int>(op),
              std::move(operands));
}

Expr Module::scan(AxisId axis, bool forward, int variable, Expr lb, Expr ub,
                  std::span<const Expr> starts, std::span<const Expr> nexts) {
  std::vector<Expr> operands = {lb, ub};
  operands.insert(operands.end(), starts.begin(), starts.end());
  operands.insert(operands.end(), nexts.begin(), nexts.end());
  const int64_t closed = close(variable, operands);
  return make(Op::Scan, DType::Bool, axis, closed << 8 | int{forward}, std::move(operands));
}

Expr Module::iterate(int variable, Expr most, Expr done, std::span<const Expr> starts,
                     std::span<const Expr> nexts) {
  std::vector<Expr> operands = {most, done};
  operands.insert(operands.end(), starts.begin(), starts.end());
  operands.insert(operands.end(), nexts.begin(), nexts.end());
  const int closed = close(variable, operands);
  return iterate_as(closed, std::move(operands));
}

Expr Module::iterate_as(int variable, std::vector<Expr> operands) {
  return make(Op::Iterate, DType::Bool, 0, int64_t{variable} << 8, std::move(operands));
}

Expr Module::get(Expr loop, int component) {
  return make(Op::Get, loop->starts()[component]->dtype, component, 0, {loop});
}

Expr Module::call(FunctionId function, std::vector<Expr> arguments) {
  return make(Op::Call, functions[function].body->dtype, function, 0, std::move(arguments));
}

Expr Module::load(FieldId field, Expr mask, std::span<const Expr> indices) {
  if (mask->is(0)) return missing(fields[field].dtype);
  std::vector<Expr> operands = {mask};
  operands.insert(operands.end(), indices.begin(), indices.end());
  return make(Op::Load, fields[field].dtype, field, 0, std::move(operands));
}

Expr Module::rebuild(Expr e, int ref, std::vector<Expr> operands) {
  if (e->op == Op::Shift && !e->data_dependent() && is_idle_shift(operands[0], operands[1]))
    return operands[1];
  if (ref == e->ref && operands == e->operands) return e;
  const SpanScope scope(*this, e->span);
  switch (e->op) {
    case Op::Cast: return cast(operands[0], e->dtype);
    case Op::If:
    case Op::Select: return choose(e->op, operands[0], operands[1], operands[2]);
    case Op::Shift:
    case Op::At: return move(e->op, ref, e->data_dependent(), operands[0], operands[1]);
    case Op::Neighbor:
    case Op::Let: return make(e->op, operands[1]->dtype, ref, e->attr, operands);
    case Op::Load: return load(ref, operands[0], std::span(operands).subspan(1));
    default: break;
  }
  if (is_pointwise(e->op)) return apply(e->op, std::move(operands));
  return make(e->op, e->dtype, ref, e->attr, std::move(operands));
}

}  // namespace fencil
