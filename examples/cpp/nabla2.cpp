// Usage: nabla2 nabla2.fen [GLOBAL_GRID.nc]
// A solid-body rotation is an eigenvector of the vector Laplacian, with the value -2 / radius^2.
#include <cmath>
#include <fencil/fencil.hpp>
#include <iostream>
#include <numeric>
#include <vector>

int main(int argc, char** argv) try {
  const fencil::Runtime runtime;
  const fencil::Mesh mesh = runtime.mesh(argc > 2 ? argv[2] : "icosahedral:R2B4");
  const fencil::Call nabla2 = runtime.load(argc > 1 ? argv[1] : "nabla2.fen", mesh).call();

  const int64_t edges = mesh.count("Edge"), levels = 20;
  const auto* latitude = static_cast<const double*>(mesh.variable("elat").data);
  const auto* eastward = static_cast<const double*>(mesh.variable("zonal_normal_primal_edge").data);
  std::vector<double> vn, out(edges * levels);
  for (int64_t e = 0; e < edges; ++e)
    for (int k = 1; k <= levels; ++k) vn.push_back(k * std::cos(latitude[e]) * eastward[e]);

  // The geometry comes from the mesh. Then the host's arrays take the place of two fields.
  nabla2.initialize({"vn=0"}, {"K=1"})
      .bind("vn", fencil::view(vn.data(), {edges, levels}))
      .bind("out", fencil::view(out.data(), {edges, levels}))
      .run();

  const double radius = 6371229;
  const double eigenvalue = std::inner_product(vn.begin(), vn.end(), out.begin(), 0.0) /
                            std::inner_product(vn.begin(), vn.end(), vn.begin(), 0.0) * radius *
                            radius;
  std::cout << "eigenvalue: " << eigenvalue << '\n';
  return std::abs(eigenvalue + 2) < 0.05 ? 0 : 1;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
