// Where the stages of one tile lie in a worker's memory.
#pragma once

#include "jit/plan.hpp"
#include "scheduler/index_set.hpp"

namespace fencil {

class StageBuffers {
 public:
  StageBuffers() = default;
  /// `capacities` has, by kernel and loop, the most indices that a tile needs at once; it is empty
  /// for a kernel that never runs. Sets the strides and masks in `arguments`, a copy of which
  /// starts the worker's memory.
  StageBuffers(const Module& module, const Nest& nest,
               std::span<const std::vector<int64_t>> capacities, std::span<int64_t> arguments);

  int64_t bytes() const { return bytes_; }

  /// Moves the buffers of a kernel so that they cover `box`.
  void place(size_t kernel, const Box& box, std::byte* memory) const;
  /// Fills the transposed copies of what a kernel has just computed.
  void transpose(size_t kernel, const Box& box, std::byte* memory) const;

  /// Vectors start at multiples of this, up to that many indices before a box.
  static constexpr int64_t kAlignment = 16;

 private:
  struct Entry {
    const Buffer* buffer = nullptr;
    int element_size = 0;
    /// From the start of the memory.
    int64_t offset = 0;
    /// For each axis of the buffer, the loop of its kernel.
    std::vector<int> loops;
    /// How many of the last axes start at an aligned index.
    size_t aligned = 1;
    bool fleeting = false;
  };

  void transpose(const Entry& twin, const Box& box, const int64_t* arguments, size_t axis,
                 uint64_t to, uint64_t from) const;

  const Nest* nest_ = nullptr;
  /// By kernel.
  std::vector<std::vector<Entry>> entries_;
  int64_t bytes_ = 0;
};

/// Kernels take addresses as argument words.
inline std::byte* as_pointer(uint64_t address) {
  return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace fencil
