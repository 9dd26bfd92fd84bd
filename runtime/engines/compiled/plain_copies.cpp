#include "runtime/engines/compiled/plain_copies.hpp"

#include <algorithm>

namespace fencil {
namespace {

/// Whether `value` is a load with no guard, whose indices are the counters of its own axes.
bool reads_own_position(const Module& module, Expr value) {
  if (value->op != Op::Load || !(*value)[0]->is(1)) return false;
  const auto is_counter = [](Expr index, AxisId axis) {
    return index->op == Op::Index && index->ref == axis;
  };
  return std::ranges::equal(std::span(value->operands).subspan(1), module.fields[value->ref].axes,
                            is_counter);
}

}  // namespace

std::optional<CopiedInput> copied_by(const Module& module, const Nest& nest, const Kernel& kernel,
                                     Expr value) {
  if (!reads_own_position(module, value) || value->dtype == DType::Bool) return std::nullopt;
  const auto buffer = std::ranges::find(nest.buffers, value->ref, &Buffer::field);
  const Layout& layout = buffer->layout;
  const std::vector<AxisId>& axes = module.fields[value->ref].axes;
  if (buffer->kind != Buffer::Kind::Input || !layout.contiguous || layout.strides.empty() ||
      !layout.periods.empty() || AxisSet::of(axes) != AxisSet::of(kernel.loops))
    return std::nullopt;
  CopiedInput input{static_cast<int>(buffer - nest.buffers.begin())};
  for (size_t d = 0; d < axes.size(); ++d)
    input.strides[loop_index(kernel, axes[d])] = layout.strides[d];
  return input;
}

void find_plain_copies(const Module& module, const Nest& nest, LoopSchedule& loop) {
  const Kernel& kernel = nest.root();
  // The kernels of a rolling tile prefetch each other's rows.
  if (nest.rolled != kNone || !nest.is_fold() || !kernel.ends_in_vectors()) return;
  std::vector<CopiedInput> inputs;
  for (const Kernel::Store& store : kernel.stores) {
    const std::optional<CopiedInput> input = copied_by(module, nest, kernel, store.value);
    if (!input || nest.buffers[input->buffer].layout.order.back() != kernel.loops.back()) return;
    inputs.push_back(*input);
  }
  loop.kernels.back().copied = std::move(inputs);
}

std::array<int64_t, 2 + kMaxRank> words_in_place(const Nest& nest, const CopiedInput& input,
                                                 const int64_t* arguments) {
  std::array<int64_t, 2 + kMaxRank> words = {arguments[nest.buffers[input.buffer].word], -1};
  std::ranges::copy(input.strides, words.begin() + 2);
  return words;
}

}  // namespace fencil
