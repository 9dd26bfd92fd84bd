// Lets rank 0 write distributed fields to files. It decides what goes where. The other ranks either
// write their share of the values themselves, or send those to it a part at a time.
#pragma once

#include "runtime/data/distribution.hpp"
#include "runtime/data/field.hpp"

namespace fencil {

/// Calls `use` on rank 0 with an array for each field, and then one for each of `computed`, which
/// are arrays that any rank can read. Meanwhile the other ranks do their part in whatever `use`
/// reads or writes of them. Collective; `ranks` may be null.
void with_gathered(Communicator* ranks, std::span<const Field> fields,
                   const std::function<void(const std::vector<LazyArray>&)>& use,
                   std::span<const LazyArray> computed = {});

/// Collective. Copies all of a distributed field into `to`, which every rank has whole.
void copy_to_all(Communicator& ranks, const Field& to, const Field& from);

}  // namespace fencil
