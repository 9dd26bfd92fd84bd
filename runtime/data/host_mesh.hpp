// A mesh that its host has decomposed. Each rank has its own elements and a halo, in an order of
// the host's choosing, and tables in that order.
#pragma once

#include "runtime/data/distribution.hpp"
#include "runtime/data/slice_and_ghosts.hpp"
#include "runtime/mesh/numbering.hpp"
#include "runtime/mesh/table.hpp"

namespace fencil {

/// A rank's elements of one location, halo included, by local position.
struct LocalElements {
  /// Each element's global number, from 0.
  std::vector<int32_t> numbers;
  /// The rank that owns each element.
  std::vector<int32_t> owners;
};

/// One location of a decomposed mesh, after its elements have been checked.
struct HostLocation {
  Numbering numbering;
  /// The owner of the element at each position.
  std::vector<int32_t> owner_at;
  Owners owners;
  /// The positions of the elements that this rank owns.
  Runs positions;
};

/// Checks and indexes a host's elements. Throws Error unless each element has one owner, on which
/// all ranks agree. Collective; `ranks` may be null.
std::shared_ptr<const HostLocation> adopt_location(const std::string& name,
                                                   const LocalElements& elements,
                                                   Communicator* ranks);

/// Returns, for each entry of `table`, whether it differs from the entry that the row's owner has.
/// At the rim of a halo, this tells a neighbor that this rank lacks from one that does not exist.
/// The rows of the result are in the storage `order`, if there is one. Collective.
std::vector<bool> find_cut_entries(const Table& table, const HostLocation& from,
                                   const HostLocation& to, const Numbering* order,
                                   Communicator& ranks);

}  // namespace fencil
