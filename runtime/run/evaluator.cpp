#include "runtime/run/evaluator.hpp"

#include <algorithm>

#include "frontend/support/deep_stack.hpp"
#include "runtime/io/memory_limit.hpp"

namespace fencil {
namespace {

constexpr size_t kMaxRemembered = size_t{1} << 20;
/// An expression of up to this depth can be evaluated on any host's stack.
constexpr int kShallow = 64;
/// Up to this depth, evaluating a shared operand once for each use costs less than a cache does.
constexpr int kSmall = 6;

/// Returns the missing value of `e`. A moved bool that reads no field only asks whether a neighbor
/// exists, so its `false` is an answer and is not marked as missing.
Sample missing_at(Expr e) {
  Expr moved = e;
  while (is_move(moved->op) || moved->op == Op::Let) moved = (*moved)[1];
  const bool asks = e->dtype == DType::Bool &&
                    std::ranges::count(topological_order({{moved}}), Op::Field, &Node::op) == 0;
  return {Scalar::missing(e->dtype), asks ? nullptr : e};
}

Sample tainted(Sample result, const Sample& cause) {
  if (!result.missing) result.missing = cause.missing;
  return result;
}

}  // namespace

Evaluator::Evaluator(Environment& environment, std::span<const Expr> roots)
    : environment_(environment), m_(environment.module()) {
  std::unordered_set<Expr> used;
  for (Expr e : topological_order(roots)) {
    for (Expr operand : e->operands) {
      const bool cheap = operand->depth <= 2 && operand->op != Op::Reduce;
      if ((!used.insert(operand).second || is_move(e->op)) && !cheap) shared_.insert(operand);
    }
  }
}

void Evaluator::forget_if_full() {
  if (values_.size() + column_samples_ < kMaxRemembered) return;
  values_.clear();
  columns_.clear();
  column_samples_ = 0;
}

std::vector<int64_t> Evaluator::key_of(Expr e, AxisSet axes) const {
  std::vector<int64_t> key = {e->id};
  for (const AxisId axis : axes) key.push_back(position[axis]);
  for (const int variable : e->free) key.push_back(variables_.at(variable).serial);
  return key;
}

template <typename Body>
auto Evaluator::with_variable(int variable, std::vector<Sample> components, const Body& body) {
  Binding outer = std::exchange(variables_[variable], {std::move(components), ++serials_});
  auto result = body();
  variables_[variable] = std::move(outer);
  return result;
}

Sample Evaluator::operator()(Expr e) {
  if (!shared_.contains(e)) return compute(e);
  std::vector<int64_t> key = key_of(e, e->axes);
  if (const auto found = values_.find(key); found != values_.end()) return found->second;
  const Sample sample = compute(e);
  return values_[std::move(key)] = sample;
}

std::byte* Evaluator::address(FieldId field) {
  const Field& memory = environment_.field(field);
  int64_t offset = 0;
  for (size_t d = 0; d < memory.dimensions.size(); ++d) {
    const Dimension& dimension = memory.dimensions[d];
    const AxisId axis = m_.fields[field].axes[d];
    const Numbering* numbering =
        m_.axes[axis].kind == AxisKind::Location ? environment_.numbering(axis) : nullptr;
    int64_t i = numbering ? numbering->position[position[axis]] : position[axis];
    if (m_.axes[axis].is_periodic) i = dimension.period().wrap(i);
    if (i < dimension.lo + dimension.turn || i >= dimension.hi + dimension.turn) return nullptr;
    offset += dimension.offset(i);
  }
  return memory.data + offset;
}

Sample Evaluator::compute(Expr e) {
  const auto integer = [](int64_t value) { return Sample{{DType::Int64, value}}; };
  switch (e->op) {
    case Op::Literal: return {e->literal()};
    case Op::Field: {
      const std::byte* element = address(e->ref);
      return element ? Sample{Scalar::load(e->dtype, element)} : missing_at(e);
    }
    case Op::Var: return variables_.at(e->ref).components[e->attr];
    case Op::Index: return integer(position[e->ref]);
    case Op::Lo: return integer(environment_.bounds(static_cast<FieldId>(e->attr), e->ref).lb);
    case Op::Hi: return integer(environment_.bounds(static_cast<FieldId>(e->attr), e->ref).ub);
    case Op::Shift:
    case Op::At: return move(e);
    case Op::Neighbor: return neighbor(e);
    case Op::Let:
      return with_variable(e->variable(), {(*this)((*e)[0])}, [&] { return (*this)((*e)[1]); });
    case Op::If:
    case Op::Select: {
      const Sample condition = (*this)((*e)[0]);
      return tainted((*this)((*e)[condition.value.bits ? 1 : 2]), condition);
    }
    case Op::Where: {
      const bool inside = (*this)((*e)[0]).value.bits <= position[e->ref] &&
                          position[e->ref] < (*this)((*e)[1]).value.bits;
      return (*this)((*e)[inside ? 2 : 3]);
    }
    case Op::Reduce: return reduce(e);
    case Op::Get: return (*e)[0]->op == Op::Scan ? scanned(e) : iterated((*e)[0])[e->ref];
    default: return pointwise(e);
  }
}

Sample Evaluator::pointwise(Expr e) {
  expect(is_pointwise(e->op), "the interpreter gets no calls");
  std::array<Scalar, 3> values;
  Sample result;
  for (size_t i = 0; i < e->operands.size(); ++i) {
    const Sample operand = (*this)((*e)[i]);
    values[i] = operand.value;
    // A program that asks `isnan` has dealt with the missing value.
    if (e->op != Op::IsNan && e->op != Op::IsFinite) result = tainted(result, operand);
  }
  result.value = e->op == Op::Cast
                     ? cast(values[0], e->dtype)
                     : fencil::apply(e->op, std::span(values).first(e->operands.size()));
  return result;
}

Range Evaluator::range_of(Expr limit, AxisId axis) {
  if (limit->op == Op::Field) return environment_.bounds(limit->ref, axis);
  const auto bound = [&](size_t i) {
    return std::clamp((*this)((*limit)[i]).value.bits, -kUnbounded, kUnbounded);
  };
  return {bound(0), bound(1)};
}

Sample Evaluator::at(AxisId axis, int64_t index, Expr e) {
  const int64_t here = std::exchange(position[axis], index);
  const Sample sample = (*this)(e);
  position[axis] = here;
  return sample;
}

Sample Evaluator::move(Expr e) {
  const AxisId axis = e->ref;
  const Sample amount = (*this)((*e)[0]);
  const int64_t index = e->op == Op::At
                            ? amount.value.bits
                            : apply(Op::Add, {DType::Int64, position[axis]}, amount.value).bits;
  const bool exists =
      m_.axes[axis].kind == AxisKind::Location
          ? m_.axes[axis].is_open || Range{0, environment_.count(axis)}.contains(index)
          : std::ranges::all_of(limits_((*e)[1], axis),
                                [&](Expr limit) { return range_of(limit, axis).contains(index); });
  Sample sample = exists ? at(axis, index, (*e)[1]) : missing_at(e);
  if (sample.missing && sample.missing->op == Op::Field) sample.missing = e;
  return tainted(sample, amount);
}

Sample Evaluator::neighbor(Expr e) {
  const Connectivity& link = m_.connectivities[e->ref];
  const Sample slot = (*this)((*e)[0]);
  if (slot.value.bits < 0 || slot.value.bits >= link.width) return missing_at(e);
  if (m_.axes[link.from].is_open &&
      !Range{0, environment_.count(link.from)}.contains(position[link.from]))
    return missing_at(e);
  const Numbering* from = environment_.numbering(link.from);
  const Numbering* to = environment_.numbering(link.to);
  const int32_t entry = environment_.table(e->ref).neighbor(
      from ? from->position[position[link.from]] : position[link.from],
      static_cast<int>(slot.value.bits), link.reorders != kNone);
  return entry < 0 ? missing_at(e)
                   : tainted(at(link.to, to ? to->number[entry] : entry, (*e)[1]), slot);
}

Sample Evaluator::reduce(Expr e) {
  Sample total{Scalar::identity(e->reduction(), e->dtype)};
  for (int64_t slot = 0; slot < m_.connectivities[e->ref].width; ++slot) {
    total = with_variable(e->variable(), {{{DType::Int64, slot}}}, [&] {
      if (!(*this)((*e)[0]).value.bits) return total;
      const Sample term = (*this)((*e)[1]);
      return tainted({apply(e->reduction(), total.value, term.value), total.missing}, term);
    });
  }
  return total;
}

Sample Evaluator::scanned(Expr e) {
  Expr scan = (*e)[0];
  const AxisId axis = scan->ref;
  const Range levels = range_of(scan, axis);
  if (!levels.contains(position[axis])) return missing_at(e);

  const auto states = static_cast<int64_t>(scan->states());
  const std::vector<int64_t> key = key_of(scan, scan->axes - AxisSet::of(axis));
  if (!columns_.contains(key)) {
    if (levels.count() > static_cast<int64_t>(kMaxRemembered)) {
      require_memory(std::min(levels.count(), int64_t{1} << 44) * states * sizeof(Sample),
                     "the column of a scan");
    }
    std::vector<Sample> column(levels.count() * states);
    std::vector<Sample> state;
    for (Expr start : scan->starts()) state.push_back((*this)(start));
    for (int64_t n = 0; n < levels.count(); ++n) {
      const int64_t level = scan->forward() ? levels.lb + n : levels.ub - 1 - n;
      state = with_variable(scan->variable(), state, [&] {
        std::vector<Sample> next;
        for (Expr part : scan->nexts()) next.push_back(at(axis, level, part));
        return next;
      });
      std::ranges::copy(state, column.begin() + (level - levels.lb) * states);
    }
    column_samples_ += column.size();
    columns_[key] = std::move(column);
  }
  return columns_[key][(position[axis] - levels.lb) * states + e->ref];
}

const std::vector<Sample>& Evaluator::iterated(Expr e) {
  std::vector<int64_t> key = key_of(e, e->axes);
  if (const auto found = columns_.find(key); found != columns_.end()) return found->second;
  const Sample most = (*this)((*e)[0]);
  // A missing value that decides when the loop ends goes into all of the result.
  Sample steering = most;
  std::vector<Sample> state;
  for (Expr start : e->starts()) state.push_back((*this)(start));
  const auto advance = [&] {
    const Sample done = (*this)((*e)[1]);
    steering = tainted(steering, done);
    if (done.value.bits) return false;
    std::ranges::transform(e->nexts(), state.begin(), [&](Expr next) { return (*this)(next); });
    return true;
  };
  for (int64_t n = 0; n < most.value.bits && with_variable(e->variable(), state, advance); ++n) {
    forget_if_full();
    if (environment_.checkpoint) environment_.checkpoint();
  }
  for (Sample& part : state) part = tainted(part, steering);
  column_samples_ += state.size();
  return columns_[std::move(key)] = std::move(state);
}

Scalar evaluate_compound(Environment& environment, Expr e) {
  // A loop's condition is evaluated in every round, so a small expression needs no evaluator.
  if (e->depth <= kSmall && is_pointwise(e->op)) {
    std::array<Scalar, 3> values;
    std::ranges::transform(e->operands, values.begin(),
                           [&](Expr operand) { return evaluate(environment, operand); });
    return e->op == Op::Cast ? cast(values[0], e->dtype)
                             : fencil::apply(e->op, std::span(values).first(e->operands.size()));
  }
  if (e->op == Op::Lo || e->op == Op::Hi) {
    const Range bounds = environment.bounds(static_cast<FieldId>(e->attr), e->ref);
    return {DType::Int64, e->op == Op::Lo ? bounds.lb : bounds.ub};
  }
  Scalar value;
  const auto work = [&] { value = Evaluator(environment, {{e}})(e).value; };
  e->depth <= kShallow ? work() : with_deep_stack(e->depth, work);
  return value;
}

}  // namespace fencil
