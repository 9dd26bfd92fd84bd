#include "runtime/engines/compiled/with_loop.hpp"

#include <algorithm>
#include <cstring>

#include "jit/emit/checkpoint.hpp"
#include "runtime/data/memory.hpp"
#include "runtime/engines/compiled/column_sums.hpp"
#include "runtime/engines/compiled/stage_buffers.hpp"
#include "runtime/engines/compiled/term_buffers.hpp"
#include "runtime/run/evaluator.hpp"
#include "scheduler/threads/tiling.hpp"

namespace fencil {
namespace {

int64_t address_of(const void* pointer) { return reinterpret_cast<intptr_t>(pointer); }

/// UBSan looks for a function's type in the bytes before its code, which for a kernel may be
/// unmapped.
#ifdef __clang__
[[clang::no_sanitize("function")]]
#endif
void call_kernel(KernelFunction kernel, const int64_t* arguments, const Box& box) {
  const int64_t* schedule_start = box.start.data();
  const int64_t* schedule_stop = box.stop.data();
  kernel(arguments, schedule_start, schedule_stop);
}

/// Without a fence, streaming stores may reach memory after their tile has been reported done.
void finish_streaming_stores() {
#if defined(__x86_64__)
  __builtin_ia32_sfence();
#endif
}

template <typename Visit>
void for_each_pass(const Kernel& kernel, const Box& box, const Visit& visit) {
  const int d = box.rank - 1;
  Box pass = box;
  for (int64_t done = 0; done < box.extent(d); done += kernel.levels_per_pass) {
    const int64_t count = std::min<int64_t>(kernel.levels_per_pass, box.extent(d) - done);
    pass.start[d] = kernel.forward ? box.start[d] + done : box.stop[d] - done - count;
    pass.stop[d] = pass.start[d] + count;
    visit(pass);
  }
}

}  // namespace

void Workspace::reserve(int64_t bytes) {
  if (bytes <= bytes_) return;
  for (std::shared_ptr<std::byte>& block : blocks_)
    block = allocate_zeros(bytes, "the intermediates of a tile");
  bytes_ = bytes;
}

std::byte* Workspace::for_tile(int worker) const {
  if (poisons) std::memset(blocks_[worker].get(), 0xFF, bytes_);
  return blocks_[worker].get();
}

WithLoop::WithLoop(Environment& environment, const CompiledNest& code, const LoopSchedule& schedule,
                   Workspace& workspace)
    : nest_(code.nest),
      functions_(code.functions),
      schedule_(schedule),
      workspace_(workspace),
      arguments_(nest_.words) {
  bind_scalars(environment);
  bind_strides(environment);
  bind_lists();
  allocate_stored_stages(environment.module());
  for (const KernelSchedule& kernel : schedule.kernels) bind_buffers(nest_, kernel, arguments_);
  workspace.reserve(schedule.worker_bytes);
  // The unused counts at the end keep the counts of two workers off the same cache line.
  if (environment.observer)
    clocks_.assign(workspace.workers(),
                   {.ns = std::vector<int64_t>(nest_.kernels.size() + kCacheLine / 8)});
}

void WithLoop::bind_scalars(Environment& environment) {
  std::ranges::transform(nest_.uniforms, arguments_.begin(),
                         [&](Expr e) { return evaluate(environment, e).bits; });
  arguments_[nest_.step_word] = schedule_.prefetch_distance;
  for (size_t d = 0; d < schedule_.domain.set.size(); ++d) {
    const Range& range = schedule_.domain.set[d];
    std::ranges::copy(std::array{range.lb, range.step, range.width},
                      &arguments_[nest_.set_word + 3 * d]);
  }
}

/// The code has the strides of every field but those that are resized.
void WithLoop::bind_strides(Environment& environment) {
  for (const Buffer& buffer : nest_.buffers) {
    if (buffer.kind != Buffer::Kind::Input && buffer.kind != Buffer::Kind::Output) continue;
    if (!buffer.layout.strides.empty()) continue;
    std::ranges::transform(environment.field(buffer.field).dimensions,
                           arguments_.begin() + buffer.word + 2, &Dimension::stride);
  }
}

void WithLoop::bind_lists() {
  const auto bind_list = [&](int buffer, const std::vector<int32_t>& list, int64_t first) {
    arguments_[nest_.buffers[buffer].word] =
        address_of(list.data()) - first * int64_t{sizeof(int32_t)};
  };
  if (nest_.root().list != kNone) bind_list(nest_.root().list, schedule_.domain.split->rest, 0);
  const Shared<ElementLists>& lists = schedule_.lists ? schedule_.lists : schedule_.neighbors;
  if (!lists) return;
  const auto& [starts, indices] = *lists;
  for (const Kernel& kernel : nest_.kernels) {
    if (indices.contains(kernel.list)) bind_list(kernel.list, indices.at(kernel.list), 0);
    for (const Kernel::Gather& gather : kernel.gathers)
      bind_list(gather.buffer, indices.at(gather.buffer), starts[kernel.home].front());
  }
}

void WithLoop::allocate_stored_stages(const Module& module) {
  for (const Buffer& buffer : nest_.buffers) {
    if (buffer.producer == kNone || !schedule_.is_stored(buffer.producer)) continue;
    const Box bounds = schedule_.kernels[buffer.producer].stored_bounds();
    std::vector<Dimension> dimensions;
    std::vector<int> order;
    for (int d = 0; d < bounds.rank; ++d) {
      dimensions.push_back({{}, bounds.start[d], bounds.stop[d]});
      order.push_back(d);
    }
    const Field& memory = stores_.emplace_back(
        Field::allocate(module.fields[buffer.field].dtype, std::move(dimensions), order));
    arguments_[buffer.word] = memory.origin();
    // A stored stage is no ring, so its mask keeps all bits of an index.
    arguments_[buffer.word + 1] = -1;
    std::ranges::transform(memory.dimensions, arguments_.begin() + buffer.word + 2,
                           &Dimension::stride);
  }
}

void WithLoop::run(Scheduler& scheduler, Totals* totals) const {
  for (size_t k = 0; !stores_.empty() && k < nest_.kernels.size(); ++k) {
    if (!schedule_.is_stored(k)) continue;
    scheduler.run(schedule_.kernels[k].stored_work(), [this, k](const Box& tile, int worker) {
      if (!clocks_.empty()) clocks_[worker].start();
      run_kernel(k, arguments_.data(), tile);
      if (!clocks_.empty()) clocks_[worker].charge(k);
    });
  }
  scheduler.run(schedule_.work, [this, totals](const Box& tile, int worker) {
    run_tile(tile, arguments_, worker, totals);
    if (schedule_.streams) finish_streaming_stores();
  });
}

void WithLoop::run_on_worker(Run rows, int worker, Totals* totals,
                             std::optional<int64_t> prefetch_distance) const {
  Work part = schedule_.work;
  const Run indices = schedule_.indices_in(rows);
  part.bounds.start[0] = indices.start;
  part.bounds.stop[0] = indices.stop;
  const Tiling tiles(part);
  for (int64_t n = 0; n < tiles.count(); ++n)
    run_tile(tiles.tile(n), arguments_, worker, totals, prefetch_distance);
  if (schedule_.streams) finish_streaming_stores();
}

WithLoop::Frozen WithLoop::freeze(const std::map<FieldId, int64_t>& displacements) const {
  Frozen frozen{this, schedule_.work, arguments_};
  // A time block cuts its own patches to fit the cache. Only stages need their rows cut too.
  if (nest_.kernels.size() == 1 && nest_.rolled != kNone && nest_.root().ends_in_vectors())
    frozen.work.tile[frozen.work.bounds.rank - 1] = kLongestLoop;
  for (const Buffer& buffer : nest_.buffers) {
    if (buffer.kind == Buffer::Kind::Input && displacements.contains(buffer.field))
      frozen.arguments[buffer.word] += displacements.at(buffer.field);
    // This word turns the streaming stores off.
    if (buffer.streams) frozen.arguments[buffer.word + 1] = -1;
  }
  return frozen;
}

void WithLoop::Frozen::run(const Box& part, int worker) const {
  if (part.empty()) return;
  const Tiling tiles({part, work.tile, work.uncut});
  for (int64_t n = 0; n < tiles.count(); ++n)
    loop->run_tile(tiles.tile(n), arguments, worker, nullptr);
}

Box WithLoop::box_of(size_t k, const Box& tile) const {
  const Kernel& kernel = nest_.kernels[k];
  const std::vector<KernelSchedule::Follow>& follows = schedule_.kernels[k].follows;
  const Shared<ElementLists>& lists = schedule_.lists;
  Box box = schedule_.kernels[k].box;
  for (size_t d = 0; d < follows.size(); ++d) {
    const auto& [along, halo] = follows[d];
    if (along == kNone) continue;
    const bool chunked = lists && kernel.loops[d] == kernel.location;
    box.start[d] =
        chunked ? lists->starts[kernel.home][tile.start[along]] : tile.start[along] + halo.least;
    box.stop[d] =
        chunked ? lists->starts[kernel.home][tile.stop[along]] : tile.stop[along] + halo.most;
  }
  return box;
}

void WithLoop::run_tile(const Box& tile, std::span<const int64_t> arguments, int worker,
                        Totals* totals, std::optional<int64_t> prefetch_distance) const {
  const Worker own{workspace_.for_tile(worker), totals,
                   clocks_.empty() ? nullptr : &clocks_[worker], worker};
  if (own.clock) own.clock->start();
  std::memcpy(own.memory, arguments.data(), arguments.size_bytes());
  if (prefetch_distance)
    reinterpret_cast<int64_t*>(own.memory)[nest_.step_word] = *prefetch_distance;
  is_on_lattice() ? run_spans(tile, own) : run_rows(tile, own);
}

Run WithLoop::columns_with_points(Run rows, const Box& tile) const {
  const int d = dimension_of(schedule_.domain.column);
  Run hull = {tile.stop[d], tile.start[d]};
  for (int64_t row = rows.start; row < rows.stop; ++row) {
    for (const auto& [start, stop] : schedule_.domain.split->lattice.of(row)) {
      const Run inside = common_part({start, stop}, {tile.start[d], tile.stop[d]});
      if (inside.size() > 0)
        hull = {std::min(hull.start, inside.start), std::max(hull.stop, inside.stop)};
    }
  }
  return hull;
}

void WithLoop::run_spans(const Box& tile, const Worker& worker) const {
  // Stages are computed only around each run of rows that have points in this tile.
  const int rows = dimension_of(schedule_.domain.row);
  const int columns = dimension_of(schedule_.domain.column);
  for (int64_t row = tile.start[rows]; row < tile.stop[rows]; ++row) {
    Box part = tile;
    part.start[rows] = row;
    while (row < tile.stop[rows] && columns_with_points({row, row + 1}, tile).size() > 0) ++row;
    part.stop[rows] = row;
    const Run hull = columns_with_points({part.start[rows], row}, tile);
    part.start[columns] = hull.start;
    part.stop[columns] = hull.stop;
    if (!part.empty()) run_rows(part, worker);
  }
}

int64_t WithLoop::rolled_halo() const {
  const int rolled = dimension_of(schedule_.rolled);
  int64_t widest = 0;
  for (const KernelSchedule& kernel : schedule_.kernels) {
    for (const auto& [along, halo] : kernel.follows)
      widest = std::max(widest, along == rolled ? halo.size() : 0);
  }
  return widest;
}

Box WithLoop::part_for_stages(Box step, const Box& tile, int64_t halo) const {
  if (!is_on_lattice() || schedule_.rolled != schedule_.domain.row) return step;
  const int rows = dimension_of(schedule_.rolled);
  const Run served =
      common_part({step.start[rows], step.stop[rows] + halo}, {tile.start[rows], tile.stop[rows]});
  const Run hull = columns_with_points(served, tile);
  const int columns = dimension_of(schedule_.domain.column);
  step.start[columns] = hull.start;
  step.stop[columns] = hull.stop;
  return step;
}

void WithLoop::run_rows(const Box& tile, const Worker& worker) const {
  std::byte* memory = worker.memory;
  const std::span<const KernelSchedule> kernels = schedule_.kernels;
  for (size_t k = 0; k < kernels.size(); ++k) {
    if (!kernels[k].buffers.empty()) place_buffers(nest_, kernels[k], box_of(k, tile), memory);
  }

  const int rolled = dimension_of(schedule_.rolled);
  const int64_t rows = schedule_.tile.rows_per_step;
  const int64_t halo = rolled == kNone ? 0 : rolled_halo();
  Box step = tile;
  // Some steps before the tile fill the rings with the stages' halos.
  if (rolled != kNone) step.stop[rolled] = tile.start[rolled] - round_up(halo, rows);
  for (bool first = true; first || (rolled != kNone && step.stop[rolled] < tile.stop[rolled]);
       first = false) {
    if (rolled != kNone) {
      step.start[rolled] = step.stop[rolled];
      step.stop[rolled] = std::min(step.start[rolled] + rows, tile.stop[rolled]);
    }
    if (workspace_.between_rows) workspace_.between_rows();
    run_step(kernels.size() > 1 ? part_for_stages(step, tile, halo) : step, tile, first, worker);
  }
}

Box WithLoop::new_part(size_t k, const Box& step, const Box& tile) const {
  Box box = box_of(k, step);
  if (const int d = loop_index(nest_.kernels[k], schedule_.rolled); d != kNone) {
    // The steps before have computed the stage's rows up to the far side of its halo.
    const auto& [along, halo] = schedule_.kernels[k].follows[d];
    box.start[d] = std::max(box.start[d] + halo.size(), tile.start[along] + halo.least);
  }
  // The kernel leaves out what lies beyond its limits, so that need not be transposed either.
  for (const auto& [axis, limit] : nest_.kernels[k].limits) {
    const int d = loop_index(nest_.kernels[k], axis);
    if (d == kNone) continue;
    box.start[d] = std::max(box.start[d], limit.least);
    box.stop[d] = std::min(box.stop[d], limit.most + 1);
  }
  return box;
}

void WithLoop::run_step(const Box& step, const Box& tile, bool first, const Worker& worker) const {
  for (size_t k = 0; k < nest_.kernels.size(); ++k) {
    const Kernel& kernel = nest_.kernels[k];
    if (!kernel.joined.empty()) {
      run_with_joined(k, step, tile, worker);
    } else if (k + 1 == nest_.kernels.size()) {
      run_last(new_part(k, step, tile), worker);
    } else if (schedule_.kernels[k].kind == KernelSchedule::Kind::Buffered &&
               kernel.joins == kNone && (first || loop_index(kernel, schedule_.rolled) != kNone)) {
      run_stage(k, new_part(k, step, tile), worker);
    }
  }
}

void WithLoop::run_with_joined(size_t host, const Box& step, const Box& tile,
                               const Worker& worker) const {
  const int d = dimension_of(schedule_.domain.column);
  const auto front_of = [&](size_t k) { return schedule_.kernels[k].follows[d].halo.most; };
  const Box row = new_part(host, step, tile);
  // Up to this column of the host, the joined stages are complete.
  int64_t done = -kUnbounded;
  const auto catch_up = [&](int64_t column) {
    for (size_t k = 0; k < host; ++k) {
      if (std::cmp_not_equal(nest_.kernels[k].joins, host)) continue;
      Box box = new_part(k, step, tile);
      const int64_t lead = front_of(k) - front_of(host);
      box.start[d] = std::max(box.start[d], done + lead);
      box.stop[d] = std::min(box.stop[d], column + lead);
      run_stage(k, box, worker);
    }
  };
  const auto run_host = [&](Run columns) {
    Box part = row;
    part.start[d] = std::max(row.start[d], columns.start);
    part.stop[d] = std::min(row.stop[d], columns.stop);
    if (part.empty()) return;
    catch_up(part.start[d]);
    done = part.stop[d];
    host + 1 < nest_.kernels.size() ? run_stage(host, part, worker) : run_outputs(part, worker);
  };
  if (host + 1 < nest_.kernels.size()) {
    run_host({row.start[d], row.stop[d]});
  } else if (!row.empty()) {
    for (const auto& [start, stop] : schedule_.domain.split->lattice.of(row.start[0]))
      run_host({start, stop});
  }
  if (done < row.stop[d]) catch_up(row.stop[d]);
}

void WithLoop::run_stage(size_t k, const Box& box, const Worker& worker) const {
  if (box.empty()) return;
  auto* arguments = reinterpret_cast<int64_t*>(worker.memory);
  const KernelSchedule& kernel = schedule_.kernels[k];
  if (kernel.summed) {
    sum_columns(nest_, k, kernel, box, arguments);
  } else {
    run_kernel(k, arguments, box);
  }
  transpose_buffers(nest_, kernel, box, worker.memory);
  if (worker.clock) worker.clock->charge(k);
}

void WithLoop::run_kernel(size_t k, const int64_t* arguments, const Box& box) const {
  const Kernel& kernel = nest_.kernels[k];
  const KernelCheckpoint checkpoint(workspace_.between_rows);
  const auto call = [&](const Box& part) {
    call_kernel(functions_[k], arguments, part);
    checkpoint.rethrow();
  };
  const auto run_pass = [&](const Box& pass) {
    kernel.cuts.empty() ? call(pass) : for_each_block(kernel, pass, call);
  };
  kernel.levels_per_pass == 0 ? run_pass(box) : for_each_pass(kernel, box, run_pass);
}

template <typename Visit>
void WithLoop::for_each_block(const Kernel& kernel, const Box& box, const Visit& visit) const {
  const int d = loop_index(kernel, is_on_lattice() ? schedule_.domain.column : kernel.location);
  const int rows = is_on_lattice() ? loop_index(kernel, schedule_.domain.row) : kNone;
  const Run all = rows == kNone ? Run{0, 1} : Run{box.start[rows], box.stop[rows]};
  Box part = box;
  for (int64_t row = all.start; row < all.stop; ++row) {
    if (rows != kNone) part.stop[rows] = (part.start[rows] = row) + 1;
    for (part.start[d] = box.start[d]; part.start[d] < box.stop[d]; part.start[d] = part.stop[d]) {
      part.stop[d] = box.stop[d];
      for (const auto& [size, first, per_row] : kernel.cuts) {
        const int64_t element = first + row * per_row + part.start[d];
        part.stop[d] = std::min(part.stop[d], part.start[d] + size - element % size);
      }
      visit(part);
    }
  }
}

void WithLoop::run_outputs(Box& box, const Worker& worker) const {
  const size_t last = functions_.size() - 1;
  nest_.has_terms() ? fold_pieces(box, 0, worker)
                    : run_kernel(last, reinterpret_cast<int64_t*>(worker.memory), box);
  if (worker.clock) worker.clock->charge(last);
}

void WithLoop::run_last(Box box, const Worker& worker) const {
  if (box.empty()) return;
  if (!is_on_lattice()) {
    run_outputs(box, worker);
    return;
  }
  const int rows = dimension_of(schedule_.domain.row);
  const int columns = dimension_of(schedule_.domain.column);
  const RowSpans& lattice = schedule_.domain.split->lattice;
  Box part = box;
  for (; part.start[rows] < box.stop[rows]; part.start[rows] = part.stop[rows]) {
    const std::span<const RowSpans::Span> spans = lattice.of(part.start[rows]);
    part.stop[rows] = part.start[rows] + 1;
    while (part.stop[rows] < box.stop[rows] &&
           std::ranges::equal(spans, lattice.of(part.stop[rows])))
      ++part.stop[rows];
    for (const auto& [start, stop] : spans) {
      part.start[columns] = std::max<int64_t>(start, box.start[columns]);
      part.stop[columns] = std::min<int64_t>(stop, box.stop[columns]);
      if (part.extent(columns) > 0) run_outputs(part, worker);
    }
  }
}

void WithLoop::run_piece(const Box& piece, const Worker& worker) const {
  auto* arguments = reinterpret_cast<int64_t*>(worker.memory);
  place_buffers(nest_, schedule_.kernels.back(), piece, worker.memory);
  const bool computes = schedule_.kernels.back().copied.empty();
  // In blocks, a piece takes several calls of the kernel.
  ExactSum* sum = worker.totals && computes && nest_.sum_word != kNone && nest_.block == 0
                      ? worker.totals->exact_sum(worker.number)
                      : nullptr;
  if (sum) offer_rounders(nest_, arguments, *sum);
  if (computes) run_kernel(functions_.size() - 1, arguments, piece);
  if (worker.totals && !(sum && take_limbs(nest_, piece, arguments, *sum)))
    add_terms(nest_, schedule_, piece, arguments, *worker.totals, worker.number);
}

void WithLoop::fold_pieces(Box& box, int d, const Worker& worker) const {
  if (d == box.rank) {
    run_piece(box, worker);
    return;
  }
  const Run all{box.start[d], box.stop[d]};
  const Range& range = schedule_.domain.set[d];
  for (int64_t i = all.start; i < all.stop; i = box.stop[d]) {
    box.start[d] = range.dense() ? i : range.first_from(i);
    box.stop[d] = std::min(box.start[d] + schedule_.tile.piece[d], all.stop);
    if (box.start[d] < box.stop[d]) fold_pieces(box, d + 1, worker);
  }
  box.start[d] = all.start;
  box.stop[d] = all.stop;
}

}  // namespace fencil
