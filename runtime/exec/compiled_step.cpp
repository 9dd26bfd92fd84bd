#include "runtime/exec/compiled_step.hpp"

#include <algorithm>

#include "runtime/exec/hazards.hpp"
#include "runtime/interpreter/evaluator.hpp"

namespace fencil {
namespace {

constexpr int64_t kElementsPerCopy = 1 << 16;

Halo reach_along(const Nest& nest, AxisId axis) {
  Halo all;
  for (const auto& entry : nest.reach) {
    if (entry.second.contains(axis)) all = all | entry.second.at(axis);
  }
  return all;
}

}  // namespace

CompiledStep::CompiledStep(Execution& execution, const Statement& statement)
    : execution_(execution),
      environment_(execution.environment),
      m_(environment_.module()),
      statement_(statement) {
  if (statement.kind == Statement::Kind::Fold)
    totals_.assign(execution.scheduler.workers(), {statement.op, statement.value->dtype});
}

void CompiledStep::prepare(const std::vector<Piece>& pieces) {
  execution_.forget_wavefronts();
  hazards_ = find_hazards(environment_, statement_, pieces);
  per_run_ = {};
  for (const auto& [field, box] : hazards_) {
    if (!copies_.contains(field)) copies_[field] = environment_.field(field).blank_copy();
    per_run_.copied += box.volume();
  }
  // The old loops keep their splits of the mesh alive for the new ones to find.
  std::vector<WithLoop> loops;
  for (const Piece& piece : pieces) add_loops(piece, loops);
  loops_ = std::move(loops);
  for (const WithLoop& loop : loops_) per_run_.stored += loop.stored_stages();
}

void CompiledStep::run() {
  begin();
  for (const WithLoop& loop : loops_) loop.run(execution_.scheduler, totals_);
  finish();
}

std::optional<AxisId> CompiledStep::row_axis() const {
  if (loops_.empty() || !hazards_.empty()) return std::nullopt;
  const std::optional<AxisId> axis = loops_[0].row_axis();
  return std::ranges::all_of(loops_, [&](const WithLoop& loop) { return loop.row_axis() == axis; })
             ? axis
             : std::nullopt;
}

Range CompiledStep::rows() const {
  Range all{INT64_MAX, INT64_MIN};
  for (const WithLoop& loop : loops_)
    all = {std::min(all.lb, loop.bounds().start[0]), std::max(all.ub, loop.bounds().stop[0])};
  return all;
}

void CompiledStep::begin() {
  for (const auto& [field, box] : hazards_) copy(field, box);
  for (Accumulator& total : totals_) total.clear();
}

void CompiledStep::run_rows(int64_t start, int64_t stop, int worker) {
  for (const WithLoop& loop : loops_) loop.run_on_worker(start, stop, worker, totals_);
}

void CompiledStep::finish() {
  if (!totals_.empty()) {
    for (const Accumulator& other : std::span(totals_).subspan(1)) totals_[0].add(other);
    totals_[0].add(evaluate(environment_, statement_.value));
    totals_[0].result().store(environment_.field(statement_.target).data);
  }
  execution_.counters.assigned += per_run_.assigned;
  execution_.counters.colorized += per_run_.colorized;
  execution_.counters.copied += per_run_.copied;
  execution_.counters.stored += per_run_.stored;
}

void CompiledStep::copy(FieldId field, const Box& box) {
  const std::pair<const Field&, const Field&> ends(copies_.at(field), environment_.field(field));
  Work work{box};
  if (box.rank > 0 && !box.empty()) {
    const int outermost = ends.first.order()[0];
    work.tile[outermost] = 1 + kElementsPerCopy / (box.volume() / box.extent(outermost));
  }
  execution_.scheduler.run(
      work, [&ends](const Box& tile, int /*worker*/) { copy_box(ends.first, ends.second, tile); });
}

Field CompiledStep::memory_of(const Buffer& buffer) const {
  const FieldDecl& declared = m_.fields[buffer.field];
  const FieldId whole = declared.role == FieldRole::Color ? declared.of : buffer.field;
  if (buffer.kind == Buffer::Kind::Output || !hazards_.contains(whole))
    return environment_.field(buffer.field);
  return whole == buffer.field ? copies_.at(whole)
                               : environment_.color_of(buffer.field, copies_.at(whole));
}

void CompiledStep::add_loops(const Piece& piece, std::vector<WithLoop>& loops) {
  const Segment& segment = statement_.segments[piece.segment];
  const CompiledSegment& code = execution_.compilation.code_of(segment);
  const AxisId location = m_.location(AxisSet::of(piece.axes));
  const LatticeAxes axes = execution_.compilation.axes();

  std::shared_ptr<const ElementSplit> split;
  if (code.lattice) {
    split = execution_.coverage.split(
        location, piece.along(location), execution_.coverage.chains_of(segment),
        reach_along(code.lattice->nest, axes.row), reach_along(code.lattice->nest, axes.column));
  } else if (location != kNone && environment_.numbering(location)) {
    split = execution_.coverage.split(location, piece.along(location), std::nullopt, {}, {});
  }
  if (location != kNone && totals_.empty()) {
    per_run_.assigned += piece.along(location).count() * std::ssize(segment.outputs);
    per_run_.colorized += split ? split->on_lattice * std::ssize(segment.outputs) : 0;
  }

  const auto range_along = [&](AxisId axis) -> Range {
    if (axis == axes.row) return split->lattice.rows;
    if (axis == axes.column) return split->lattice.columns;
    if (axis == location && split) return {0, std::ssize(split->rest)};
    const ConnectivityId slots_of = m_.axes[axis].connectivity;
    return piece.along(slots_of == kNone ? axis : m_.connectivities[slots_of].slots);
  };
  const auto add = [&](const CompiledNest& nest, LoopDomain domain) {
    std::ranges::transform(nest.nest.root().loops, std::back_inserter(domain.set), range_along);
    if (is_empty(domain.set)) return;
    loops.emplace_back(
        environment_, nest, std::move(domain),
        [&](const Buffer& buffer) { return memory_of(buffer); }, execution_.workspace,
        execution_.caches.tile);
  };
  if (code.lattice) add(*code.lattice, {{}, split, axes.row, axes.column});
  add(code.tables, {{}, split});
}

}  // namespace fencil
