#include "runtime/engines/compiled/time_block.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "runtime/data/field_partition.hpp"
#include "runtime/engines/compiled/compiled_step.hpp"
#include "runtime/engines/compiled/sweep_axes.hpp"
#include "runtime/run/observer.hpp"

namespace fencil {
namespace {

/// A worker takes this many rows of the band around the seams at a time.
constexpr int64_t kBandRowsPerTile = 32;

/// Calls `visit` for the parts of a patch that lie in the inner columns, or in the band.
template <typename Visit>
void for_each_piece(const Stripes& stripes, Runs Stripe::* columns, const Patch& patch,
                    const Visit& visit) {
  const auto end_of = [](const Stripe& stripe) { return stripe.rows.stop; };
  for (auto stripe = std::ranges::upper_bound(stripes, patch[kRows].start, {}, end_of);
       stripe != stripes.end() && stripe->rows.start < patch[kRows].stop; ++stripe) {
    for (const Run& run : (*stripe).*columns) {
      if (run.overlaps(patch[kColumns]))
        visit(Patch{common_part(stripe->rows, patch[kRows]), common_part(run, patch[kColumns])});
    }
  }
}

/// The storage positions of the elements at the points of a patch.
std::vector<Run> positions_in(const Lattice& lattice, Location location, const Patch& patch) {
  const Numbering& numbering = lattice.numbering(location);
  const Spacing spacing = lattice.spacing(location);
  std::vector<Run> runs;
  const auto add = [&](int64_t position) {
    if (numbering.number[position] < 0) return;
    if (runs.empty() || runs.back().stop != position) runs.push_back({position, position});
    ++runs.back().stop;
  };
  for (int64_t row = patch[kRows].start; row < std::min(patch[kRows].stop, lattice.rows); ++row) {
    for (int color = 0; color < lattice.colors(location); ++color) {
      for (int64_t column = patch[kColumns].start; column < patch[kColumns].stop; ++column)
        add(spacing.position(row, color, column));
    }
  }
  if (patch[kRows].stop <= lattice.rows || patch[kColumns].start > 0) return runs;
  const int64_t first_pole = lattice.rows * lattice.pitch * lattice.colors(location);
  for (int64_t position = first_pole; position < numbering.storage_size(); ++position)
    add(position);
  return runs;
}

}  // namespace

TimeBlock::TimeBlock(Execution& execution, std::span<const RoundStatement> round,
                     TimeBlockSchedule schedule)
    : execution_(execution),
      environment_(execution.environment),
      schedule_(std::move(schedule)),
      counter_(schedule_.shape.axes[kColumns].granule) {
  for (size_t n = 0; n < round.size(); ++n) {
    const Statement* statement = round[n].statement;
    roles_[statement] = schedule_.roles[n];
    if (schedule_.roles[n] == RoundRole::Sample)
      receivers_.emplace(statement, Receiver{{environment_, *statement, schedule_.swept}});
  }
}

void TimeBlock::add(Step& step) {
  auto& compiled = static_cast<CompiledStep&>(step);
  Pass pass{roles_.at(&compiled.statement()), &compiled.statement(), &compiled};
  const bool is_frozen = pass.role == RoundRole::Sweep || pass.role == RoundRole::Sample;
  if (is_frozen && !compiled.schedule().runs_in_parts()) pass.role = RoundRole::Barrier;
  if (pass.role == RoundRole::Sweep && !keeps_to_bands(compiled)) pass.role = RoundRole::Barrier;
  if (pass.role == RoundRole::Barrier) run();
  if (pass.role == RoundRole::Barrier || pass.role == RoundRole::Ahead) {
    execution_.run(std::array{&step});
    return;
  }
  if (is_frozen) freeze(pass);
  if (pass.role == RoundRole::Sweep) touch_swept_fields(pass);
  if (pass.role == RoundRole::Scatter) collect_updates(pass);
  if (pass.role == RoundRole::Sample) collect_samples(pass);
  push(std::move(pass));
}

bool TimeBlock::keeps_to_bands(const CompiledStep& step) const {
  return !is_on_lattice() || std::ranges::all_of(step.loops(), [&](const WithLoop& loop) {
    return std::ranges::any_of(schedule_.splits, [&](const Shared<ElementSplit>& split) {
      return split.value == loop.schedule().domain.split.value;
    });
  });
}

bool TimeBlock::takes(const Statement& statement) {
  const RoundRole role = roles_.at(&statement);
  if (role == RoundRole::Barrier) run();
  return role == RoundRole::Transfer;
}

void TimeBlock::add(const Statement& statement, const Transfer& transfer) {
  const auto number = [](const std::byte* data) { return reinterpret_cast<intptr_t>(data); };
  push({.role = RoundRole::Transfer,
        .statement = &statement,
        .transfer = transfer,
        .touches = {{number(transfer.to), true},
                    {number(transfer.from), transfer.kind == Transfer::Kind::Exchange}}});
}

void TimeBlock::release(const Step& step) {
  const auto needs_step = [&](const Pass& pass) {
    return pass.step == &step && !pass.loops.empty();
  };
  if (std::ranges::any_of(passes_, needs_step)) run();
}

Touch TimeBlock::touch(FieldId id, bool writes) const {
  return {reinterpret_cast<intptr_t>(environment_.field(id).data), writes};
}

std::pair<int, Location> TimeBlock::location_of(FieldId id) const {
  const Module& m = environment_.module();
  const AxisId axis = m.location(AxisSet::of(m.fields[id].axes));
  return {dimension_of(m.fields[id].axes, axis), *location_named(m.axes[axis].name)};
}

std::array<int64_t, 2> TimeBlock::place_of(FieldId id, const int64_t* indices) const {
  if (is_on_lattice()) {
    const auto [d, location] = location_of(id);
    const AxisId axis = environment_.module().fields[id].axes[d];
    return environment_.topology().lattice()->point_of(
        location, environment_.positions(axis)->position[indices[d]]);
  }
  std::array<int64_t, 2> place{};
  for (const size_t d : {kRows, kColumns}) {
    const AxisId axis = schedule_.shape.axes[d].axis;
    if (axis != kNone)
      place[d] = indices[dimension_of(environment_.module().fields[id].axes, axis)];
  }
  return place;
}

void TimeBlock::freeze(Pass& pass) const {
  std::map<FieldId, int64_t> displacements;
  for (const FieldId id : pass.step->reads().fields()) {
    if (!schedule_.held.contains(id)) continue;
    const Field& field = environment_.field(id);
    const Run bytes = field.addresses();
    std::vector<int64_t>& words = pass.held.emplace_back((bytes.size() + 2 * kSlackBytes) / 8 + 1);
    std::byte* copy = reinterpret_cast<std::byte*>(words.data()) + kSlackBytes;
    if (bytes.size() > 0)
      std::memcpy(copy, field.data + (bytes.start - reinterpret_cast<intptr_t>(field.data)),
                  bytes.size());
    displacements[id] = reinterpret_cast<intptr_t>(copy) - bytes.start;
  }
  pass.step->drop_terms();
  for (const WithLoop& loop : pass.step->loops()) pass.loops.push_back(loop.freeze(displacements));
}

void TimeBlock::touch_swept_fields(Pass& pass) const {
  for (const FieldId target : targets_of(*pass.statement))
    pass.touches.push_back(touch(target, true));
  for (const FieldId id : pass.step->reads().fields()) {
    if (!schedule_.swept.contains(id)) continue;
    Touch& read = pass.touches.emplace_back(touch(id, false));
    for (const size_t d : {kRows, kColumns}) {
      const AxisId axis = schedule_.shape.axes[d].axis;
      if (axis == kNone) continue;
      for (const ResolvedSet& resolved : pass.step->sets()) {
        const Range range = is_on_lattice() ? Range() : resolved.along(axis);
        read.distance[d] =
            std::max(read.distance[d], distance_along(execution_.scheduling, *pass.statement, id,
                                                      axis, {range.lb, range.last() + 1}));
      }
    }
  }
}

void TimeBlock::collect_updates(Pass& pass) const {
  const FieldId target = pass.statement->target;
  std::byte* data = environment_.field(target).data;
  Observer* observer = environment_.observer;
  if (observer) observer->begin_statement(*pass.statement);
  pass.step->run_terms().for_each_update([&](const FieldTotals::Update& update) {
    pass.points.push_back(
        {place_of(target, update.indices.data()), data + update.offset, update.total});
  });
  if (observer) observer->end_statements();
  std::ranges::sort(pass.points, {}, &Point::place);
  pass.touches = {touch(target, true)};
}

void TimeBlock::collect_samples(Pass& pass) {
  auto& [reads, sets, elements] = receivers_.at(pass.statement);
  const std::optional<AxisSet> moved = moved_axes(sets, pass.step->sets());
  const auto may_change = [&](FieldId id) { return schedule_.held.contains(id); };
  if (!moved || !(*moved & reads.steering_axes()).empty() ||
      std::ranges::any_of(reads.steering_fields(), may_change)) {
    elements = reads.find(pass.step->sets());
    sets = pass.step->sets();
    std::ranges::sort(elements, {}, [&](const SampledReads::Element& element) {
      return place_of(element.field, element.indices.data());
    });
  }
  pass.points.reserve(elements.size());
  for (const auto& [id, offset, indices] : elements) {
    const Field& field = environment_.field(id);
    pass.points.push_back({place_of(id, indices.data()), field.data + offset, {field.dtype}});
  }
  for (const FieldId id : pass.step->reads().fields()) {
    if (schedule_.swept.contains(id)) pass.touches.push_back(touch(id, false));
  }
}

void TimeBlock::push(Pass pass) {
  Lag lag = counter_.add(pass.touches);
  if (lag[kRows] > schedule_.shape.room() || lag[kColumns] >= kFarDistance ||
      (is_on_lattice() && lag[kRows] >= std::ssize(schedule_.bands))) {
    run();
    lag = counter_.add(pass.touches);
  }
  // Only a statement's first pass waits for memory. The rows ahead of any other are not needed
  // soon.
  if (std::ranges::count(passes_, pass.statement, &Pass::statement) > 0) {
    for (WithLoop::Frozen& frozen : pass.loops) frozen.stop_prefetching();
  }
  lags_.push_back(lag);
  passes_.push_back(std::move(pass));
}

Box TimeBlock::clip(Box box, std::span<const AxisId> axes, const Patch& patch) const {
  for (int d = 0; d < box.rank; ++d) {
    for (const size_t along : {kRows, kColumns}) {
      if (axes[d] != schedule_.shape.axes[along].axis) continue;
      box.start[d] = std::max(box.start[d], patch[along].start);
      box.stop[d] = std::min(box.stop[d], patch[along].stop);
    }
  }
  return box;
}

void TimeBlock::transfer(const Pass& pass, const Patch& patch) const {
  const FieldId target = pass.statement->target;
  if (!is_on_lattice()) {
    pass.transfer.run(clip(pass.transfer.box, environment_.module().fields[target].axes, patch));
    return;
  }
  const auto [d, location] = location_of(target);
  for (const Run& run : positions_in(*environment_.topology().lattice(), location, patch)) {
    Box part = pass.transfer.box;
    part.start[d] = std::max(part.start[d], run.start);
    part.stop[d] = std::min(part.stop[d], run.stop);
    pass.transfer.run(part);
  }
}

void TimeBlock::run_patch(Pass& pass, const Patch& patch, int worker) const {
  if (pass.role == RoundRole::Sweep) {
    for (const WithLoop::Frozen& frozen : pass.loops) {
      if (frozen.loop->is_on_lattice() == is_on_lattice())
        frozen.run(clip(frozen.work.bounds, frozen.loop->nest().root().loops, patch), worker);
    }
  } else if (pass.role == RoundRole::Transfer) {
    transfer(pass, patch);
  }
  const auto row_of = [](const Point& point) { return point.place[kRows]; };
  for (auto point = std::ranges::lower_bound(pass.points, patch[kRows].start, {}, row_of);
       point != pass.points.end() && row_of(*point) < patch[kRows].stop; ++point) {
    const int64_t column = point->place[kColumns];
    if (column < patch[kColumns].start || column >= patch[kColumns].stop) continue;
    const Scalar now = Scalar::load(point->value.dtype, point->address);
    if (pass.role == RoundRole::Sample) point->value = now;
    if (pass.role == RoundRole::Scatter)
      apply(pass.statement->op, now, point->value).store(point->address);
  }
}

void TimeBlock::run_band(Pass& pass, const Stripes& stripes) const {
  const Run columns = {0, schedule_.shape.axes[kColumns].stop};
  execution_.scheduler.run(
      {{1, {0}, {stripes.back().rows.stop}}, {kBandRowsPerTile}}, [&](const Box& tile, int worker) {
        for_each_piece(stripes, &Stripe::band, {Run{tile.start[0], tile.stop[0]}, columns},
                       [&](const Patch& piece) { run_patch(pass, piece, worker); });
      });
  for (const WithLoop::Frozen& frozen : pass.loops) {
    if (pass.role != RoundRole::Sweep || frozen.loop->is_on_lattice()) continue;
    execution_.scheduler.run(frozen.work,
                             [&](const Box& tile, int worker) { frozen.run(tile, worker); });
  }
}

/// The sampled elements get their old values back for as long as the receiver's kernels run.
void TimeBlock::run_receiver(Pass& pass) {
  const auto exchange = [](Point& point) {
    std::exchange(point.value, Scalar::load(point.value.dtype, point.address)).store(point.address);
  };
  std::ranges::for_each(pass.points, exchange);
  for (const WithLoop::Frozen& frozen : pass.loops) frozen.run(frozen.work.bounds, 0);
  // An element may occur twice, so they are restored in the reverse order.
  std::for_each(pass.points.rbegin(), pass.points.rend(), exchange);
}

void TimeBlock::run() {
  std::vector<Pass> passes = std::exchange(passes_, {});
  const std::vector<Lag> lags = std::exchange(lags_, {});
  counter_.clear();
  // What runs before the next block may change the indices of a receiver.
  for (auto& entry : receivers_) {
    entry.second.sets.clear();
    entry.second.elements.clear();
  }
  if (passes.empty()) return;
  Observer* observer = environment_.observer;
  const auto is_copy = [](const Pass& pass) {
    return pass.statement->kind == Statement::Kind::Keep;
  };
  for (const Pass& pass : passes) {
    if (observer && (is_copy(pass) || (pass.step && pass.role != RoundRole::Scatter)))
      observer->begin_statement(*pass.statement);
  }
  std::vector<std::atomic<int64_t>> copy_ns(observer ? passes.size() : 0);
  run_wavefront(schedule_.shape, lags, execution_.scheduler,
                [&](size_t n, const Patch& patch, int worker) {
                  const int64_t start = observer && is_copy(passes[n]) ? ticks() : 0;
                  const auto run = [&](const Patch& piece) { run_patch(passes[n], piece, worker); };
                  is_on_lattice()
                      ? for_each_piece(schedule_.bands[lags[n][kRows]], &Stripe::inner, patch, run)
                      : run(patch);
                  if (start != 0) copy_ns[n] += ticks() - start;
                });
  for (size_t n = 0; is_on_lattice() && n < passes.size(); ++n)
    run_band(passes[n], schedule_.bands[lags[n][kRows]]);
  for (size_t n = 0; n < passes.size(); ++n) {
    Pass& pass = passes[n];
    if (pass.role == RoundRole::Sweep) pass.step->finish();
    if (pass.role == RoundRole::Sample) run_receiver(pass);
    if (observer && is_copy(pass)) observer->note_share(*pass.statement, copy_ns[n]);
    execution_.counters.in_time_blocks += pass.step != nullptr;
  }
  if (observer) observer->end_statements();
}

}  // namespace fencil
