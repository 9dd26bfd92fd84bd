// Collects the values of distributed fields, above all to move them to and from files. Each rank
// reads or writes one stretch of a file, and trades the values with their owners. For writing, rank
// 0 decides what goes where, and can also fetch the values a part at a time.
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

/// Collective. Like Field::assign() for a distributed field, but each part of the array is read
/// only once, however scattered a rank's elements are.
void read_together(Communicator& ranks, const Field& field, const LazyArray& array);

/// Collective. Copies all of a distributed field into `to`, which every rank has whole.
void copy_to_all(Communicator& ranks, const Field& to, const Field& from);

/// Collective. Fills `to` with the values of `from`, a distributed field on a mesh, at the elements
/// that `elements` numbers. `to` has the dimensions of `elements`, and then the others of `from`.
/// It gets zeros where no element has the number.
void fetch_from_owners(Communicator& ranks, const Field& to, const Field& from,
                       const Field& elements);

}  // namespace fencil
