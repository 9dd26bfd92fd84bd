// A statement reads the values from before it, so a field may be its own input.
#include <fencil/stencil.hpp>

using namespace fencil::fn;

FENCIL void in_place(field<double, I, J>& u) {
  const auto t = lift([](auto v) { return v + v(I + 2); })(u);
  u[domain(range(I, 1, hi(u, I) - 3), range(J, 1, hi(u, J) - 1))] =
      0.25 * (t(I - 1, J - 1) + t(I + 1, J + 1));
}
