#include "runtime/engines/ranks/interior.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>

namespace fencil {
namespace {

using Needs = std::map<FieldId, Region>;

bool has_ghosts(Environment& environment, Needs needs) {
  for (auto& [id, region] : needs) region.remove(environment.field(id).distributed->own());
  return std::ranges::any_of(needs, [](const auto& entry) { return !entry.second.empty(); });
}

/// Returns the hull of the work's indices, shrunk along each Cartesian axis by as much as the needs
/// reach beyond the slices.
IndicesByAxis without_halo(Environment& environment, const LocalWork& work, const Needs& needs) {
  std::map<AxisId, Run> hulls;
  for (const IndicesByAxis& by_axis : work.indices) {
    for (const auto& [axis, runs] : by_axis) {
      Run& all = hulls.try_emplace(axis, runs[0]).first->second;
      all = {std::min(all.start, runs.front().start), std::max(all.stop, runs.back().stop)};
    }
  }
  std::map<AxisId, Run> inner = hulls;
  for (const auto& [id, region] : needs) {
    const Box& slice = environment.field(id).distributed->slice();
    for (const ProductSet& product : region.products()) {
      for (int d = 0; d < slice.rank; ++d) {
        const AxisId axis = environment.module().fields[id].axes[d];
        if (!hulls.contains(axis) || environment.module().axes[axis].kind != AxisKind::Cartesian)
          continue;
        Runs read = product[d];
        if (environment.module().axes[axis].is_periodic) {
          // A ghost counts on the side of the slice to which it is nearer.
          const int64_t count = environment.bounds(id, axis).count();
          const int64_t first = slice.start[d] - (count - slice.extent(d)) / 2;
          read = wrapped(read, {first, first + count});
        }
        inner[axis].start =
            std::max(inner[axis].start, hulls[axis].start + slice.start[d] - read.front().start);
        inner[axis].stop =
            std::min(inner[axis].stop, hulls[axis].stop + slice.stop[d] - read.back().stop);
      }
    }
  }
  IndicesByAxis by_axis;
  for (const auto& [axis, run] : inner) by_axis[axis] = runs_of(run.start, run.stop);
  return by_axis;
}

/// Takes a ring off this rank's elements for each move in the longest chain of neighbors.
class Erosion {
 public:
  Erosion(Environment& environment, std::span<const Expr> roots)
      : environment_(environment), m_(environment.module()) {
    std::unordered_map<Expr, int> moves;
    std::set<ConnectivityId> used;
    int longest = 0;
    for (Expr e : topological_order(roots)) {
      int& own = moves[e];
      for (Expr operand : e->operands) own = std::max(own, moves[operand]);
      if (e->op != Op::Neighbor) continue;
      used.insert(e->ref);
      longest = std::max(longest, ++own);
    }
    for (int ring = 0; ring < longest; ++ring) {
      std::vector<std::pair<AxisId, int64_t>> lost;
      for (const ConnectivityId id : used) find_lost(id, lost);
      for (const auto& [location, n] : lost)
        left_[location][mark_of(environment_.numbering(location), n)] = false;
    }
  }

  Runs of(AxisId location) {
    const std::vector<bool>& marks = left(location);
    const Numbering* numbering = environment_.numbering(location);
    Runs runs;
    for (const Run& run : own(location)) {
      for (int64_t n = run.start; n < run.stop; ++n)
        append(runs, {n, marks[mark_of(numbering, n)] ? n + 1 : n});
    }
    // Without a numbering a loop has no list of elements, only a start and a stop.
    if (runs.size() > 1 && !numbering) runs = {std::ranges::max(runs, {}, &Run::size)};
    return runs;
  }

 private:
  /// Marks go by storage position, so that there are no more than the rank has elements.
  static int64_t mark_of(const Numbering* numbering, int64_t number) {
    return numbering ? numbering->position[number] : number;
  }

  Runs own(AxisId location) const {
    const Topology& topology = environment_.topology();
    if (const auto owners = topology.owners(m_.axes[location].name)) return owners->numbers;
    const int64_t count = environment_.count(location);
    if (topology.count(m_.axes[location].name)) return runs_of(0, count);
    const BoxPartition even{{cut_evenly(0, 0, count, topology.ranks()->size())}};
    return product_of(even.of(topology.ranks()->rank(), {1, {0}, {count}}))[0];
  }

