// A mesh that its host has decomposed. Each rank has its own elements and a halo, in an order of
// the host's choosing, and tables in that order.
#pragma once

#include "runtime/mesh/numbering.hpp"
#include "runtime/mesh/table.hpp"
#include "runtime/ranks/distribution.hpp"
#include "runtime/ranks/share.hpp"

namespace fencil {

/// Of one location, by local position.
struct LocalElements {
  /// Global, from 0.
  std::vector<int32_t> numbers;
  std::vector<int32_t> owners;
};

struct HostLocation {
  /// An element that this rank does not have has the position -1, and the owner -1.
  Numbering numbering;
  Owners owners;
  /// Of the elements that this rank owns.
  Runs positions;
};

/// Collective; `ranks` may be null. Throws Error unless each element has one owner, on which all
/// agree.
HostLocation adopt_location(const std::string& name, const LocalElements& elements,
                            Communicator* ranks);

/// Collective. By entry of `table`: whether it is not what the owner of its row has. At the outer
/// rim of a halo, that tells a neighbor that this rank lacks from one that does not exist.
std::vector<bool> find_cut_entries(const Table& table, const HostLocation& from,
                                   const HostLocation& to, Communicator& ranks);

}  // namespace fencil
