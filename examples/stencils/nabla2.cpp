// The vector Laplacian of a normal wind, from its divergence and its curl.
#include <fencil/stencil.hpp>

using namespace fencil::fn;

template <const neighborhood& Around>
double weighted(iterator<double> x, list<double> weights) {
  return sum(x(Around) * weights);
}

FENCIL void nabla2(const field<double, Edge, K>& vn, const field<double, Cell, C2E>& div_w,
                   const field<double, Vertex, V2E>& curl_w, const field<double, Edge>& inv_dual,
                   const field<double, Edge>& inv_primal, field<double, Edge, K>& out) {
  const auto div = lift(weighted<C2E>)(vn, div_w);
  const auto curl = lift(weighted<V2E>)(vn, curl_w);
  out = (div(E2C[1]) - div(E2C[0])) * inv_dual - (curl(E2V[1]) - curl(E2V[0])) * inv_primal;
}
