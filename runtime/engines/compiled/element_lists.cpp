#include "runtime/engines/compiled/element_lists.hpp"

#include <limits>

#include "frontend/support/hash.hpp"

namespace fencil {
namespace {

/// Finds an element in the part of a list that belongs to the current chunk. Entries of earlier
/// chunks count as free, so it is never cleared and stays the size of a chunk.
class ChunkIndex {
 public:
  /// Appends the element if it is not there.
  int32_t position_of(int32_t element, std::vector<int32_t>& list, int64_t chunk_start) {
    if (2 * (std::ssize(list) - chunk_start + 1) > std::ssize(slots_)) {
      slots_.assign(std::max<size_t>(2 * slots_.size(), 1024), kNone);
      for (int64_t n = chunk_start; n < std::ssize(list); ++n)
        slot_of(list[n], list, chunk_start) = static_cast<int32_t>(n);
    }
    int32_t& position = slot_of(element, list, chunk_start);
    if (position >= chunk_start) return position;
    if (list.size() == std::numeric_limits<int32_t>::max())
      fail("an intermediate is needed at more than 2^31 elements");
    list.push_back(element);
    return position = static_cast<int32_t>(list.size() - 1);
  }

 private:
  int32_t& slot_of(int32_t element, const std::vector<int32_t>& list, int64_t chunk_start) {
    for (uint64_t n = mix(0, element);; ++n) {
      int32_t& slot = slots_[n & (slots_.size() - 1)];
      if (slot < chunk_start || list[slot] == element) return slot;
    }
  }

  std::vector<int32_t> slots_;
};

class Lister {
 public:
  Lister(Environment& environment, const Nest& nest, std::span<const int32_t> elements)
      : environment_(environment),
        nest_(nest),
        elements_(elements),
        listed_at_(nest.kernels.size()) {
    lists_.starts.resize(nest.kernels.size());
    for (size_t k = 0; k + 1 < nest.kernels.size(); ++k) {
      const AxisId location = nest.kernels[k].location;
      if (location == kNone || nest.kernels[k].home != static_cast<int>(k)) continue;
      lists_.starts[k] = {0};
      lists_.indices[nest.kernels[k].list];
    }
  }

  ElementLists run(const Range& counter, int64_t chunk) {
    lists_.starts.back() = {counter.lb};
    for (int64_t start = counter.lb; start < counter.ub; start += chunk) {
      lists_.starts.back().push_back(std::min(start + chunk, counter.ub));
      // Readers come later in the nest, so a kernel's list is complete when its turn comes.
      for (size_t k = nest_.kernels.size(); k-- > 0;) {
        const Kernel& kernel = nest_.kernels[k];
        if (k + 1 < nest_.kernels.size() && !lists_.starts[k].empty())
          lists_.starts[k].push_back(std::ssize(lists_.indices[kernel.list]));
        for (const Kernel::Gather& gather : kernel.gathers) follow(kernel, gather);
      }
    }
    return std::move(lists_);
  }

 private:
  void follow(const Kernel& reader, const Kernel::Gather& gather) {
    struct Hop {
      const BoundTable* table;
      int slot;
      bool ordered;
    };
    std::vector<Hop> hops;
    for (const auto& [connectivity, slot] : gather.path) {
      hops.push_back({&environment_.table(connectivity), slot,
                      environment_.module().connectivities[connectivity].reorders != kNone});
    }
    const std::vector<int64_t>& starts = lists_.starts[reader.home];
    const bool follows_root = reader.home + 1 == std::ssize(nest_.kernels);
    const std::span<const int32_t> sources =
        follows_root ? elements_ : lists_.indices[nest_.kernels[reader.home].list];
    std::vector<int32_t>& positions = lists_.indices[gather.buffer];
    for (int64_t n = starts[starts.size() - 2]; n < starts.back(); ++n) {
      int32_t element = sources.empty() ? static_cast<int32_t>(n) : sources[n];
      for (const Hop& hop : hops)
        element = element < 0 ? element : hop.table->neighbor(element, hop.slot, hop.ordered);
      positions.push_back(gather.producer == kNone ? element : place(element, gather.producer));
    }
  }

  /// The position of an element in the list of a stage, which takes the element up if necessary.
  int32_t place(int32_t element, int stage) {
    return element < 0
               ? 0
               : listed_at_[stage].position_of(element, lists_.indices[nest_.kernels[stage].list],
                                               lists_.starts[stage].back());
  }

  Environment& environment_;
  const Nest& nest_;
  std::span<const int32_t> elements_;
  ElementLists lists_;
  /// By kernel.
  std::vector<ChunkIndex> listed_at_;
};

}  // namespace

ElementLists list_elements(Environment& environment, const Nest& nest, const Range& counter,
                           std::span<const int32_t> elements, int64_t chunk) {
  return Lister(environment, nest, elements).run(counter, chunk);
}

}  // namespace fencil
