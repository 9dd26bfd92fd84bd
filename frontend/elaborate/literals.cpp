#include "frontend/elaborate/literals.hpp"

#include <algorithm>

namespace fencil::elaboration {
namespace {

constexpr size_t kMostValues = 64;

__int128 exactly(Scalar integer) {
  if (is_signed(integer.dtype)) return integer.bits;
  return static_cast<uint64_t>(integer.bits);
}

/// Whether the least and the greatest result of `op` come from the extremes of its operands.
bool is_monotonic(Op op, std::span<const Scalar> a, std::span<const Scalar> b) {
  const auto is_small = [](Scalar x) { return exactly(x) > INT32_MIN && exactly(x) < INT32_MAX; };
  if (op == Op::Min || op == Op::Max) return true;
  if (!std::ranges::all_of(a, is_small) || !std::ranges::all_of(b, is_small)) return false;
  if (op == Op::Div || op == Op::FloorDiv) return exactly(b.front()) > 0;
  return op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::Neg || op == Op::Cast;
}

}  // namespace

std::optional<LiteralFit> LiteralValues::fit(Expr e, DType to) {
  const Known& known = of(e);
  if (known.is_opaque) return std::nullopt;
  LiteralFit found{.is_certain = known.is_certain};
  for (const Scalar value : known.values) {
    if (exactly(cast(value, to)) != exactly(value)) found.misfit = value;
  }
  return found;
}

const LiteralValues::Known& LiteralValues::of(Expr e) {
  if (known_.contains(e)) return known_.at(e);
  Known found = find(e);
  std::vector<Scalar>& values = found.values;
  std::ranges::sort(values, {}, exactly);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  if (values.size() > kMostValues) {
    values = {values.front(), values.back()};
    found.has_gaps = true;
  }
  return known_[e] = std::move(found);
}

LiteralValues::Known LiteralValues::find(Expr e) {
  if (e->is_literal()) return {{e->literal()}};
  const bool is_choice = e->op == Op::If || e->op == Op::Select || e->op == Op::Where;
  const bool is_computed = is_pointwise(e->op) && is_integer((*e)[0]->dtype);
  if (!is_choice && !is_computed && !is_move(e->op) && e->op != Op::Let)
    return {.is_certain = false, .is_opaque = e->op == Op::Call || e->op == Op::Arg};
  Known all;
  for (Expr source :
       std::span(e->operands).last(is_computed ? e->operands.size() : 1 + is_choice)) {
    const Known& part = of(source);
    all.values.insert(all.values.end(), part.values.begin(), part.values.end());
    all.has_gaps = all.has_gaps || part.has_gaps;
    all.is_certain = all.is_certain && part.is_certain;
    all.is_opaque = all.is_opaque || part.is_opaque;
  }
  if (is_move(e->op)) all.values.push_back(Scalar::missing(e->dtype));
  if (is_computed) all.values.clear();
  if (is_computed && all.is_certain)
    all.values = results(e, of(e->operands.front()), of(e->operands.back()));
  return all;
}

std::vector<Scalar> LiteralValues::results(Expr e, const Known& a, const Known& b) {
  if ((a.has_gaps || b.has_gaps) && !is_monotonic(e->op, a.values, b.values))
    return {cast({DType::Int64, INT64_MIN}, e->dtype), cast({DType::UInt64, -1}, e->dtype)};
  std::vector<Scalar> all;
  for (const Scalar x : a.values) {
    if (e->operands.size() == 1) {
      all.push_back(e->op == Op::Cast ? cast(x, e->dtype) : apply(e->op, std::span(&x, 1)));
      continue;
    }
    for (const Scalar y : b.values) all.push_back(apply(e->op, x, y));
  }
  return all;
}

}  // namespace fencil::elaboration
