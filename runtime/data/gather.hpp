// Brings distributed fields to rank 0 a part at a time, for it to write them to files.
#pragma once

#include "runtime/data/distribution.hpp"
#include "runtime/data/field.hpp"

namespace fencil {

/// Calls `use` on rank 0 with an array for each field, while the other ranks send whatever parts
/// `use` reads. Collective; `ranks` may be null.
void with_gathered(Communicator* ranks, std::span<const Field> fields,
                   const std::function<void(const std::vector<LazyArray>&)>& use);

/// Collective. Copies all of a distributed field into `to`, which every rank has whole.
void copy_to_all(Communicator& ranks, const Field& to, const Field& from);

}  // namespace fencil
