// Divides a lattice into the points that a time block's wavefront computes, and a band around the
// seams.
//
// Across a seam a neighbor may lie in any row, so no lag is enough there. The wavefront therefore
// leaves out the seams, all that they read, and as many points around those as a pass's lag. That
// band is computed afterwards, pass by pass. It widens with the lag, like a wedge between slabs, so
// the wavefront neither needs a value of the band nor overwrites one that the band still needs.
#pragma once

#include "runtime/engines/compiled/lag_counter.hpp"
#include "runtime/engines/compiled/round_roles.hpp"

namespace fencil {

/// Returns the division for each lag from 0 to `most_lag`. The members are sweeps on the lattice,
/// and have schedules. The wavefront goes through `rows`.
std::vector<Stripes> find_seam_bands(SchedulingContext& context,
                                     std::span<const RoundMember* const> sweeps, Run rows,
                                     int64_t most_lag);

/// The share of the points in `rows` that lie in the band.
double share_of_band(const Stripes& stripes, Run rows);

struct PassTraffic {
  std::vector<Touch> touches;
  /// The bytes that the pass uses, by Touch::memory.
  std::map<int64_t, double> bytes;
};

/// The time that the passes take, as bytes from memory. `shares` has the share of the band for each
/// lag, and a pass that needs a greater lag begins a new wavefront.
double cost_of_passes(std::span<const PassTraffic> passes, std::span<const double> shares);

}  // namespace fencil
