#include "runtime/engines/compiled/storing_costs.hpp"

#include <cmath>

#include "jit/plan/storing.hpp"
#include "runtime/data/field_partition.hpp"
#include "runtime/data/memory.hpp"

namespace fencil {
namespace {

/// A trip through the last-level cache takes this share of one through main memory.
constexpr double kShareInCache = 0.4;
/// A neighbor costs so many additions if the location is contiguous. On a lattice only the seams
/// gather their lanes, but each of those misses the cache.
constexpr int kCostOfGather = 6;
/// Starting a statement takes as long as so many trips of one value.
constexpr double kTripsPerStatement = 50;
constexpr double kHaloOnLattice = 0.05;
/// A chunk of a table's elements cannot roll, and its stages read through lists of their own. Those
/// lists weigh more the fewer levels share them, and most where each lane is gathered.
constexpr double kHaloInTables = 0.3;
constexpr double kLevelsPerList = 16;
constexpr double kHaloOfGathers = 3;
/// A seam grows by about 10 / sqrt(cells) of a mesh with each move, and its elements take about ten
/// times as long as those on the lattice.
constexpr double kSeamCost = 100;
/// On a single level, a seam gathers each lane by itself, and no levels share its lists.
constexpr double kSeamCostOfGathers = 1000;

}  // namespace

Program store_values(Program program, Environment& environment, const Tuning& tuning) {
  const Topology& topology = environment.topology();
  Communicator* ranks = topology.ranks();
  int64_t bytes = 0;
  // The values on the mesh that kernels take in vectors along their location, less all others.
  int64_t along_lanes = 0;
  int64_t levels = 1;
  bool is_hosts = topology.is_decomposed();
  for (const FieldId id : parameter_fields(program.parameters)) {
    const Field& field = environment.field(id);
    bytes += field.indices().volume() * size_of(field.dtype) /
             (field.distributed ? field.distributed->ranks() : 1);
    const std::vector<AxisId>& axes = environment.module().fields[id].axes;
    if (const AxisId location = environment.module().location(AxisSet::of(axes));
        location != kNone) {
      const bool is_contiguous = axes[field.order().back()] == location ||
                                 !AxisSet::of(axes).has(environment.module().vertical);
      if (AxisSet::of(axes).has(environment.module().vertical))
        levels = std::max(levels, environment.bounds(id, environment.module().vertical).count());
      along_lanes += (is_contiguous ? 1 : -1) * field.indices().volume();
    }
    is_hosts = is_hosts || (field.distributed && field.distributed->array);
  }
  // What a host has decomposed comes with all the halo that a statement needs. A temporary would
  // add messages, for which the host has not planned.
  if (is_hosts) return program;

  bool is_large = bytes > CacheSizes::of(tuning.cache_bytes).shared / 2;
  if (ranks) is_large = ranks->any("sizes of caches", is_large);
  StoringOptions options{
      .count_of = [&](AxisId axis) { return environment.count(axis); },
      .trip = tuning.trip_cost * (is_large ? 1 : kShareInCache),
      .neighbor = along_lanes > 0 ? kCostOfGather : 1,
      .statement = tuning.trip_cost * kTripsPerStatement,
      .halo_per_hop = along_lanes > 0
                          ? kHaloOfGathers
                          : kHaloInTables + kLevelsPerList / static_cast<double>(levels),
      .uncut_depth = levels > 1 || along_lanes == 0 ? 2 : 1,
      .gathers_lanes = along_lanes > 0,
      .has_aliases = environment.has_aliases()};
  if (topology.lattice() && !topology.lattice()->is_hosts()) {
    options.gathers_lanes = false;
    options.halo_per_hop = kHaloOnLattice;
    options.uncut_depth = 2;
    options.seam_per_hop = (along_lanes > 0 && levels == 1 ? kSeamCostOfGathers : kSeamCost) /
                           std::sqrt(static_cast<double>(topology.count("Cell").value_or(1)));
  }
  return store_values(std::move(program), options);
}

}  // namespace fencil
