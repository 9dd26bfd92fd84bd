// A red-black Gauss-Seidel sweep for lap(u) = f, and the squared residual.
#include <fencil/stencil.hpp>

using namespace fencil::fn;

double around(iterator<double> u) { return u(I - 1) + u(I + 1) + u(J - 1) + u(J + 1); }

FENCIL void red_black(field<double, I, J>& u, const field<double, I, J>& f, double& residual) {
  const long n = hi(u, I) - 1;
  const long m = hi(u, J) - 1;
  for (int color = 0; color < 2; ++color) {
    const double relaxed = 0.25 * (around(u) - f);
    with(u, on(domain(range(I, 1, n, 2), range(J, 1 + color, m, 2)), relaxed),
         on(domain(range(I, 2, n, 2), range(J, 2 - color, m, 2)), relaxed));
  }
  const double r = around(u) - 4.0 * u - f;
  fold(residual, plus, 0.0, on(domain(range(I, 1, n), range(J, 1, m)), r * r));
}
