#include "jit/emit/loads.hpp"

#include <algorithm>

#include "jit/emit/skipped_block.hpp"
#include "jit/emit/stand_ins.hpp"
#include "jit/plan/column_prefetches.hpp"
#include "jit/plan/windows.hpp"

namespace fencil {
namespace {

using llvm::Value;

std::span<const Expr> indices_of(Expr load) { return std::span(load->operands).subspan(1); }

/// No CPU gathers elements of fewer than four bytes.
bool can_gather(DType dtype) { return size_of(dtype) >= 4; }

Value* named_gather(Value* data) {
  data->setName(data->getType()->isFPOrFPVectorTy() ? "gather.float" : "gather.integer");
  return data;
}

}  // namespace

Loads::Loads(llvm::IRBuilder<>& builder, Loops& loops, Addresses& addresses, Arithmetic& arithmetic,
             const Nest& nest, const Kernel& kernel, const TargetTraits& traits, EmitValue emit)
    : b_(builder),
      loops_(loops),
      addresses_(addresses),
      arithmetic_(arithmetic),
      kernel_(kernel),
      traits_(traits),
      emit_(std::move(emit)),
      lanes_(loops.lanes()) {
  for (const auto& read : kernel.reads)
    inputs_[nest.buffers[read.first].field] = &nest.buffers[read.first];
  // An output may be prefetched like a load.
  for (const Kernel::Store& store : kernel.stores)
    inputs_.try_emplace(nest.buffers[store.buffer].field, &nest.buffers[store.buffer]);
}

bool Loads::is_whole_row(Expr e) const {
  return e->op == Op::Load && !loops_.is_vector((*e)[0]) &&
         addresses_.is_row(buffer_of(e), indices_of(e));
}

bool Loads::picks_address(Expr e) const {
  if (e->op != Op::Select || !loops_.is_vector(e) || loops_.is_vector((*e)[0])) return false;
  return std::ranges::all_of(std::span(e->operands).last(2),
                             [&](Expr side) { return is_whole_row(side) || picks_address(side); });
}

bool Loads::may_overrun(Expr e) const {
  if (e->op == Op::Select) return may_overrun((*e)[1]) && may_overrun((*e)[2]);
  return buffer_of(e).layout.has_slack;
}

bool Loads::has_slack_for(Expr load, int64_t vectors) const {
  // A loop that delays its stores runs one iteration past its end.
  return buffer_of(load).layout.has_slack &&
         (2 * vectors + 1) * lanes_ * size_of(load->dtype) <= kSlackBytes;
}

bool Loads::may_stray(Expr load) const {
  const Buffer& buffer = buffer_of(load);
  const std::optional<RowIndex> index =
      as_row_index(addresses_.runs_along(buffer, indices_of(load)));
  // A term of the guard that is the same in all lanes says whether the row is there at all.
  const auto fails_whole = [&](Expr term) { return !loops_.is_vector(term); };
  return buffer.is_short || !index || std::abs(index->offset) > lanes_ ||
         std::ranges::any_of(terms_of_guard((*load)[0]), fails_whole);
}

llvm::Constant* Loads::missing_in_memory(DType dtype) const {
  return arithmetic_.constant(Scalar::missing(dtype == DType::Bool ? DType::UInt8 : dtype));
}

Loads::Pick Loads::missing_row(DType dtype) {
  constexpr int64_t kLongestRow = 1024;
  llvm::Constant* missing = missing_in_memory(dtype);
  const auto known = kernel_.counters.find(kernel_.vector_axis);
  if (known == kernel_.counters.end() || known->second.size() < 0 ||
      known->second.size() >= kLongestRow)
    return {{constant_row(b_, missing, lanes_)}, b_.getInt64(0)};
  // The loop starts at a multiple of the lanes, and may run one iteration past its end.
  const int64_t first = known->second.least & -int64_t{lanes_};
  const int64_t count = known->second.most - first + 2 * int64_t{lanes_};
  return {{constant_row(b_, missing, count), 0, -first * size_of(dtype)}};
}

Loads::Pick Loads::pick(Expr e) {
  const bool is_load = e->op == Op::Load;
  const Pick first = is_load ? Pick{addresses_.row(buffer_of(e), indices_of(e))} : pick((*e)[1]);
  if ((*e)[0]->is(1)) return first;
  const Pick second = is_load ? missing_row(e->dtype) : pick((*e)[2]);
  Value* condition = emit_((*e)[0], false);
  Pick chosen{{nullptr, std::max({loops_.level_of((*e)[0]), first.row.level, second.row.level}),
               first.row.offset}};
  loops_.enter(chosen.row.level);
  chosen.row.base = b_.CreateSelect(
      condition, first.row.base,
      b_.CreateGEP(b_.getInt8Ty(), second.row.base,
                   b_.getInt64(static_cast<uint64_t>(second.row.offset) - first.row.offset)));
  const auto advances = [&](const Pick& side) {
    return side.advances ? side.advances : b_.getInt64(-1);
  };
  if (first.advances || second.advances)
    chosen.advances = b_.CreateSelect(condition, advances(first), advances(second));
  return chosen;
}

Value* Loads::load(Expr e) {
  if (e->op == Op::Select || is_whole_row(e)) {
    const Pick picked = pick(e);
    return read(e, addresses_.current(picked.row, e->dtype, picked.advances),
                may_overrun(e) ? nullptr : loops_.active());
  }
  const std::span<const Expr> indices = indices_of(e);
  if (const auto found = addresses_.pattern(buffer_of(e), indices)) return read_pattern(e, *found);
  const bool gathers = can_gather(e->dtype) && traits_.has_fast_gathers;
  if (gathers || !loops_.is_vector(e) || addresses_.is_row(buffer_of(e), indices) ||
      !lane_loads_.can_gather(e))
    return load_masked(e, gathers);
  // The rim of a row runs seldom, and a gather instruction takes far less time to compile.
  const bool may_have_rim = kernel_.ends_in_vectors() && kernel_.list == kNone;
  Value* on_rim = may_have_rim && traits_.has_cheap_masks && can_gather(e->dtype)
                      ? load_masked(e, true)
                      : nullptr;
  Value* data = named_gather(lane_loads_.gather(e));
  if (on_rim) rim_.replace(data, on_rim);
  return e->dtype == DType::Bool ? b_.CreateIsNotNull(data) : data;
}

Value* Loads::load_masked(Expr e, bool gathers) {
  const std::span<const Expr> indices = indices_of(e);
  Expr guard = (*e)[0];
  Value* from = addresses_.of(buffer_of(e), indices);
  Value* mask = emit_(guard, loops_.is_vector(e));
  loops_.enter(loops_.level_of(e));
  if (!loops_.is_vector(e)) return read(e, from, guard->is(1) ? nullptr : mask);
  mask = guard->is(1) ? loops_.active() : b_.CreateAnd(loops_.active(), mask);
  if (std::ranges::none_of(indices, [&](Expr index) { return loops_.is_vector(index); }))
    from = b_.CreateVectorSplat(lanes_, from);
  if (!from->getType()->isVectorTy() && may_stray(e)) from = aim_load(b_, from, mask);
  return read(e, from, mask, gathers);
}

Value* Loads::read(Expr e, Value* from, Value* mask, bool gathers) {
  loops_.enter(loops_.level_of(e));
  llvm::Type* type = memory_type(e->dtype);
  llvm::Constant* missing = missing_in_memory(e->dtype);
  const llvm::Align alignment(size_of(e->dtype));
  Value* data = nullptr;
  if (loops_.is_vector(e)) type = llvm::FixedVectorType::get(type, lanes_);
  if (loops_.is_vector(e) && mask) {
    // Lanes that are merely inactive may hold anything, and zero is free.
    Value* otherwise = mask == loops_.active() ? llvm::Constant::getNullValue(type)
                                               : b_.CreateVectorSplat(lanes_, missing);
    if (!from->getType()->isVectorTy()) {
      data = b_.CreateMaskedLoad(type, from, alignment, mask, otherwise);
    } else {
      data = gathers ? b_.CreateMaskedGather(type, from, alignment, mask, otherwise)
                     : read_lanes(from, mask, missing);
    }
  } else {
    // A scalar load has no mask.
    if (mask) from = b_.CreateSelect(mask, from, constant_row(b_, missing, lanes_));
    data = b_.CreateAlignedLoad(type, from, alignment);
  }
  return e->dtype == DType::Bool ? b_.CreateIsNotNull(data) : data;
}

Value* Loads::read_lanes(Value* from, Value* mask, llvm::Constant* missing) {
  from = b_.CreateSelect(mask, from, b_.CreateVectorSplat(lanes_, constant_row(b_, missing, 1)));
  Value* data = llvm::PoisonValue::get(llvm::FixedVectorType::get(missing->getType(), lanes_));
  for (unsigned lane = 0; lane < lanes_; ++lane) {
    Value* address = b_.CreateExtractElement(from, lane);
    data = b_.CreateInsertElement(data, b_.CreateLoad(missing->getType(), address), lane);
  }
  return named_gather(data);
}

Stretch Loads::stretch_of(Expr load, int64_t before) {
  const Buffer& buffer = buffer_of(load);
  const Addresses::Along along = addresses_.along(buffer, indices_of(load), before);
  const Addresses::Place row = addresses_.start_of_row(buffer, indices_of(load));
  return {.element = memory_type(load->dtype),
          .row = row.base,
          .displacement = row.offset + along.first * size_of(load->dtype),
          .cycle = along.count ? addresses_.cycle_of(along.count) : Cycle(b_, along.period),
          .is_guarded = !(*load)[0]->is(1),
          .is_whole = buffer.layout.is_whole,
          .has_slack = buffer.layout.has_slack};
}

Value* Loads::read_pattern(Expr e, const LanePattern& pattern) {
  Expr guard = (*e)[0];
  Stretch stretch = stretch_of(e);
  stretch.base = pattern.base;
  stretch.level = loops_.level_of(addresses_.runs_along(buffer_of(e), indices_of(e)));
  Value* inside = emit_(guard, true);
  loops_.enter(loops_.level_of(e));
  const bool is_safe = guard->is(1) && !stretch.cycle && has_slack_for(e, pattern.vectors());
  Value* mask = is_safe ? nullptr : b_.CreateAnd(loops_.active(), inside);
  Value* data = load_lane_pattern(b_, pattern, mask, [&](int64_t offset, Value* needed) {
    stretch.offset = offset;
    return rim_.load(stretch, needed);
  });
  if (e->dtype == DType::Bool) data = b_.CreateIsNotNull(data);
  if (guard->is(1)) return data;
  return b_.CreateSelect(
      inside, data, b_.CreateVectorSplat(lanes_, arithmetic_.constant(Scalar::missing(e->dtype))));
}

bool Loads::fits_window(Expr load, int64_t stride) const {
  const Buffer& buffer = buffer_of(load);
  if (!(*load)[0]->is(1) || !addresses_.runs_along(buffer, indices_of(load)) ||
      !as_row_index(addresses_.along(buffer, indices_of(load)).index))
    return false;
  // The loads of a strided window have no masks, so they need slack.
  return stride == 1 || (buffer.kind == Buffer::Kind::Input && has_slack_for(load, stride));
}

Value* Loads::load_part(Expr load, WindowPart part) {
  const Buffer& buffer = buffer_of(load);
  const RowIndex index =
      as_row_index(addresses_.along(buffer, indices_of(load)).index).value_or(RowIndex());
  Stretch stretch = stretch_of(load, part.width);
  const bool overruns = !part.on_entry && may_overrun(load);
  Value* mask = index.stride == 1 && (stretch.cycle || !overruns)
                    ? loops_.reaching(part.width, part.on_entry)
                    : nullptr;
  // Even with no lane on, a load waits for its lines. Before a neighbor's column, they are not in
  // the cache.
  stretch.is_guarded |= part.on_entry && mask && !stretch.cycle && walks_columns(kernel_) &&
                        buffer.kind == Buffer::Kind::Input &&
                        std::ranges::count(topological_order(load->operands), Op::Load, &Node::op);
  stretch.base = part.on_entry ? loops_.entry_counter() : loops_.counter(kernel_.vector_axis);
  stretch.offset = index.offset + part.shift;
  stretch.level = part.on_entry ? 0 : loops_.innermost();
  if (index.stride > 1) {
    Value*& scaled = scaled_[{stretch.base, index.stride}];
    loops_.enter(stretch.level);
    if (!scaled) scaled = b_.CreateMul(stretch.base, b_.getInt64(index.stride));
    stretch.base = scaled;
  }
  loops_.enter(loops_.innermost() - part.on_entry);
  return rim_.load(stretch, mask);
}

void Loads::prefetch(const Kernel::Prefetch& prefetch, DType dtype) {
  const bool per_lane =
      std::ranges::count(prefetch.indices, kernel_.vector_axis, &Kernel::Prefetch::Index::loop) > 0;
  fetch(addresses_.of(prefetch),
        per_lane ? (1 + prefetch.colors.size()) * lanes_ * size_of(dtype) : 1);
}

void Loads::prefetch_ahead() {
  constexpr int kWorthABranch = 4;
  const unsigned per_line = traits_.line_bytes / sizeof(double);
  const auto is_row = [this](Expr load) { return loops_.is_vector(load); };
  std::optional<SkippedBlock> block;
  if (walks_columns(kernel_) && lanes_ < per_line &&
      std::ranges::count_if(kernel_.ahead, is_row) >= kWorthABranch) {
    // Only the first vector of a column, and those that reach into a new line, prefetch.
    loops_.enter(loops_.innermost());
    Value* counter = loops_.counter(kernel_.vector_axis);
    Value* last = b_.CreateAdd(counter, b_.getInt64(lanes_ - 1));
    Value* is_new = b_.CreateOr(b_.CreateIsNull(b_.CreateAnd(last, per_line - lanes_)),
                                b_.CreateICmpSLE(counter, loops_.first_lane()));
    block.emplace(b_, loops_, loops_.innermost(), is_new, true, nullptr);
  }
  for (Expr load : kernel_.ahead) prefetch(load);
  if (block) block->close({});
}

void Loads::prefetch(Expr load) {
  if (is_whole_row(load)) {
    const Pick picked = pick(load);
    fetch(addresses_.current(picked.row, load->dtype, picked.advances),
          lanes_ * size_of(load->dtype));
    return;
  }
  if (loops_.is_vector(load)) {
    if (kernel_.lines_per_lane == 0 || buffer_of(load).layout.blocks) return;
    for (Value* address : addresses_.of_each_lane(buffer_of(load), indices_of(load)))
      fetch(address, 1);
    return;
  }
  Value* is_present = emit_((*load)[0], false);
  Value* address = addresses_.of(buffer_of(load), indices_of(load));
  loops_.enter(loops_.level_of(load));
  fetch((*load)[0]->is(1) ? address : aim_load(b_, address, is_present), 1);
}

void Loads::fetch(Value* address, unsigned bytes) {
  for (unsigned byte = 0; byte < bytes; byte += traits_.line_bytes) {
    // The three constants ask for a read, into the first-level cache, of data.
    b_.CreateIntrinsic(llvm::Intrinsic::prefetch, {b_.getPtrTy()},
                       {b_.CreateConstGEP1_64(b_.getInt8Ty(), address, byte), b_.getInt32(0),
                        b_.getInt32(3), b_.getInt32(1)});
  }
}

}  // namespace fencil
