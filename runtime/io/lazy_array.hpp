// An array whose elements stay where they are, in a file or on other ranks, until a part of it is
// asked for.
#pragma once

#include <functional>
#include <memory>

#include "runtime/io/array.hpp"

namespace fencil {

struct Labels;

/// A box of an array.
struct Part {
  std::vector<int64_t> start;
  std::vector<int64_t> shape;

  static Part whole(const std::vector<int64_t>& shape) {
    return {std::vector<int64_t>(shape.size()), shape};
  }
};

struct LazyArray {
  LazyArray() = default;
  LazyArray(Array array);  // NOLINT(google-explicit-constructor): any array can stand for one

  DType dtype = DType::Float64;
  std::vector<int64_t> shape;
  std::vector<std::string> dimensions;
  /// The index of the first element along each dimension; empty if all are 0. Parts count from it.
  std::vector<int64_t> origin;
  /// Fetches the values of a part. Throws Error.
  std::function<Array(const Part&)> read;
  /// The dimensions as the source stores them, outermost first.
  std::vector<int> order;
  /// The most bytes that a writer asks for at a time.
  int64_t part_bytes = INT64_MAX;
  /// What a file has said about the values and their axes, or null.
  std::shared_ptr<const Labels> labels;

  int64_t first_index(size_t d) const { return origin.empty() ? 0 : origin[d]; }
  Array whole() const;
};

/// Where the values of an array belong in a file that exists.
struct FilePlace {
  std::string path;
  int64_t offset = 0;
  /// The array's dimensions as the file has them, outermost first.
  std::vector<int> order;
  bool is_big_endian = false;
};

/// The `read` of an array that several processes hold, and can write to a file together. A function
/// that changes an array's values replaces its `read`, and so takes that ability away.
struct SharedValues {
  std::function<Array(const Part&)> fetch;
  /// Returns false if it has not worked. The caller then writes the values itself.
  std::function<bool(const FilePlace&)> write;

  Array operator()(const Part& part) const { return fetch(part); }
};

inline bool is_shared(const LazyArray& array) { return array.read.target<SharedValues>(); }

/// Lets the processes that hold an array write it in row-major order from `offset` on. Returns
/// whether they have.
bool write_together(const LazyArray& array, const std::string& path, int64_t offset,
                    bool is_big_endian);

/// Returns the dimensions 0, 1, ... `rank` - 1.
std::vector<int> row_major(size_t rank);

/// Dimension `d` of the result is dimension `order[d]` of `array`, or a new one of length 1 if
/// `order[d]` is negative. A dimension that is left out must have length 1.
LazyArray transposed(const LazyArray& array, const std::vector<int>& order);

/// For each index along an axis, the position that has its value. An empty order is the identity.
using Order = std::vector<int64_t>;

/// Index `i` along the dimension `d` of the result is index `order[i]` of `array`.
LazyArray reordered(const LazyArray& array, size_t d, Order order);
Order inverse(const Order& order);

/// Cuts `whole` into parts of at most `elements`, which follow each other in the storage `order`.
void for_each_part(const Part& whole, const std::vector<int>& order, int64_t elements,
                   const std::function<void(const Part&)>& visit);

/// Visits, in order, the contiguous stretches that make up `part` in a row-major array of `shape`.
/// `first` and `count` are in elements.
void for_each_stretch(const std::vector<int64_t>& shape, const Part& part,
                      const std::function<void(int64_t first, int64_t count)>& visit);

}  // namespace fencil
