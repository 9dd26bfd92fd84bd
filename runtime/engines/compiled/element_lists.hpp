// Makes the tiles of a loop whose kernels read stages through tables.
//
// The elements of the last kernel are cut into chunks. For each chunk, each stage gets a compact
// list of the elements that its readers need. So stages have small buffers on seams and on
// irregular meshes too.
#pragma once

#include "runtime/engines/compiled/schedule.hpp"

namespace fencil {

/// The last kernel's counter runs over `counter`, in chunks of `chunk`. If that kernel has a list,
/// the counter indexes `elements`. Otherwise the counter is a storage position.
ElementLists list_elements(Environment& environment, const Nest& nest, const Range& counter,
                           std::span<const int32_t> elements, int64_t chunk);

}  // namespace fencil