  std::vector<bool>& left(AxisId location) {
    const Numbering* numbering = environment_.numbering(location);
    const auto [entry, is_new] = left_.try_emplace(
        location, numbering ? numbering->storage_size() : environment_.count(location));
    for (const Run& run : is_new ? own(location) : Runs()) {
      for (int64_t n = run.start; n < run.stop; ++n) entry->second[mark_of(numbering, n)] = true;
    }
    return entry->second;
  }

  void find_lost(ConnectivityId id, std::vector<std::pair<AxisId, int64_t>>& lost) {
    const Connectivity& link = m_.connectivities[id];
    const Links links = environment_.links(id);
    const std::vector<bool>& sources = left(link.from);
    const std::vector<bool>& targets = left(link.to);
    for (const Run& run : own(link.from)) {
      for (int64_t n = run.start; n < run.stop; ++n) {
        if (!sources[mark_of(links.from, n)]) continue;
        for (int slot = 0; slot < link.width; ++slot) {
          if (const int32_t to = links(n, slot); to >= 0 && !targets[mark_of(links.to, to)])
            lost.emplace_back(link.from, n);
        }
      }
    }
  }

  Environment& environment_;
  const Module& m_;
  std::map<AxisId, std::vector<bool>> left_;
};

IndicesByAxis guess_interior(Environment& environment, const Segment& segment,
                             const LocalWork& work, const Needs& needs, KnownSets& sets) {
  IndicesByAxis by_axis = without_halo(environment, work, needs);
  const AxisId location = environment.module().location(AxisSet::of(work.resolved_sets[0].axes));
  if (location == kNone) return by_axis;
  std::vector<Expr> roots(segment.outputs.size());
  std::ranges::transform(segment.outputs, roots.begin(), &Output::value);
  const auto segment_number = static_cast<int64_t>(work.resolved_sets[0].segment);
  by_axis[location] = sets[sets.remembered(KnownSets::Operation::Erode, {segment_number}, [&] {
    sets.elements_visited += count(work.indices[0].at(location));
    return Erosion(environment, roots).of(location);
  })];
  // On a lattice the interior is rounded to a block, which keeps clear only of the mesh's own
  // ghosts.
  const auto off_mesh = [&](const auto& need) {
    return !environment.field(need.first).distributed->partition().owners;
  };
  if (environment.numbering(location) && std::ranges::any_of(needs, off_mesh))
    by_axis[location].clear();
  return by_axis;
}

}  // namespace

std::vector<Demand> demands_of(const Statement& statement, const LocalWork& work) {
  std::vector<Demand> demands;
  for (size_t n = 0; n < work.resolved_sets.size(); ++n) {
    for (const Output& output : statement.segments[work.resolved_sets[n].segment].outputs)
      demands.push_back({output.value, work.indices[n]});
  }
  return demands;
}

void find_interiors(Environment& environment, const Statement& statement, LocalWork& work,
                    KnownSets& sets) {
  for (size_t s = 0; s < statement.segments.size(); ++s) {
    LocalWork part;
    for (size_t n = 0; n < work.resolved_sets.size(); ++n) {
      if (work.resolved_sets[n].segment != s) continue;
      part.resolved_sets.push_back(work.resolved_sets[n]);
      part.indices.push_back(work.indices[n]);
    }
    const Needs needs = find_needs(environment, demands_of(statement, part), sets);
    if (!has_ghosts(environment, needs)) continue;

    const IndicesByAxis guess =
        guess_interior(environment, statement.segments[s], part, needs, sets);
    for (IndicesByAxis& by_axis : part.indices) {
      for (auto& [axis, runs] : by_axis)
        runs = sets[sets.intersected(sets.intern(runs), sets.intern(guess.at(axis)))];
    }
    const bool holds =
        std::ranges::none_of(guess, [](const auto& entry) { return entry.second.empty(); }) &&
        !has_ghosts(environment, find_needs(environment, demands_of(statement, part), sets));
    for (ResolvedSet& resolved : work.resolved_sets) {
      if (resolved.segment != s) continue;
      resolved.reads_ghosts = true;
      if (!holds) continue;
      resolved.interior.emplace();
      for (const AxisId axis : resolved.axes) resolved.interior->push_back(guess.at(axis));
    }
  }
}

}  // namespace fencil
