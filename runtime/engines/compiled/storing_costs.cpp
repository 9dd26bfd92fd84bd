#include "runtime/engines/compiled/storing_costs.hpp"

#include <cmath>

#include "jit/plan/storing.hpp"
#include "runtime/data/field_partition.hpp"
#include "runtime/data/memory.hpp"

namespace fencil {
namespace {

/// A trip through the last-level cache takes this share of one through main memory.
constexpr double kShareInCache = 0.4;
/// Starting a statement takes as long as so many trips of one value.
constexpr double kTripsPerStatement = 50;
constexpr double kHaloOnLattice = 0.05;
/// A chunk of a table's elements cannot roll, and the lists of its stages have to be built and
/// read.
constexpr double kHaloInTables = 0.3;
/// A seam grows by about 10 / sqrt(cells) of a mesh with each move, and its elements take about ten
/// times as long as those on the lattice.
constexpr double kSeamCost = 100;

}  // namespace

Program store_values(Program program, Environment& environment, const Tuning& tuning) {
  const Topology& topology = environment.topology();
  Communicator* ranks = topology.ranks();
  int64_t bytes = 0;
  bool is_hosts = topology.is_decomposed();
  for (const FieldId id : parameter_fields(program.parameters)) {
    const Field& field = environment.field(id);
    bytes += field.indices().volume() * size_of(field.dtype) /
             (field.distributed ? field.distributed->ranks() : 1);
    is_hosts = is_hosts || (field.distributed && field.distributed->array);
  }
  // What a host has decomposed comes with all the halo that a statement needs. A temporary would
  // add messages, for which the host has not planned.
  if (is_hosts) return program;

  bool is_large = bytes > CacheSizes::of(tuning.cache_bytes).shared / 2;
  if (ranks) is_large = ranks->any("sizes of caches", is_large);
  StoringOptions options{.count_of = [&](AxisId axis) { return environment.count(axis); },
                         .trip = tuning.trip_cost * (is_large ? 1 : kShareInCache),
                         .statement = tuning.trip_cost * kTripsPerStatement,
                         .halo_per_hop = kHaloInTables,
                         .has_aliases = environment.has_aliases()};
  if (topology.lattice() && !topology.lattice()->is_hosts()) {
    options.halo_per_hop = kHaloOnLattice;
    options.seam_per_hop =
        kSeamCost / std::sqrt(static_cast<double>(topology.count("Cell").value_or(1)));
  }
  return store_values(std::move(program), options);
}

}  // namespace fencil
