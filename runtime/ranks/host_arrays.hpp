// Makes distributed fields of the arrays that a host has on each rank. `name` is for messages.
#pragma once

#include "runtime/topology.hpp"

namespace fencil {

/// Collective. `array` is Cartesian, and this rank owns the indices `own` of it. Throws Error
/// unless what the ranks own tiles a box. The result has the bounds of that box.
Field with_halo(Field array, const Box& own, const Topology& topology, const std::string& name);

/// `array` has this rank's elements of a decomposed mesh. One that is not on such a mesh stays as
/// it is.
Field on_host_mesh(Field array, const Topology& topology, const std::string& name);

}  // namespace fencil
