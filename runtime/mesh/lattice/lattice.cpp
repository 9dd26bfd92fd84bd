#include "runtime/mesh/lattice/lattice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "runtime/io/memory_limit.hpp"
#include "runtime/mesh/lattice/diamonds.hpp"
#include "runtime/mesh/lattice/stacking.hpp"
#include "runtime/mesh/lattice/unroll.hpp"

namespace fencil {
namespace {

using lattice::Patch;
using lattice::Surface;
using lattice::Tiling;

/// The cells, or the inner vertices, that have a number of neighbors which the lattice lacks.
struct Defects {
  int64_t count = 0;
  int64_t out_of = 0;

  /// Whether there are few enough defects. A tear runs from each one, so beyond a sphere's twelve,
  /// more than a few percent leave no room for stencils.
  bool are_isolated() const { return count <= std::max<int64_t>(12, out_of / 20); }
};

struct Fit {
  const LookupTable* lookup = nullptr;
  Defects cells;
  Defects vertices;
};

/// How often each number of neighbors occurs. The last entry stands for any larger number too.
using Histogram = std::array<int64_t, ConnectivityLookup::kMaxWidth + 2>;

Fit best_fit(const Surface& surface, const std::vector<LookupTable>& candidates) {
  Histogram sizes{};
  Histogram degrees{};
  for (int32_t face = 0; face < surface.faces(); ++face) ++sizes[surface.size(face)];
  for (const int32_t degree : surface.degrees()) {
    if (degree > 0) ++degrees[std::min<size_t>(degree, degrees.size() - 1)];
  }
  std::vector<Fit> fits;
  for (const LookupTable& lookup : candidates) {
    const Tiling tiling(lookup, lattice::kPrimal);
    Fit fit{&lookup};
    for (int n = 0; std::cmp_less(n, sizes.size()); ++n) {
      fit.cells.out_of += sizes[n];
      fit.vertices.out_of += degrees[n];
      if (!tiling.has_size(n)) fit.cells.count += sizes[n];
      if (!tiling.has_degree(n)) fit.vertices.count += degrees[n];
    }
    fits.push_back(fit);
  }
  return *std::min_element(fits.begin(), fits.end(), [](const Fit& a, const Fit& b) {
    return a.cells.count + a.vertices.count < b.cells.count + b.vertices.count;
  });
}

/// Diamonds meet at nodes, so the view is the one in which the defects are nodes.
std::vector<Patch> find_diamonds(const Mesh& mesh, const Surface& primal, const Fit& fit) {
  if (!primal.is_closed()) return {};
  if (fit.cells.count == 0) {
    return cut_diamonds(mesh, primal, Tiling(*fit.lookup, lattice::kPrimal));
  }
  if (fit.vertices.count > 0) return {};
  return cut_diamonds(mesh, Surface(mesh, lattice::kDual), Tiling(*fit.lookup, lattice::kDual));
}

Discovery discover(const Mesh& mesh, const std::vector<LookupTable>& candidates) {
  for (const char* name : {"C2V", "C2E", "E2C", "E2V", "V2E", "V2C"}) {
    if (!mesh.implied_table(name)) return {.reason = fmt::format("{} is unusable", name)};
  }
  // This figure was measured on a sphere. A torus takes more.
  constexpr double kBytesPerEdge = 56;
  require_memory(kBytesPerEdge * mesh.count(Location::Edge),
                 "finding the lattice of " + mesh.name());
  const Surface surface(mesh, lattice::kPrimal);
  const Fit fit = best_fit(surface, candidates);
  if (!fit.cells.are_isolated()) {
    return {.reason = fmt::format(
                "{} of the mesh's {} cells have a number of sides that a lattice of {} lacks",
                fit.cells.count, fit.cells.out_of, fit.lookup->name)};
  }
  if (!fit.vertices.are_isolated()) {
    return {.reason = fmt::format("{} of the mesh's {} inner vertices have a number of edges that "
                                  "a lattice of {} lacks",
                                  fit.vertices.count, fit.vertices.out_of, fit.lookup->name)};
  }
  std::vector<Patch> patches = find_diamonds(mesh, surface, fit);
  if (patches.empty()) patches = unroll(mesh, surface, Tiling(*fit.lookup, lattice::kPrimal));
  return stack_patches(mesh, *fit.lookup, patches);
}

}  // namespace

Discovery discover_lattice(const Mesh& mesh, const LookupTable* custom) {
  if (custom == nullptr) return discover(mesh, builtin_lookup_tables());
  Discovery discovery = discover(mesh, {complete_lookup_table(*custom, custom->name)});
  if (discovery.lattice) discovery.lattice->custom = true;
  return discovery;
}

}  // namespace fencil
