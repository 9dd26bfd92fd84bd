#include "runtime/engines/compiled/loop_domains.hpp"

#include <algorithm>

namespace fencil {
namespace {

Halo reach_along(const Nest& nest, AxisId axis) {
  Halo all;
  for (const auto& entry : nest.reach) {
    if (entry.second.contains(axis)) all = all | entry.second.at(axis);
  }
  return all;
}

Extents extents_of(const ResolvedSet& resolved) {
  Extents extents;
  for (size_t d = 0; d < resolved.axes.size(); ++d)
    extents[resolved.axes[d]] = resolved.set[d].count();
  return extents;
}

class Divider {
 public:
  Divider(SchedulingContext& context, const Segment& segment, const ResolvedSet& resolved)
      : context_(context),
        m_(context.environment.module()),
        segment_(segment),
        resolved_(resolved),
        code_(context.compilation.code_for(segment, extents_of(resolved))),
        axes_(context.compilation.axes()),
        location_(m_.location(AxisSet::of(resolved.axes))) {}

  LoopDomains run() {
    const Numbering* numbering =
        location_ == kNone ? nullptr : context_.environment.numbering(location_);
    if (code_.lattice) numbering = context_.environment.positions(location_);
    if (!numbering) add_plain();
    if (numbering)
      code_.tables.nest.root().list == kNone ? add_runs(*numbering) : add_numbered(*numbering);
    return std::move(domains_);
  }

 private:
  int dimension_of(AxisId axis) const {
    const ConnectivityId slots_of = m_.axes[axis].connectivity;
    if (slots_of != kNone) axis = m_.connectivities[slots_of].slots;
    return static_cast<int>(std::ranges::find(resolved_.axes, axis) - resolved_.axes.begin());
  }

  LoopDomain whole(const CompiledNest& nest,
                   const std::shared_ptr<const ElementSplit>& split) const {
    LoopDomain domain{.nest = nest.number, .split = {split}};
    for (const AxisId axis : nest.nest.root().loops) {
      if (axis == axes_.row || axis == axes_.column) {
        domain.set.push_back(axis == axes_.row ? split->lattice.rows : split->lattice.columns);
      } else {
        domain.set.push_back(axis == location_ && split ? Range{0, std::ssize(split->rest)}
                                                        : resolved_.set[dimension_of(axis)]);
      }
    }
    const bool is_seam = code_.lattice && &nest == &code_.tables && split;
    if (is_seam && nest.nest.kernels.size() > 1) {
      domain.split = {context_.coverage.in_patches(split, location_)};
    } else if (is_seam) {
      const Spacing spacing = context_.environment.topology().lattice()->spacing(
          *location_named(m_.axes[location_].name));
      if (spacing.row >= spacing.color) domain.positions_per_row = spacing.row;
    }
    domain.box =
        is_empty(domain.set) ? Box{static_cast<int>(domain.set.size())} : bounds_of(domain.set);
    return domain;
  }

  /// Shrinks the box to legal indices, so that it begins at the stride start of each range.
  void add(LoopDomain domain, bool reads_ghosts) {
    for (int d = 0; d < domain.box.rank && !domain.box.empty(); ++d) {
      Range range = domain.set[d];
      range.ub = domain.box.stop[d];
      domain.box.start[d] = range.first_from(domain.box.start[d]);
      domain.box.stop[d] = range.last() + 1;
    }
    if (!domain.box.empty()) domains_.entries.push_back({std::move(domain), reads_ghosts});
  }

  /// Cuts `domain` down to `inner` along loop `d`. The two sides become loops that read ghosts.
  void peel(LoopDomain& domain, int d, Run inner) {
    const int64_t start = std::clamp(inner.start, domain.box.start[d],
                                     std::max(domain.box.start[d], domain.box.stop[d]));
    const int64_t stop = std::clamp(inner.stop, start, std::max(start, domain.box.stop[d]));
    std::array sides = {domain, domain};
    sides[0].box.stop[d] = domain.box.start[d] = start;
    sides[1].box.start[d] = domain.box.stop[d] = stop;
    for (LoopDomain& side : sides) add(std::move(side), true);
  }

  void add_plain() {
    const std::vector<AxisId>& loops = code_.tables.nest.root().loops;
    LoopDomain domain = whole(code_.tables, nullptr);
    for (int d = 0; resolved_.window && d < domain.box.rank; ++d) {
      domain.box.start[d] = resolved_.window->start[dimension_of(loops[d])];
      domain.box.stop[d] = resolved_.window->stop[dimension_of(loops[d])];
    }
    if (location_ != kNone) {
      const auto d = std::ranges::find(loops, location_) - loops.begin();
      const auto before = [&](int64_t i) {
        return Range{domain.set[d].lb, i, domain.set[d].step, domain.set[d].width}.count();
      };
      domains_.elements = before(domain.box.stop[d]) - before(domain.box.start[d]);
    }
    for (int d = 0; resolved_.interior && d < domain.box.rank; ++d)
      peel(domain, d, (*resolved_.interior)[dimension_of(loops[d])][0]);
    add(std::move(domain), resolved_.reads_ghosts && !resolved_.interior);
  }

