// Tiles for kernels that read tables.
//
// The elements of the last kernel are cut into chunks. For each chunk, each stage gets a compact
// list of the elements that its readers need, so stages fuse through small buffers on seams and
// irregular meshes too.
#pragma once

#include "jit/plan.hpp"
#include "runtime/exec/environment.hpp"

namespace fencil {

struct ElementLists {
  /// By kernel, for one that is its own home: chunk c covers its counter from starts[c] up to
  /// starts[c + 1].
  std::vector<std::vector<int64_t>> starts;
  /// By buffer, for the lists of stages and for gathers.
  std::map<int, std::vector<int32_t>> indices;
};

/// The last kernel's counter runs over `counter`, in chunks of `chunk`. It indexes `elements` if
/// that kernel has a list, and is a storage position if not.
ElementLists list_elements(Environment& environment, const Nest& nest, const Range& counter,
                           std::span<const int32_t> elements, int64_t chunk);

}  // namespace fencil
