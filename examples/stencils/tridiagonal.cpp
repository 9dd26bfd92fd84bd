// The Thomas algorithm in each column: a x[K - 1] + b x + c x[K + 1] = d.
#include <fencil/stencil.hpp>

using namespace fencil::fn;

struct row {
  double upper;
  double right;
};

row eliminate(row above, double a, double b, double c, double d) {
  const double pivot = b - a * above.upper;
  return {c / pivot, (d - a * above.right) / pivot};
}

double substitute(double below, row own) {
  const auto [upper, right] = own;
  return right - upper * below;
}

using grid = field<double, I, J, K>;

FENCIL void tridiagonal(const grid& a, const grid& b, const grid& c, const grid& d, grid& x) {
  x = scan(substitute, backward, 0.0)(scan(eliminate, forward, row{0, 0})(a, b, c, d));
}
