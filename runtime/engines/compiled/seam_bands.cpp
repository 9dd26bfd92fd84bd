#include "runtime/engines/compiled/seam_bands.hpp"

#include <algorithm>

namespace fencil {
namespace {

/// Rows share a stripe if that moves at most one point in so many to the band. Along a slanted
/// boundary each row would otherwise be computed by itself, with the whole halo of its stages.
constexpr int64_t kPointsPerLoss = 32;
/// A point in the band takes this many times as long as one that a statement takes from memory.
constexpr double kCostOfBand = 2;

/// For each row of the lattice, its columns that hold no seam and nothing that a seam reads.
std::vector<Runs> clear_of_seams(SchedulingContext& context,
                                 std::span<const RoundMember* const> sweeps, Run rows) {
  const Module& m = context.environment.module();
  const Lattice& lattice = *context.environment.topology().lattice();
  std::vector<std::vector<int64_t>> marked(lattice.rows + 1);
  const auto mark = [&](AxisId axis, std::span<const int32_t> positions) {
    const std::optional<Location> location = location_named(m.axes[axis].name);
    for (const int32_t position : location ? positions : positions.first(0)) {
      const auto [row, column] = lattice.point_of(*location, position);
      marked[row].push_back(column);
    }
  };
  for (const RoundMember* sweep : sweeps) {
    for (const LoopSchedule& loop : sweep->schedule->loops) {
      if (loop.domain.is_on_lattice()) continue;
      const CompiledNest& code = context.compilation.nest(loop.domain.nest);
      context.coverage.follow_chains(*code.segment, code.nest.root().location,
                                     loop.domain.split->rest, mark);
    }
  }
  std::vector<Runs> clear(lattice.rows + 1);
  for (int64_t row = rows.start; row < rows.stop; ++row)
    clear[row] = subtract(runs_of(0, lattice.pitch), runs_of(std::move(marked[row])));
  return clear;
}

/// Keeps the points whose eight neighbors are all there.
std::vector<Runs> eroded(const std::vector<Runs>& rows) {
  std::vector<Runs> kept(rows.size());
  for (size_t row = 1; row + 1 < rows.size(); ++row) {
    for (const Run& run : intersect(intersect(rows[row - 1], rows[row + 1]), rows[row]))
      append(kept[row], {run.start + 1, run.stop - 1});
  }
  return kept;
}

/// Makes neighboring rows alike where that costs little, and returns them as stripes.
Stripes join_rows(std::vector<Runs>& rows, int64_t pitch, bool may_lose) {
  Stripes stripes;
  int64_t widest = 0;
  for (int64_t row = 0; row < std::ssize(rows); ++row) {
    Runs common = stripes.empty() ? Runs() : intersect(stripes.back().inner, rows[row]);
    widest = std::max(widest, count(rows[row]));
    if (stripes.empty() || widest - count(common) > (may_lose ? widest / kPointsPerLoss : 0)) {
      stripes.push_back({{row, row + 1}, rows[row]});
      widest = count(rows[row]);
    } else {
      stripes.back().rows.stop = row + 1;
      stripes.back().inner = std::move(common);
    }
  }
  for (Stripe& stripe : stripes) {
    stripe.band = subtract(runs_of(0, pitch), stripe.inner);
    std::fill_n(rows.begin() + stripe.rows.start, stripe.rows.size(), stripe.inner);
  }
  return stripes;
}

}  // namespace

std::vector<Stripes> find_seam_bands(SchedulingContext& context,
                                     std::span<const RoundMember* const> sweeps, Run rows,
                                     int64_t most_lag) {
  const int64_t pitch = context.environment.topology().lattice()->pitch;
  std::vector<Runs> inner = clear_of_seams(context, sweeps, rows);
  std::vector<Stripes> bands = {join_rows(inner, pitch, true)};
  while (std::ssize(bands) <= most_lag) {
    inner = eroded(inner);
    bands.push_back(join_rows(inner, pitch, false));
  }
  return bands;
}

double share_of_band(const Stripes& stripes, Run rows) {
  int64_t inner = 0;
  for (const Stripe& stripe : stripes) inner += stripe.rows.size() * count(stripe.inner);
  const int64_t pitch = count(stripes[0].inner) + count(stripes[0].band);
  return 1 - static_cast<double>(inner) / static_cast<double>(rows.size() * pitch);
}

double cost_of_passes(std::span<const PassTraffic> passes, std::span<const double> shares) {
  LagCounter counter(1);
  std::set<int64_t> cached;
  double cost = 0;
  for (const PassTraffic& pass : passes) {
    int64_t lag = counter.add(pass.touches)[kRows];
    if (lag >= std::ssize(shares)) {
      counter.clear();
      cached.clear();
      lag = counter.add(pass.touches)[kRows];
    }
    for (const auto& [memory, bytes] : pass.bytes)
      cost += bytes * ((cached.insert(memory).second ? 1 : 0) + kCostOfBand * shares[lag]);
  }
  return cost;
}

}  // namespace fencil
