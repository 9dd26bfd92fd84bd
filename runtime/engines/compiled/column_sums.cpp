#include "runtime/engines/compiled/column_sums.hpp"

#include <algorithm>

#include "runtime/engines/compiled/buffer_layout.hpp"
#include "runtime/engines/compiled/plain_copies.hpp"
#include "runtime/engines/compiled/stage_buffers.hpp"
#include "scheduler/sets/cpu_clones.hpp"

namespace fencil {
namespace {

/// Each of these levels or columns is one stream through memory.
constexpr int kLevelsAtOnce = 4;
constexpr int kColumnsAtOnce = 8;

/// The term that a scan adds to its only state, if it does nothing else. Otherwise null.
Expr term_of(const Kernel& scan) {
  if (!scan.is_scan() || !scan.forward || scan.stores.size() != 1 || !scan.limits.empty() ||
      !scan.starts[0]->is_literal())
    return nullptr;
  Expr sum = scan.stores[0].value;
  if (sum->op != Op::Add || !is_float(sum->dtype)) return nullptr;
  const bool is_left = (*sum)[0]->op == Op::Var;
  return is_left || (*sum)[1]->op == Op::Var ? (*sum)[is_left ? 1 : 0] : nullptr;
}

/// Whether each tile needs the scan at its own columns and at no others.
bool follows_tiles(const Nest& nest, const KernelSchedule& scan) {
  const auto is_own = [](const KernelSchedule::Follow& follow) {
    return follow.dimension != kNone && follow.halo == Halo();
  };
  return scan.follows.size() > 1 &&
         std::ranges::count_if(scan.follows, is_own) == std::ssize(nest.root().loops) &&
         scan.follows.size() == nest.root().loops.size() + 1;
}

/// Some columns that lie side by side. The strides count elements.
struct Columns {
  std::byte* sums;
  const std::byte* terms;
  int64_t count;
  int64_t stride;
  int64_t levels;
  int64_t level_stride;
  /// Null if the sums have earlier levels already.
  const Scalar* start;
};

/// Adds `kLevels` levels from `terms` on, whose columns are contiguous.
template <int kLevels, typename T>
[[gnu::always_inline]] inline void add_levels(T* __restrict sums, const T* __restrict terms,
                                              const Columns& c) {
  for (int64_t j = 0; j < c.count; ++j) {
    for (int k = 0; k < kLevels; ++k) sums[j] += terms[k * c.level_stride + j];
  }
}

/// Adds up `kColumns` columns that lie `apart` columns from each other.
template <int kColumns, typename T>
[[gnu::always_inline]] inline void add_columns(T* sums, const T* terms, int64_t apart,
                                               const Columns& c) {
  std::array<T, kColumns> own;
  for (int n = 0; n < kColumns; ++n) own[n] = sums[n * apart];
  for (int64_t k = 0; k < c.levels; ++k) {
    for (int n = 0; n < kColumns; ++n) own[n] += terms[n * apart * c.stride + k * c.level_stride];
  }
  for (int n = 0; n < kColumns; ++n) sums[n * apart] = own[n];
}

template <typename T>
[[gnu::always_inline]] inline void add_as(const Columns& c) {
  T* sums = reinterpret_cast<T*>(c.sums);
  const T* terms = reinterpret_cast<const T*>(c.terms);
  if (c.start) std::fill_n(sums, c.count, c.start->as<T>());
  if (c.stride == 1 && c.levels == kLevelsAtOnce) {
    add_levels<kLevelsAtOnce>(sums, terms, c);
  } else if (c.stride == 1) {
    for (int64_t k = 0; k < c.levels; ++k) add_levels<1>(sums, terms + k * c.level_stride, c);
  } else {
    const int64_t apart = c.count / kColumnsAtOnce;
    for (int64_t j = 0; j < apart; ++j)
      add_columns<kColumnsAtOnce>(sums + j, terms + j * c.stride, apart, c);
    for (int64_t j = apart * kColumnsAtOnce; j < c.count; ++j)
      add_columns<1>(sums + j, terms + j * c.stride, 0, c);
  }
}

FENCIL_CPU_CLONES void add_row(DType dtype, const Columns& columns) {
  dtype == DType::Float32 ? add_as<float>(columns) : add_as<double>(columns);
}

}  // namespace

void find_column_sums(const Module& module, const Nest& nest, std::span<KernelSchedule> kernels) {
  for (int k = 0; nest.rolled == kNone && nest.block == 0 && k < std::ssize(kernels); ++k) {
    const Kernel& scan = nest.kernels[k];
    Expr term = term_of(scan);
    if (!term || term->op != Op::Load || !follows_tiles(nest, kernels[k]) ||
        !keeps_last_level(module, nest, k))
      continue;
    kernels[k].summed = copied_by(module, nest, scan, term);
  }
}

void sum_columns(const Nest& nest, size_t k, const KernelSchedule& kernel, const Box& box,
                 const int64_t* arguments) {
  const Scalar start = nest.kernels[k].starts[0]->literal();
  const int64_t size = size_of(start.dtype);
  const BufferSchedule& sums = kernel.buffers[0];
  const CopiedInput& input = kernel.summed.value_or(CopiedInput());
  const int along = box.rank - 2;
  const int vertical = box.rank - 1;
  const int64_t step = input.strides[along] == size ? kLevelsAtOnce : box.extent(vertical);
  int64_t level = box.start[vertical];
  const auto visit = [&](const auto& self, int d, uint64_t to, uint64_t from) -> void {
    const auto to_stride =
        static_cast<uint64_t>(std::ranges::find(sums.axes, d, &BufferSchedule::Axis::loop)->stride);
    const auto from_stride = static_cast<uint64_t>(input.strides[d]);
    if (d == along) {
      add_row(start.dtype, {.sums = as_pointer(to + box.start[d] * to_stride),
                            .terms = as_pointer(from + box.start[d] * from_stride),
                            .count = box.extent(d),
                            .stride = input.strides[d] / size,
                            .levels = std::min(step, box.stop[vertical] - level),
                            .level_stride = input.strides[vertical] / size,
                            .start = level == box.start[vertical] ? &start : nullptr});
    }
    for (int64_t i = box.start[d]; d < along && i < box.stop[d]; ++i)
      self(self, d + 1, to + i * to_stride, from + i * from_stride);
  };
  for (; level < box.stop[vertical]; level += step) {
    visit(visit, 0, arguments[nest.buffers[sums.buffer].word],
          arguments[nest.buffers[input.buffer].word] +
              static_cast<uint64_t>(level) * input.strides[vertical]);
  }
}

}  // namespace fencil
