// A value keeps what its fields held when it was read.
#include <fencil/stencil.hpp>

using namespace fencil::fn;

FENCIL void ordering(field<double, I, K>& u, field<double, I, K>& change,
                     field<double, I>& column_sum, field<double, I, K>& upper) {
  const double before = u;
  const auto running = scan([](double total, double x) { return total + x; }, forward, 0.0)(u);
  with(u, on(range(K, 0, 4), u(K + 4)), on(range(K, 4, 8), u(K - 4)));
  change = u - before;
  column_sum = at(running, K, hi(u, K) - 1);
  upper[range(K, 3, 8)] = running;
}
