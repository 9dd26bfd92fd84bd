// A list has only the neighbors that exist. Through a slot, a missing one reads as 0.
#include <fencil/stencil.hpp>

using namespace fencil::fn;

FENCIL void missing_neighbors(const field<int, Edge>& e, field<int, Vertex>& total,
                              field<int, Vertex>& largest, field<int, Vertex>& third) {
  total = sum(e(V2E) + 10);
  largest = max_over(e(V2E));
  third = lift([](int x) { return x + 10; })(e)(V2E[2]);
}
