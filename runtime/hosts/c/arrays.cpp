#include "runtime/hosts/c/arrays.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/hosts/c/handles.hpp"

namespace fencil::api {
namespace {

/// More bytes than any address space has, and few enough that sums of them do not overflow.
constexpr double kMostBytes = 0x1p56;

void check_form(const fencil_array& array, std::string_view name) {
  if (array.rank < 0 || array.rank > FENCIL_MAX_RANK)
    throw std::invalid_argument(
        fmt::format("the array for `{}` has the rank {}", name, array.rank));
  constexpr int64_t kFlags = FENCIL_READ_ONLY | FENCIL_STRIDED | FENCIL_DECOMPOSED | FENCIL_PADDED;
  if ((array.flags & ~kFlags) != 0 ||
      std::ranges::any_of(array.reserved, [](int64_t word) { return word != 0; })) {
    throw std::invalid_argument(fmt::format(
        "the array for `{}` has unknown flags\nnote: start a fencil_array from zeros", name));
  }
  const auto any = [&](const int64_t* words) {
    return std::any_of(words, words + array.rank, [](int64_t word) { return word != 0; });
  };
  if ((array.flags & FENCIL_STRIDED) == 0 && (any(array.strides) || array.block != 0))
    throw std::invalid_argument(fmt::format(
        "the array for `{}` has strides or blocks, but not the flag FENCIL_STRIDED", name));
  if ((array.flags & FENCIL_DECOMPOSED) == 0 && (any(array.halo_before) || any(array.halo_after)))
    throw std::invalid_argument(
        fmt::format("the array for `{}` has a halo, but not the flag FENCIL_DECOMPOSED", name));
}

/// Keeps the blocks only if a single stride cannot describe the location.
void add_blocks(const fencil_array& array, Dimension& location, bool is_empty,
                std::string_view name) {
  const auto refuse = [&] {
    fail("`{}` cannot have blocks of {} elements, {} bytes apart, with a stride of {} bytes", name,
         array.block, array.block_stride, location.stride);
  };
  if (array.block < 0 || array.block > INT32_MAX) refuse();
  if (is_empty || location.extent() == 1 || location.hi <= array.block) return;
  if (array.block_stride == 0) fail("the blocks of `{}` cannot be 0 bytes apart", name);
  if (std::abs(static_cast<double>(array.block_stride)) * static_cast<double>(location.hi) /
          static_cast<double>(array.block) >
      kMostBytes)
    refuse();
  if (array.block == 1) location.stride = array.block_stride;
  if (location.stride == 0 || array.block_stride % location.stride != 0) refuse();
  if (array.block_stride / location.stride == array.block) return;
  location.block = array.block;
  location.block_stride = array.block_stride;
}

[[noreturn]] void refuse_axis(const fencil_array& array, int d, int64_t stride,
                              std::string_view name) {
  fail("`{}` cannot have an axis of {} elements from {} on, with a stride of {} bytes", name,
       array.shape[d], array.origin[d], stride);
}

/// No element is reached through the stride of an axis of length 1, so hosts give it any value. It
/// is replaced by one that makes the axis the outermost, and such arrays then have one form.
void settle_strides(const fencil_array& array, Field& field, std::string_view name) {
  const int size = size_of(field.dtype);
  int64_t outermost = size;
  for (int d = 0; d < array.rank; ++d) {
    const int64_t stride = field.dimensions[d].stride;
    if (array.shape[d] <= 1) continue;
    if (static_cast<double>(array.shape[d]) * std::abs(static_cast<double>(stride)) > kMostBytes)
      refuse_axis(array, d, stride, name);
    if (stride % size != 0)
      fail("`{}` has a stride of {} bytes, which is no multiple of {}", name, stride, size);
    outermost = std::max(outermost, array.shape[d] * std::abs(stride));
  }
  for (Dimension& dimension : field.dimensions) {
    if (dimension.extent() == 1) dimension.stride = outermost;
  }
}

Box own_part(const fencil_array& array, Box box, std::string_view name) {
  for (int d = 0; d < box.rank; ++d) {
    const int64_t before = array.halo_before[d];
    const int64_t after = array.halo_after[d];
    if (before < 0 || after < 0 || before > array.shape[d] - after)
      fail("`{}` cannot have a halo of {} and {} along an axis of {}", name, before, after,
           array.shape[d]);
    box.start[d] += before;
    box.stop[d] -= after;
  }
  return box;
}

}  // namespace

DType dtype_from(int type) {
  if (type < FENCIL_BOOL || type > FENCIL_FLOAT64)
    throw std::invalid_argument(fmt::format("{} is not an element type", type));
  return static_cast<DType>(type - FENCIL_BOOL);
}

Binding binding_of(const fencil_array* array, int location, std::string_view name) {
  check_form(*given(array, "array"), name);
  Binding binding{Binding::Kind::Array,
                  {dtype_from(array->type), std::vector<Dimension>(array->rank),
                   static_cast<std::byte*>(array->data)},
                  (array->flags & FENCIL_READ_ONLY) != 0};
  Field& field = binding.field;
  const int size = size_of(field.dtype);
  const bool is_empty = std::count(array->shape, array->shape + array->rank, 0) > 0;
  const bool is_strided = (array->flags & FENCIL_STRIDED) != 0 && !is_empty;
  int64_t dense = size;
  for (int d = array->rank; d-- > 0;) {
    const int64_t extent = array->shape[d];
    const int64_t origin = array->origin[d];
    const int64_t stride = is_strided ? array->strides[d] : dense;
    if (extent < 0 || static_cast<double>(extent) * static_cast<double>(dense) > kMostBytes ||
        std::abs(static_cast<double>(origin)) > kMostBytes)
      refuse_axis(*array, d, stride, name);
    field.dimensions[d] = {{}, origin, origin + extent, stride};
    dense *= std::max<int64_t>(extent, 1);
  }
  if (array->block != 0 && (location == kNone || location >= array->rank))
    fail("`{}` has no location, so it cannot have blocks", name);
  if (array->block != 0) add_blocks(*array, field.dimensions[location], is_empty, name);
  settle_strides(*array, field, name);
  // The rows of a rank's part do not end where those of the field do.
  if ((array->flags & (FENCIL_PADDED | FENCIL_DECOMPOSED)) == FENCIL_PADDED) {
    for (Dimension& d : field.dimensions) d.is_padded = d.stride == size && d.extent() > 1;
  }
  if (!is_empty && (!field.data || reinterpret_cast<uintptr_t>(field.data) % size != 0))
    fail("the memory of `{}` is null, or not aligned for {}", name, name_of(field.dtype));
  if ((array->flags & FENCIL_DECOMPOSED) != 0 && array->rank > 0)
    binding.own = own_part(*array, field.bounds(), name);
  return binding;
}

fencil_array array_of(const Field& field, bool read_only) {
  if (field.dimensions.size() > FENCIL_MAX_RANK)
    fail("an array has at most {} axes", +FENCIL_MAX_RANK);
  fencil_array array{field.data, type_from(field.dtype),
                     static_cast<int32_t>(field.dimensions.size())};
  array.flags = FENCIL_STRIDED | (read_only ? FENCIL_READ_ONLY : 0);
  for (int d = 0; d < array.rank; ++d) {
    array.shape[d] = field.dimensions[d].count();
    array.strides[d] = field.dimensions[d].stride;
    array.origin[d] = field.dimensions[d].lo;
    if (field.dimensions[d].numbering || field.distributed) array.data = nullptr;
  }
  return array;
}

std::vector<int32_t> integers_of(const Field& array, int base, int64_t least, int64_t limit,
                                 std::string_view name, std::optional<int32_t> exempt) {
  if (base != 0 && base != 1)
    throw std::invalid_argument(fmt::format("a base is 0 or 1, not {}", base));
  if (!is_integer(array.dtype)) fail("{} must be integers, but are {}", name, name_of(array.dtype));
  const Array values = array.to_array();
  std::vector<int32_t> integers(values.size());
  const int64_t width = array.dimensions.size() == 2 ? values.shape[1] : 1;
  for (int64_t n = 0; n < values.size(); ++n) {
    const Scalar value = Scalar::load(values.dtype, &values.bytes[n * size_of(values.dtype)]);
    const int64_t number = cast(value, DType::Int64).bits;
    if (number == exempt) {
      integers[n] = *exempt;
      continue;
    }
    if (number < least + base || number >= limit + base)
      fail("{} have {} in row {}, which is out of range", name, value.text(), n / width + base);
    integers[n] = static_cast<int32_t>(number - base);
  }
  return integers;
}

Scalar converted(Scalar value, DType to, std::string_view name) {
  if (value.dtype == to) return value;
  const Scalar result = cast(value, to);
  const bool overflows = is_float(to) && std::isinf(result.as<double>()) &&
                         !std::isinf(cast(value, DType::Float64).as<double>());
  const bool same = is_float(value.dtype)
                        ? cast(result, DType::Float64).as<double>() == value.as<double>() &&
                              value.as<double>() < 0x1p64 &&
                              cast(value, DType::UInt64).bits == cast(result, DType::UInt64).bits
                        : cast(result, value.dtype) == value;
  if (is_float(to) ? overflows : !same)
    fail("{} does not fit {}, for `{}`", value.text(), name_of(to), name);
  return result;
}

}  // namespace fencil::api
