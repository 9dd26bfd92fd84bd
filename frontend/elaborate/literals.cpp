#include "frontend/elaborate/literals.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

namespace fencil::elaboration {
namespace {

using Wide = __int128;

/// Around the values that are known. It is empty if none is.
struct Hull {
  Wide least = 1;
  Wide most = 0;
  bool is_certain = true;

  void add(Wide value) {
    const bool is_empty = least > most;
    least = is_empty ? value : std::min(least, value);
    most = is_empty ? value : std::max(most, value);
  }
  void add(const Hull& other) {
    is_certain = is_certain && other.is_certain;
    if (other.least > other.most) return;
    add(other.least);
    add(other.most);
  }
};

Hull hull_of(DType dtype) {
  const Wide values = Wide{1} << 8 * size_of(dtype);
  return is_signed(dtype) ? Hull{-values / 2, values / 2 - 1} : Hull{0, values - 1};
}

Wide value_of(Scalar integer) {
  return is_signed(integer.dtype) ? Wide{integer.bits} : Wide{static_cast<uint64_t>(integer.bits)};
}

/// These operations have their extremes at the corners.
Hull arithmetic_hull(Expr e, const Hull& a, const Hull& b) {
  constexpr Wide kSmall = Wide{1} << 62;
  const auto is_small = [](const Hull& h) {
    return h.is_certain && h.least > -kSmall && h.most < kSmall;
  };
  if (!is_small(a) || !is_small(b)) return {.is_certain = false};
  Hull all;
  for (const Wide x : {a.least, a.most}) {
    for (const Wide y : {b.least, b.most}) {
      switch (e->op) {
        case Op::Add: all.add(x + y); break;
        case Op::Sub: all.add(x - y); break;
        case Op::Mul: all.add(x * y); break;
        case Op::Neg: all.add(-x); break;
        case Op::Min: all.add(std::min(x, y)); break;
        case Op::Max: all.add(std::max(x, y)); break;
        default: return {.is_certain = false};
      }
    }
  }
  const Hull room = hull_of(e->dtype);
  return all.least < room.least || all.most > room.most ? Hull{.is_certain = false} : all;
}

class Hulls {
 public:
  const Hull& operator()(Expr e) {
    if (!known_.contains(e)) known_.emplace(e, find(e));
    return known_.at(e);
  }

 private:
  Hull find(Expr e) {
    Hull all;
    if (e->is_literal()) {
      all.add(value_of(e->literal()));
    } else if (e->op == Op::If || e->op == Op::Select || e->op == Op::Where) {
      for (Expr branch : std::span(e->operands).last(2)) all.add((*this)(branch));
    } else if (is_move(e->op) || e->op == Op::Let) {
      all = (*this)((*e)[1]);
      if (is_move(e->op)) all.add(0);
    } else if (e->op >= Op::Add) {
      all = arithmetic_hull(e, (*this)(e->operands.front()), (*this)(e->operands.back()));
    } else {
      all.is_certain = false;
    }
    return all;
  }

  std::unordered_map<Expr, Hull> known_;
};

}  // namespace

LiteralFit fit_of(Expr e, DType to) {
  const Hull found = Hulls()(e);
  const Hull room = hull_of(to);
  LiteralFit fit{.is_certain = found.is_certain};
  if (found.least > found.most) return fit;
  if (found.least < room.least) fit.misfit = fmt::to_string(found.least);
  if (found.most > room.most) fit.misfit = fmt::to_string(found.most);
  return fit;
}

}  // namespace fencil::elaboration
