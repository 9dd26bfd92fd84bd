// Finds a lattice in one rank's part of a mesh that the host has decomposed.
#pragma once

#include "runtime/data/host_mesh.hpp"
#include "runtime/mesh/lattice/lattice.hpp"

namespace fencil {

/// Lays out the cells that the rank owns, with their edges and vertices. All other local elements
/// are left over. The numberings count by the host's local positions. `tables` and `locations` are
/// the host's, by name.
Discovery discover_local_lattice(
    const std::map<std::string, Table>& tables,
    const std::map<std::string, std::shared_ptr<const HostLocation>>& locations,
    const LookupTable* custom);

/// The same elements in the storage `order` of such a lattice.
std::shared_ptr<const HostLocation> in_order(const std::shared_ptr<const HostLocation>& location,
                                             const Numbering& order);

}  // namespace fencil
