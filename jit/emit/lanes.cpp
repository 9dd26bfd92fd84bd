#include "jit/emit/lanes.hpp"

#include <algorithm>

#include "jit/emit/elementary.hpp"
#include "jit/plan/stages.hpp"

namespace fencil {
namespace {

/// The widest element that the kernel loads or stores in vectors, in bytes. Indices do not count.
int widest_element(const Module& m, const Nest& nest, const Kernel& kernel) {
  int widest = 4;
  const auto count = [&](int buffer) {
    const FieldDecl& field = m.fields[nest.buffers[buffer].field];
    if (AxisSet::of(field.axes).has(kernel.vector_axis))
      widest = std::max(widest, size_of(field.dtype));
  };
  for (const auto& read : kernel.reads) count(read.first);
  for (const Kernel::Store& store : kernel.stores) count(store.buffer);
  return widest;
}

/// Whether most steps of the kernel wait for the one before, as those of a small scan, of a small
/// `iterate` and of a math function do.
bool has_long_chains(const Kernel& kernel, const TargetTraits& traits) {
  constexpr size_t kFewStates = 4;
  // A scan in passes goes on to the next columns after a few levels.
  if (kernel.is_scan()) return kernel.stores.size() <= kFewStates && kernel.levels_per_pass == 0;
  std::vector<Expr> values(kernel.stores.size());
  std::ranges::transform(kernel.stores, values.begin(), &Kernel::Store::value);
  int math = 0;
  for (Expr e : topological_order(values)) {
    if (!e->axes.has(kernel.vector_axis)) continue;
    if (e->op == Op::Iterate && e->states() <= kFewStates) return true;
    if (is_elementary(e, traits)) math += cost_of(e);
  }
  // The functions must be a third of the work.
  return math > 0 && 3 * math >= kernel.cost;
}

}  // namespace

unsigned lanes_for(const Module& module, const Nest& nest, const Kernel& kernel,
                   const TargetTraits& traits) {
  const int widest = widest_element(module, nest, kernel);
  const int in_register = traits.lanes(widest);
  if (widest == 8 && has_long_chains(kernel, traits)) {
    // A reduction of columns has little else to do, so it takes two cache lines of each level.
    const bool only_reduces =
        kernel.is_scan() && nest.reduces_columns() && kernel.stores.size() == 1;
    return 2 * (only_reduces ? traits.line_bytes / widest : in_register);
  }
  // Each load has code for each lane here. More lanes are no faster, and take longer to compile.
  constexpr int kListedLanes = 2;
  if (kernel.has_listed_lanes() && !traits.has_fast_gathers)
    return std::min(in_register, kListedLanes);
  // The counting, the masks and the prefetches are much of a short body. And with levels inside the
  // vector loop, only vectors of whole cache lines can be streamed.
  constexpr int kShortBody = 64;
  constexpr int kTinyBody = 24;
  const auto streams = [&](const Kernel::Store& store) {
    return nest.buffers[store.buffer].streams;
  };
  const bool takes_lines =
      kernel.ends_in_vectors()
          ? kernel.has_long_rows && kernel.cost <= kShortBody
          : kernel.cost <= kTinyBody && std::ranges::any_of(kernel.stores, streams);
  return takes_lines ? std::min(traits.line_bytes / widest, 2 * in_register) : in_register;
}

}  // namespace fencil
