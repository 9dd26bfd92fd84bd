#include "runtime/engines/ranks/host_arrays.hpp"

#include <cstring>

namespace fencil {
namespace {

std::vector<Box> boxes_of_all(const Box& own, Communicator& ranks) {
  std::vector<Box> boxes(ranks.size());
  const std::vector<std::string> all =
      ranks.all_gather({reinterpret_cast<const char*>(&own), sizeof own});
  for (size_t rank = 0; rank < all.size(); ++rank)
    std::memcpy(&boxes[rank], all[rank].data(), sizeof(Box));
  return boxes;
}

}  // namespace

Field with_halo(Field array, const Box& own, const Module& module, FieldId id,
                const Topology& topology) {
  const std::string& name = module.fields[id].name;
  Communicator* ranks = topology.ranks();
  const std::vector<Box> boxes = ranks ? boxes_of_all(own, *ranks) : std::vector{own};
  Box whole = boxes[0];
  int64_t owned = 0;
  for (int rank = 0; rank < std::ssize(boxes); ++rank) {
    if (boxes[rank].rank != own.rank) fail("the ranks do not decompose the same arrays");
    if (ranks && rank != ranks->rank() && !intersect(boxes[rank], own).empty())
      fail("ranks {} and {} both own a part of `{}`", std::min(rank, ranks->rank()),
           std::max(rank, ranks->rank()), name);
    whole = hull(whole, boxes[rank]);
    owned += boxes[rank].volume();
  }
  if (owned != whole.volume())
    fail(
        "the parts of `{}` that the ranks own leave a gap\nnote: `origin` places each array in the "
        "whole field",
        name);

  Box held = intersect(array.bounds(), whole);
  for (int d = 0; d < whole.rank; ++d) {
    Dimension& dimension = array.dimensions[d];
    if (module.axes[module.fields[id].axes[d]].is_periodic && !own.empty() &&
        held.extent(d) < whole.extent(d)) {
      // Each index gets one place, and those that the rank owns keep theirs.
      held.start[d] = std::max(dimension.lo, own.stop[d] - whole.extent(d));
      held.stop[d] = std::min(dimension.hi, held.start[d] + whole.extent(d));
      dimension.turn = held.start[d] - whole.start[d];
    }
    array.data += dimension.offset(whole.start[d]);
    dimension.lo = whole.start[d];
    dimension.hi = whole.stop[d];
  }
  if (!ranks) return array;
  array.distributed = std::make_shared<SliceAndGhosts>(Partition{{{}, boxes}}, ranks->rank(),
                                                       ranks->size(), whole, whole);
  array.distributed->array = held;
  return array;
}

Field on_host_mesh(Field array, const Topology& topology, const std::string& name) {
  for (int d = 0; topology.is_decomposed() && d < std::ssize(array.dimensions); ++d) {
    Dimension& dimension = array.dimensions[d];
    dimension.numbering = topology.numbering(dimension.axis);
    if (!dimension.numbering) continue;
    if (dimension.extent() != dimension.numbering->storage_size()) {
      fail("`{}` has {} entries along {}, of which this rank has {}", name, dimension.extent(),
           dimension.axis, dimension.numbering->storage_size());
    }
    if (const Communicator* ranks = topology.ranks()) {
      array.distributed = std::make_shared<SliceAndGhosts>(
          Partition{{}, topology.owners(dimension.axis), d}, ranks->rank(), ranks->size(),
          array.indices(), array.bounds());
    }
  }
  return array;
}

}  // namespace fencil
