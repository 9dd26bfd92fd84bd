#include "runtime/engines/compiled/plain_copies.hpp"

#include <algorithm>

#include "runtime/engines/compiled/transpose.hpp"

namespace fencil {
namespace {

/// Whether kernels read the buffer only through its transposed copy.
bool is_only_transposed(const Nest& nest, int buffer) {
  return std::ranges::none_of(nest.kernels,
                              [&](const Kernel& kernel) { return kernel.reads.contains(buffer); });
}

/// Narrows `box` to the indices at which an input has memory.
void keep_inside(const Kernel& kernel, const FieldDecl& declared, const Field& field, Box& box) {
  const Box bounds = field.bounds();
  for (int d = 0; d < bounds.rank; ++d) {
    const int own = loop_index(kernel, declared.axes[d]);
    const int64_t slack = field.owner && own + 1 == box.rank ? kTransposeBlock : 0;
    box.start[own] = std::max(box.start[own], bounds.start[d] - slack);
    box.stop[own] = std::min(box.stop[own], bounds.stop[d] + slack);
  }
}

}  // namespace

bool reads_own_position(const Module& module, Expr value) {
  if (value->op != Op::Load || !(*value)[0]->is(1)) return false;
  const auto is_counter = [](Expr index, AxisId axis) {
    return index->op == Op::Index && index->ref == axis;
  };
  return std::ranges::equal(std::span(value->operands).subspan(1), module.fields[value->ref].axes,
                            is_counter);
}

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

void find_plain_copies(Environment& environment, const Nest& nest, LoopSchedule& loop) {
  const Module& m = environment.module();
  // The kernels of a rolling tile prefetch each other's rows.
  if (nest.rolled != kNone) return;
  for (size_t k = 0; k < nest.kernels.size(); ++k) {
    const Kernel& kernel = nest.kernels[k];
    KernelSchedule& own = loop.kernels[k];
    const bool is_stage = own.kind == KernelSchedule::Kind::Buffered;
    if (!kernel.ends_in_vectors() ||
        !(is_stage || (own.kind == KernelSchedule::Kind::Last && nest.is_fold())))
      continue;
    std::vector<CopiedInput> inputs;
    Box readable{own.box.rank};
    std::fill_n(readable.start.begin(), readable.rank, INT64_MIN);
    std::fill_n(readable.stop.begin(), readable.rank, INT64_MAX);
    for (const Kernel::Store& store : kernel.stores) {
      const std::optional<CopiedInput> input = copied_by(m, nest, kernel, store.value);
      if (!input || nest.buffers[input->buffer].layout.order.back() != kernel.loops.back() ||
          (is_stage && !is_only_transposed(nest, store.buffer)))
        break;
      const FieldId field = nest.buffers[input->buffer].field;
      // A host's array may hold only this rank's part of the field.
      if (is_stage && environment.field(field).distributed && !environment.field(field).owner)
        break;
      inputs.push_back(*input);
      keep_inside(kernel, m.fields[field], environment.field(field), readable);
    }
    if (inputs.size() < kernel.stores.size()) continue;
    own.copied = std::move(inputs);
    own.readable = readable;
  }
}

std::array<int64_t, 2 + kMaxRank> words_in_place(const Nest& nest, const CopiedInput& input,
                                                 const int64_t* arguments) {
  std::array<int64_t, 2 + kMaxRank> words = {arguments[nest.buffers[input.buffer].word], -1};
  std::ranges::copy(input.strides, words.begin() + 2);
  return words;
}

}  // namespace fencil
