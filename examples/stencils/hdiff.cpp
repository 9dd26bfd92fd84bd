// Fourth-order horizontal diffusion with a flux limiter.
#include <fencil/stencil.hpp>

using namespace fencil::fn;

double lap(iterator<double> u) { return 4.0 * u - (u(I - 1) + u(I + 1) + u(J - 1) + u(J + 1)); }

/// Zero where it would run up the slope.
template <const axis& Along>
double flux(iterator<double> l, iterator<double> u) {
  const double wanted = l(Along + 1) - l;
  if (wanted * (u(Along + 1) - u) > 0.0) return 0.0;
  return wanted;
}

using grid = field<double, I, J, K>;

FENCIL void hdiff(const grid& u, const grid& coeff, grid& out) {
  const auto l = lift(lap)(u);
  const auto fx = lift(flux<I>)(l, u);
  const auto fy = lift(flux<J>)(l, u);
  const auto inner = domain(range(I, 2, hi(u, I) - 2), range(J, 2, hi(u, J) - 2));
  out[inner] = u - coeff * (fx - fx(I - 1) + fy - fy(J - 1));
}
