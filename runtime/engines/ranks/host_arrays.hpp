// Makes distributed fields of the arrays that a host has on each rank. `name` is for messages.
#pragma once

#include "frontend/ir/module.hpp"
#include "runtime/data/topology.hpp"

namespace fencil {

/// Returns the distributed field of which this rank owns the indices `own`, in the Cartesian
/// `array`. The ranks' parts must fill a box, which becomes the field's bounds; otherwise throws
/// Error. Along a periodic axis of parameter `id`, the halo beyond those bounds holds the indices
/// of the other end. Collective.
Field with_halo(Field array, const Box& own, const Module& module, FieldId id,
                const Topology& topology);

/// Returns the distributed field of which `array` holds this rank's elements on a decomposed mesh.
/// An array that is not on such a mesh is returned as it is.
Field on_host_mesh(Field array, const Topology& topology, const std::string& name);

}  // namespace fencil
