// How the plain C++ kernels see the arrays that cpp.py hands them.
#pragma once

#include <cstdint>

/// A constant, so that loops over a column have no remainder.
inline constexpr int64_t kLevels = LEVELS;

/// Mirrored in cpp.py. Axes are in the declared order, and strides count elements.
struct Argument {
  void* data;
  int64_t shape[3];
  int64_t stride[3];
};

/// (I, J, K). K has unit stride if `kVertical`, and otherwise J.
template <typename T, bool kVertical>
struct Grid {
  T* __restrict data;
  int64_t row;
  int64_t level;

  explicit Grid(const Argument& a)
      : data(static_cast<T*>(a.data)), row(a.stride[0]), level(a.stride[2]) {}
  T& operator()(int64_t i, int64_t j, int64_t k) const {
    return kVertical ? data[i * row + j * kLevels + k] : data[k * level + i * row + j];
  }
};

/// (element, level or slot). The second axis has unit stride if `kVertical`, and otherwise the
/// first.
template <typename T, bool kVertical, int64_t kWidth>
struct Columns {
  T* __restrict data;
  int64_t elements;
  int64_t level;

  explicit Columns(const Argument& a)
      : data(static_cast<T*>(a.data)), elements(a.shape[0]), level(a.stride[1]) {}
  T& operator()(int64_t element, int64_t k = 0) const {
    return kVertical ? data[element * kWidth + k] : (data + k * level)[element];
  }
};

// NOLINTBEGIN(bugprone-macro-parentheses): the argument names a template.
/// Exports both layouts of a kernel that is a template on `kVertical`.
#define EXPORT_LAYOUTS(name)                                            \
  extern "C" void name##_vertical(const Argument* a) { name<true>(a); } \
  extern "C" void name##_horizontal(const Argument* a) { name<false>(a); }
// NOLINTEND(bugprone-macro-parentheses)
