// Four ways to the value at vertex 0 of a cell's edge 1.
#include <fencil/stencil.hpp>

using namespace fencil::fn;

FENCIL void two_hops(const field<double, Vertex>& x, field<double, Cell>& postfix,
                     field<double, Cell>& flat, field<double, Cell>& nested,
                     field<double, Cell>& lifted) {
  const auto first_vertex = [](auto it) { return deref(shift(it, E2V, 0)); };
  postfix = x(C2E[1], E2V[0]);
  flat = deref(shift(x, C2E, 1, E2V, 0));
  nested = deref(shift(shift(x, C2E, 1), E2V, 0));
  lifted = deref(shift(lift(first_vertex)(x), C2E, 1));
}