  void add_runs(const Numbering& numbering) {
    const std::vector<AxisId>& loops = code_.tables.nest.root().loops;
    const auto d = static_cast<int>(std::ranges::find(loops, location_) - loops.begin());
    for (const Run& run : *context_.environment.topology().own_positions(m_.axes[location_].name)) {
      LoopDomain domain = whole(code_.tables, nullptr);
      domain.set[d] = {run.start, run.stop};
      domain.box = bounds_of(domain.set);
      domains_.elements += run.size();
      const Run inner = resolved_.interior
                            ? context_.coverage.longest_run(
                                  run, numbering, (*resolved_.interior)[dimension_of(location_)])
                            : Run();
      if (inner.size() > 0) peel(domain, d, inner);
      add(std::move(domain), resolved_.reads_ghosts && inner.size() == 0);
    }
  }

  /// The offsets from a point's row that must lie within the lattice. They include the rows that a
  /// partial field lacks, so that colorized kernels never read those.
  Halo rows_to_keep_clear(const Nest& nest) const {
    const Lattice& lattice = *context_.environment.topology().lattice();
    Halo all = reach_along(nest, axes_.row);
    for (const auto& [buffer, halos] : nest.reach) {
      const FieldDecl& part = m_.fields[nest.buffers[buffer].field];
      if (part.role != FieldRole::Color || !m_.fields[part.of].is_partial) continue;
      const AxisId location = m_.location(AxisSet::of(m_.fields[part.of].axes));
      const Range held = context_.environment.bounds(part.of, location);
      const Spacing spacing = lattice.spacing(*location_named(m_.axes[location].name));
      const auto rows_before = [&](int64_t position, int64_t column) {
        const int64_t beyond = position - spacing.position(0, part.color, column);
        return std::clamp<int64_t>((beyond + spacing.row - 1) / spacing.row, 0, lattice.rows);
      };
      const Halo lacked{-rows_before(held.lb, 0),
                        lattice.rows - rows_before(held.ub, lattice.pitch - 1)};
      all = all | (halos.at(axes_.row) + lacked);
    }
    return all;
  }

  void add_numbered(const Numbering& numbering) {
    const int d = dimension_of(location_);
    const Run positions = resolved_.window
                              ? Run{resolved_.window->start[d], resolved_.window->stop[d]}
                              : Run{0, numbering.storage_size()};
    Coverage& coverage = context_.coverage;
    const std::shared_ptr<const ElementSplit> split =
        code_.lattice
            ? coverage.split(location_, resolved_.set[d], positions, resolved_.numbers,
                             coverage.chains_of(segment_), rows_to_keep_clear(code_.lattice->nest),
                             reach_along(code_.lattice->nest, axes_.column))
            : coverage.split(location_, resolved_.set[d], positions, resolved_.numbers,
                             std::nullopt, {}, {});
    domains_.on_lattice = split->on_lattice;
    domains_.elements = split->on_lattice + std::ssize(split->rest);
    if (code_.lattice) add_lattice(*code_.lattice, split);
    if (!resolved_.interior) {
      add(whole(code_.tables, split), resolved_.reads_ghosts);
      return;
    }
    const std::array parts = coverage.divided(split, numbering, (*resolved_.interior)[d]);
    for (const bool late : {false, true}) add(whole(code_.tables, parts[late]), late);
  }

  void add_lattice(const CompiledNest& nest, const std::shared_ptr<const ElementSplit>& split) {
    LoopDomain domain = whole(nest, split);
    domain.row = axes_.row;
    domain.column = axes_.column;
    // The elements that a host gives to a rank form no block.
    const MeshSlices* slices = context_.environment.topology().slices();
    const bool has_interior = resolved_.interior && slices;
    for (int d = 0; has_interior && d < 2; ++d) {
      const std::vector<AxisId>& loops = nest.nest.root().loops;
      const AxisId axis = d == 0 ? axes_.row : axes_.column;
      const Box own = slices->own_points();
      const Halo halo = reach_along(nest.nest, axis);
      peel(domain, static_cast<int>(std::ranges::find(loops, axis) - loops.begin()),
           {own.start[d] - halo.least, own.stop[d] - halo.most});
    }
    add(std::move(domain), resolved_.reads_ghosts && !has_interior);
  }

  SchedulingContext& context_;
  const Module& m_;
  const Segment& segment_;
  const ResolvedSet& resolved_;
  const CompiledSegment& code_;
  LatticeAxes axes_;
  AxisId location_;
  LoopDomains domains_;
};

}  // namespace

LoopDomains find_loop_domains(SchedulingContext& context, const Segment& segment,
                              const ResolvedSet& resolved) {
  return Divider(context, segment, resolved).run();
}

}  // namespace fencil
