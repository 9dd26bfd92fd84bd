#include "runtime/exec/with_loop.hpp"

#include <algorithm>

#include <cstring>

#include "runtime/exec/stored_stages.hpp"
#include "runtime/interpreter/evaluator.hpp"
#include "runtime/memory.hpp"
#include "scheduler/tiling.hpp"

namespace fencil {
namespace {

constexpr int64_t kRowsAheadWithStep = 8;
constexpr int64_t kPointsPerStoredTile = 16384;

int position_of(const std::vector<AxisId>& axes, AxisId axis) {
  const auto found = std::ranges::find(axes, axis);
  return found == axes.end() ? kNone : static_cast<int>(found - axes.begin());
}

int64_t address_of(const void* pointer) { return reinterpret_cast<intptr_t>(pointer); }

/// UBSan looks for a function's type in the bytes before it, where a kernel may have no page.
[[clang::no_sanitize("function")]] void call_kernel(KernelFunction kernel, const int64_t* arguments,
                                                    const Box& box) {
  kernel(arguments, box.start.data(), box.stop.data());
}

/// Unlike other stores, they may otherwise reach memory after the tile has been reported done.
void finish_streaming_stores() {
#if defined(__x86_64__)
  __builtin_ia32_sfence();
#endif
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

WithLoop::WithLoop(Environment& environment, const CompiledNest& code, LoopDomain domain,
                   Workspace& workspace, int64_t cache_bytes)
    : nest_(code.nest),
      functions_(code.functions),
      domain_(std::move(domain)),
      workspace_(workspace) {
  find_boxes(environment);
  // A loop that overlaps messages needs pauses for them: between its rows, or else between tiles.
  const int workers = std::max(workspace.workers(), domain_.polls && nest_.rolled == kNone ? 2 : 1);
  shape_ = choose_tile_shape(environment.module(), nest_, boxes_, workers, cache_bytes);
  work_ = {boxes_.back(), shape_.extents};
  for (const AxisId axis : nest_.uncut& AxisSet::of(nest_.root().loops))
    work_.uncut |= 1U << dimension_of(axis);
  if (std::ranges::any_of(nest_.kernels,
                          [](const Kernel& kernel) { return !kernel.gathers.empty(); }))
    list_chunks(environment);
  bind(environment);
  store_stages(environment.module());
  std::vector<std::vector<int64_t>> capacities(boxes_.size());
  for (size_t k = 0; k < boxes_.size(); ++k) capacities[k] = capacity_of(k);
  buffers_ = StageBuffers(environment.module(), nest_, capacities, arguments_);
  workspace.reserve(buffers_.bytes());
  streams_ = std::ranges::any_of(nest_.buffers, &Buffer::streams);
  // The spare counts keep the workers' own on different cache lines.
  if (environment.observer)
    clocks_.assign(workspace.workers(),
                   {.ns = std::vector<int64_t>(boxes_.size() + kCacheLine / 8)});
}

int WithLoop::dimension_of(AxisId axis) const { return position_of(nest_.root().loops, axis); }

void WithLoop::find_boxes(Environment& environment) {
  const size_t kernels = nest_.kernels.size();
  std::vector<std::optional<Box>> needed(kernels);
  needed.back() = domain_.box;
  boxes_.assign(kernels, Box{1});
  follows_.resize(kernels);
  for (size_t k = kernels; k-- > 0;) {
    const Kernel& kernel = nest_.kernels[k];
    if (!needed[k]) continue;
    Box& box = boxes_[k] = *needed[k];
    if (kernel.is_scan()) {
      box.start[box.rank - 1] =
          std::clamp(evaluate(environment, kernel.lb).bits, -Range::kLimit, Range::kLimit);
      box.stop[box.rank - 1] =
          std::clamp(evaluate(environment, kernel.ub).bits, -Range::kLimit, Range::kLimit);
    }
    if (box.empty()) continue;
    for (int d = 0; d < box.rank; ++d) {
      const AxisId axis =
          kernel.loops[d] == kernel.location ? nest_.root().location : kernel.loops[d];
      const int along = nest_.uncut.has(axis) ? kNone : dimension_of(axis);
      const bool has_halo = along != kNone && kernel.loops[d] != kernel.location;
      follows_[k].push_back({along, has_halo ? Halo{box.start[d] - boxes_.back().start[along],
                                                    box.stop[d] - boxes_.back().stop[along]}
                                             : Halo{}});
    }
    for (const auto& [buffer, halos] : kernel.reads) {
      const int producer = nest_.buffers[buffer].producer;
      if (producer == kNone) continue;
      const Kernel& stage = nest_.kernels[producer];
      Box read{static_cast<int>(stage.loops.size())};
      for (int d = 0; d < read.rank; ++d) {
        // Lists give the range along a location, and a scan has its own.
        const bool follows =
            stage.loops[d] != stage.location && !(stage.is_scan() && d + 1 == read.rank);
        const int own = position_of(kernel.loops, stage.loops[d]);
        read.start[d] = follows ? box.start[own] + halos.at(stage.loops[d]).least : 0;
        read.stop[d] = follows ? box.stop[own] + halos.at(stage.loops[d]).most : 1;
      }
      needed[producer] = needed[producer] ? hull(*needed[producer], read) : read;
    }
  }
}

void WithLoop::list_chunks(Environment& environment) {
  const int d = dimension_of(nest_.root().location);
  const std::span<const int32_t> elements =
      nest_.root().list == kNone ? std::span<const int32_t>() : domain_.split->rest;
  lists_ = list_elements(environment, nest_, {work_.bounds.start[d], work_.bounds.stop[d]},
                         elements, shape_.extents[d]);
  work_.bounds.start[d] = 0;
  work_.bounds.stop[d] = std::ssize(lists_->starts.back()) - 1;
  work_.tile[d] = 1;
}

void WithLoop::bind_fields(const std::function<int64_t(const Buffer&)>& origin_of) {
  for (const Buffer& buffer : nest_.buffers) {
    if (buffer.kind == Buffer::Kind::Input || buffer.kind == Buffer::Kind::Output)
      arguments_[buffer.word] = origin_of(buffer);
  }
}

void WithLoop::bind(Environment& environment) {
  arguments_.resize(nest_.words);
  // With a step, other sets fetch the rows in between, and they run only after several rows of this
  // one.
  const bool skips_rows = nest_.rolled != kNone && !domain_.set[dimension_of(nest_.rolled)].dense();
  arguments_[nest_.step_word] = std::max(shape_.rows_per_step, skips_rows ? kRowsAheadWithStep : 1);
  std::ranges::transform(nest_.uniforms, arguments_.begin(),
                         [&](Expr e) { return evaluate(environment, e).bits; });
  for (size_t d = 0; d < domain_.set.size(); ++d) {
    const Range& range = domain_.set[d];
    std::ranges::copy(std::array{range.lb, range.step, range.width},
                      &arguments_[nest_.set_word + 3 * d]);
  }
  const auto bind_list = [&](int buffer, const std::vector<int32_t>& list, int64_t first) {
    arguments_[nest_.buffers[buffer].word] =
        address_of(list.data()) - first * int64_t{sizeof(int32_t)};
  };
  if (nest_.root().list != kNone) bind_list(nest_.root().list, domain_.split->rest, 0);
  if (!lists_) return;
  for (const Kernel& kernel : nest_.kernels) {
    if (lists_->indices.contains(kernel.list))
      bind_list(kernel.list, lists_->indices.at(kernel.list), 0);
    for (const Kernel::Gather& gather : kernel.gathers) {
      bind_list(gather.buffer, lists_->indices.at(gather.buffer),
                lists_->starts[kernel.home].front());
    }
  }
}

void WithLoop::store_stages(const Module& module) {
  stored_ = choose_stored_stages(nest_, boxes_, shape_);
  for (const Buffer& buffer : nest_.buffers) {
    if (buffer.producer == kNone || !stored_[buffer.producer]) continue;
    const Box& box = boxes_[buffer.producer];
    std::vector<Dimension> dimensions;
    std::vector<int> order;
    for (int d = 0; d < box.rank; ++d) {
      dimensions.push_back(
          {{},
           d + 1 == box.rank ? box.start[d] & -StageBuffers::kAlignment : box.start[d],
           box.stop[d]});
      order.push_back(d);
    }
    const Field& memory = stores_.emplace_back(
        Field::allocate(module.fields[buffer.field].dtype, std::move(dimensions), order));
    arguments_[buffer.word] = memory.origin();
    arguments_[buffer.word + 1] = -1;
    std::ranges::transform(memory.dimensions, arguments_.begin() + buffer.word + 2,
                           &Dimension::stride);
    follows_[buffer.producer].clear();
  }
}

std::vector<int64_t> WithLoop::capacity_of(size_t k) const {
  const Kernel& kernel = nest_.kernels[k];
  const Box& whole = boxes_[k];
  std::vector<int64_t> capacity;
  for (size_t d = 0; d < follows_[k].size(); ++d) {
    const auto& [along, halo] = follows_[k][d];
    int64_t longest =
        along == kNone ? whole.extent(static_cast<int>(d)) : shape_.extents[along] + halo.size();
    if (lists_ && kernel.loops[d] == kernel.location) {
      const std::vector<int64_t>& starts = lists_->starts[kernel.home];
      longest = 0;
      for (size_t c = 1; c < starts.size(); ++c)
        longest = std::max(longest, starts[c] - starts[c - 1]);
    }
    // The last two loops may be those of a vector, and so start before the box.
    if (d + 2 >= follows_[k].size()) longest += StageBuffers::kAlignment - 1;
    if (kernel.loops[d] != kernel.location)
      longest = std::min(longest, whole.stop[d] - (whole.start[d] & -StageBuffers::kAlignment));
    capacity.push_back(kernel.loops[d] == nest_.rolled ? shape_.rows_per_step + halo.size()
                                                       : longest);
  }
  return capacity;
}

void WithLoop::run(Scheduler& scheduler, std::span<Accumulator> totals) const {
  for (size_t k = 0; k < stored_.size(); ++k) {
    if (!stored_[k]) continue;
    Work work{boxes_[k]};
    work.tile[boxes_[k].rank - 1] = kPointsPerStoredTile;
    if (boxes_[k].rank > 1)
      work.tile[0] = 1 + kPointsPerStoredTile / (boxes_[k].volume() / boxes_[k].extent(0));
    scheduler.run(work, [this, k](const Box& tile, int worker) {
      if (!clocks_.empty()) clocks_[worker].start();
      call_kernel(functions_[k], arguments_.data(), tile);
      if (!clocks_.empty()) clocks_[worker].charge(k);
    });
  }
  scheduler.run(work_,
                [this, &totals](const Box& tile, int worker) { run_tile(tile, worker, totals); });
}

double WithLoop::positions(size_t k, AxisSet axes) const {
  const Kernel& kernel = nest_.kernels[k];
  if (boxes_[k].empty()) return 0;
  const Box& box = domain_.box;
  double product = 1;
  for (int d = 0; d < boxes_[k].rank; ++d) {
    const AxisId axis = kernel.loops[d];
    const int own = dimension_of(axis);
    if (!axes.has(axis) || axis == domain_.row) continue;
    int64_t count = boxes_[k].extent(d);
    if (axis == domain_.column) {
      count = 0;
      const int rows = dimension_of(domain_.row);
      for (int64_t row = box.start[rows]; row < box.stop[rows]; ++row) {
        for (const auto& [start, stop] : domain_.split->lattice.of(row)) count += stop - start;
      }
    } else if (axis == kernel.location && lists_) {
      count = lists_->starts[kernel.home].back() - lists_->starts[kernel.home].front();
    } else if (own != kNone && k + 1 == boxes_.size()) {
      const auto [lb, ub, step, width] = domain_.set[own];
      count = Range{lb, box.stop[own], step, width}.count() -
              Range{lb, box.start[own], step, width}.count();
    } else if (own != kNone || axis == kernel.location) {
      count = nest_.uncut.has(axis)
                  ? count
                  : box.extent(own != kNone ? own : dimension_of(nest_.root().location));
    }
    product *= static_cast<double>(count);
  }
  return product;
}

std::optional<AxisId> WithLoop::row_axis() const {
  const Kernel& root = nest_.root();
  const bool cartesian = root.location == kNone && domain_.row == kNone;
  if (!cartesian || root.loops.size() < 2 || nest_.uncut.has(root.loops[0]) || !stores_.empty())
    return std::nullopt;
  return root.loops[0];
}

void WithLoop::run_on_worker(int64_t start, int64_t stop, int worker,
                             std::span<Accumulator> totals) const {
  Work part = work_;
  part.bounds.start[0] = std::max(start, part.bounds.start[0]);
  part.bounds.stop[0] = std::min(stop, part.bounds.stop[0]);
  const Tiling tiles(part);
  for (int64_t n = 0; n < tiles.count(); ++n) run_tile(tiles.tile(n), worker, totals);
}

Box WithLoop::box_of(size_t k, const Box& tile) const {
  const Kernel& kernel = nest_.kernels[k];
  Box box = boxes_[k];
  for (size_t d = 0; d < follows_[k].size(); ++d) {
    const auto& [along, halo] = follows_[k][d];
    if (along == kNone) continue;
    const bool chunked = lists_ && kernel.loops[d] == kernel.location;
    box.start[d] =
        chunked ? lists_->starts[kernel.home][tile.start[along]] : tile.start[along] + halo.least;
    box.stop[d] =
        chunked ? lists_->starts[kernel.home][tile.stop[along]] : tile.stop[along] + halo.most;
  }
  return box;
}

void WithLoop::run_tile(const Box& tile, int worker, std::span<Accumulator> totals) const {
  const Worker own{workspace_.for_tile(worker), totals.empty() ? nullptr : &totals[worker],
                   clocks_.empty() ? nullptr : &clocks_[worker]};
  if (own.clock) own.clock->start();
  std::memcpy(own.memory, arguments_.data(), arguments_.size() * sizeof(int64_t));
  is_on_lattice() ? run_spans(tile, own) : run_rows(tile, own);
  if (streams_) finish_streaming_stores();
}

void WithLoop::run_spans(const Box& tile, const Worker& worker) const {
  // Stages are computed only around each run of rows that have points in this tile.
  const int rows = dimension_of(domain_.row);
  const int columns = dimension_of(domain_.column);
  for (int64_t row = tile.start[rows]; row < tile.stop[rows]; ++row) {
    Box part = tile;
    part.start[rows] = row;
    std::swap(part.start[columns], part.stop[columns]);
    for (bool any = true; any && row < tile.stop[rows]; row += any) {
      any = false;
      for (const auto& [start, stop] : domain_.split->lattice.of(row)) {
        if (stop <= tile.start[columns] || start >= tile.stop[columns]) continue;
        part.start[columns] = std::min<int64_t>(part.start[columns], start);
        part.stop[columns] = std::max<int64_t>(part.stop[columns], stop);
        any = true;
      }
    }
    part.stop[rows] = row;
    if (!part.empty()) run_rows(intersect(part, tile), worker);
  }
}

void WithLoop::run_rows(const Box& tile, const Worker& worker) const {
  const auto [memory, total, clock] = worker;
  auto* arguments = reinterpret_cast<int64_t*>(memory);
  for (size_t k = 0; k < boxes_.size(); ++k) buffers_.place(k, box_of(k, tile), memory);

  const int rolled = dimension_of(nest_.rolled);
  Box step = tile;
  for (bool first = true; first || (rolled != kNone && step.stop[rolled] < tile.stop[rolled]);
       first = false) {
    if (rolled != kNone) {
      if (!first) step.start[rolled] = step.stop[rolled];
      step.stop[rolled] = std::min(step.start[rolled] + shape_.rows_per_step, tile.stop[rolled]);
    }
    if (workspace_.between_rows) workspace_.between_rows();
    for (size_t k = 0; k + 1 < nest_.kernels.size(); ++k) {
      if (boxes_[k].empty() || stored_[k]) continue;
      Box box = box_of(k, step);
      if (!first) {
        // Its rows up to the halo's far side are still there from the step before.
        const int d = position_of(nest_.kernels[k].loops, nest_.rolled);
        if (d == kNone) continue;
        box.start[d] += follows_[k][d].halo.size();
      }
      run_kernel(k, arguments, box);
      buffers_.transpose(k, box, memory);
      if (clock) clock->charge(k);
    }
    run_last(box_of(nest_.kernels.size() - 1, step), arguments, total);
    if (clock) clock->charge(nest_.kernels.size() - 1);
  }
}

void WithLoop::run_kernel(size_t k, const int64_t* arguments, const Box& box) const {
  const Kernel& kernel = nest_.kernels[k];
  if (nest_.block == 0 || !kernel.has_consecutive_elements()) {
    call_kernel(functions_[k], arguments, box);
    return;
  }
  const int d = position_of(kernel.loops, kernel.location);
  for (Box part = box; part.start[d] < box.stop[d]; part.start[d] = part.stop[d]) {
    part.stop[d] = std::min(round_up(part.start[d] + 1, nest_.block), box.stop[d]);
    call_kernel(functions_[k], arguments, part);
  }
}

void WithLoop::run_last(Box box, const int64_t* arguments, Accumulator* total) const {
  const auto compute = [&](const Box& part) {
    run_kernel(functions_.size() - 1, arguments, part);
    if (total) accumulate(part, arguments, *total);
  };
  if (domain_.row == kNone) {
    compute(box);
    return;
  }
  const int rows = dimension_of(domain_.row);
  const int columns = dimension_of(domain_.column);
  const RowSpans& lattice = domain_.split->lattice;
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
      if (part.extent(columns) > 0) compute(part);
    }
  }
}

void WithLoop::accumulate(const Box& box, const int64_t* arguments, Accumulator& total) const {
  for (const Kernel::Store& store : nest_.root().stores) {
    // The terms are laid out in the order of the loops.
    const int64_t* words = arguments + nest_.buffers[store.buffer].word;
    const auto visit = [&](const auto& self, int d, uint64_t address) -> void {
      const auto terms = [&](int64_t i) {
        return as_pointer(address + (d < box.rank ? static_cast<uint64_t>(i) * words[2 + d] : 0));
      };
      if (d == box.rank) total.add(terms(0), 1);
      if (d == box.rank) return;
      const Range& range = domain_.set[d];
      for (int64_t i = range.first_from(box.start[d]), run = 1; i < box.stop[d];
           i = range.first_from(i + run)) {
        if (d + 1 < box.rank) {
          self(self, d + 1,
               reinterpret_cast<uintptr_t>(
                   terms(nest_.root().loops[d] == nest_.rolled ? i & words[1] : i)));
          continue;
        }
        run = range.dense() ? box.stop[d] - i
                            : std::min(box.stop[d] - i, range.width - (i - range.lb) % range.step);
        total.add(terms(i), run);
      }
    };
    visit(visit, 0, words[0]);
  }
}

}  // namespace fencil
