#include "jit/plan/joined_stages.hpp"

#include "frontend/ir/rewriter.hpp"
#include "jit/plan/windows.hpp"

namespace fencil {
namespace {

/// A kernel keeps its weights in registers for the length of a column.
constexpr int64_t kMostWeights = 20;

using Offsets = std::map<AxisId, int64_t>;

std::vector<Expr> nodes_of(const Kernel& kernel) {
  std::vector<Expr> values;
  std::ranges::transform(kernel.all_stores(), std::back_inserter(values), &Kernel::Store::value);
  return topological_order(values);
}

/// How far from the kernel's position the indices of a stage lie, if that is constant.
std::optional<Offsets> offsets_of(const Module& m, FieldId stage, std::span<const Expr> indices) {
  Offsets offsets;
  for (size_t d = 0; d < indices.size(); ++d) {
    const AxisId axis = m.fields[stage].axes[d];
    const std::optional<RowIndex> index = as_row_index(indices[d]);
    if (!index || index->stride != 1 || indices[d]->axes != AxisSet::of(axis)) return std::nullopt;
    offsets[axis] = index->offset;
  }
  return offsets;
}

class Joiner {
 public:
  Joiner(Module& m, Nest& nest, const Halos& counters, const PlanOptions& options)
      : m_(m), nest_(nest), counters_(counters), options_(options), halos_(kernel_halos(nest)) {}

  /// Returns whether kernel `host` has taken on the work of kernel `k`.
  bool join(int k, int host) {
    const Kernel& stage = nest_.kernels[k];
    const std::optional<Offsets> lead = lead_of(k, host);
    if (!lead) return false;
    Kernel both = nest_.kernels[host];
    for (Kernel::Store ahead : stage.stores) {
      for (const auto& [axis, distance] : *lead) ahead = further_along(m_, ahead, axis, distance);
      if (!read_from_registers(both, ahead, *lead)) return false;
      both.joined.push_back(ahead);
    }
    both.cost += stage.cost;
    const auto is_weight = [&](Expr e) {
      return e->op == Op::Load && !e->uniform() && !e->axes.has(m_.vertical);
    };
    if (both.cost > options_.kernel_limit ||
        std::ranges::count_if(nodes_of(both), is_weight) > kMostWeights)
      return false;
    for (const auto& [buffer, halos] : stage.reads) {
      Halos& own = both.reads[buffer];
      for (const auto& [axis, halo] : halos) {
        const Halo read = halo + Halo{lead->at(axis), lead->at(axis)};
        own[axis] = own.contains(axis) ? own.at(axis) | read : read;
      }
    }
    nest_.kernels[host] = std::move(both);
    nest_.kernels[k].joins = host;
    for (const Kernel::Store& store : stage.stores)
      nest_.buffers[store.buffer].overwriting = overwriting_of(store.buffer, host, *lead);
    return true;
  }

 private:
  /// Whether kernel `k` goes through all of its box, column by column.
  bool walks_lattice(int k) const {
    const Kernel& kernel = nest_.kernels[k];
    const std::vector<AxisId> loops = {options_.lattice.row, options_.lattice.column, m_.vertical};
    const auto leaves_out = [&](const auto& entry) {
      const auto& [axis, limit] = entry;
      return !counters_.contains(axis) || !halos_[k].contains(axis) ||
             (limit | (counters_.at(axis) + halos_[k].at(axis))) != limit;
    };
    return kernel.loops == loops && kernel.ends_in_vectors() && kernel.cuts.empty() &&
           !kernel.delays_stores && std::ranges::none_of(kernel.limits, leaves_out);
  }

  /// How far the stage's box ends beyond that of `host`, if it holds that box when moved so far.
  std::optional<Offsets> lead_of(int k, int host) const {
    if (!walks_lattice(k) || !walks_lattice(host)) return std::nullopt;
    Offsets lead;
    for (const AxisId axis : nest_.kernels[k].loops) {
      if (!halos_[k].contains(axis) || !halos_[host].contains(axis)) return std::nullopt;
      const Halo own = halos_[k].at(axis);
      const Halo other = halos_[host].at(axis);
      if (axis == m_.vertical ? own != other : own.size() < other.size()) return std::nullopt;
      lead[axis] = own.most - other.most;
    }
    return lead;
  }

  /// A stage can do without a ring if only its host reads it, and no further than one row back.
  std::optional<Overwriting> overwriting_of(int buffer, int host, const Offsets& lead) const {
    const auto reads = [&](const Kernel& kernel) { return kernel.reads.contains(buffer); };
    if (!reads(nest_.kernels[host]) || std::ranges::count_if(nest_.kernels, reads) > 1)
      return std::nullopt;
    const auto behind = [&](AxisId axis) {
      return lead.at(axis) - nest_.kernels[host].reads.at(buffer).at(axis).least;
    };
    const int64_t rows = behind(options_.lattice.row);
    const int64_t columns = behind(options_.lattice.column);
    if (rows > 1) return std::nullopt;
    return Overwriting{.keeps_row = rows == 1 || columns > 1, .drift = rows * columns};
  }

  /// The value that a kernel has just computed is not in the buffer yet, since stores come last.
  /// Returns false unless all other reads are of columns that the kernel has passed.
  bool read_from_registers(Kernel& kernel, const Kernel::Store& ahead, const Offsets& lead) {
    const FieldId stage = nest_.buffers[ahead.buffer].field;
    bool is_behind = true;
    Rewriter forward(m_, [&](Expr e, Rewriter& self) {
      if (e->op != Op::Load || e->ref != stage) return self.operands_of(e);
      const std::optional<Offsets> offsets =
          offsets_of(m_, stage, std::span(e->operands).subspan(1));
      is_behind = is_behind && offsets && offsets->at(m_.vertical) == 0 && (*e)[0]->is(1);
      return offsets == lead ? ahead.value : e;
    });
    for (auto* stores : {&kernel.stores, &kernel.joined}) {
      for (Kernel::Store& store : *stores) store.value = forward(store.value);
    }
    return is_behind;
  }

  Module& m_;
  Nest& nest_;
  const Halos& counters_;
  const PlanOptions& options_;
  std::vector<Halos> halos_;
};

}  // namespace

void join_stages(Module& module, Nest& nest, const Halos& counters, const PlanOptions& options) {
  if (nest.rolled == kNone || nest.rolled != options.lattice.row || !nest.uncut.empty() ||
      !nest.strided.empty() || module.vertical == kNone || module.axes[module.vertical].is_periodic)
    return;
  Joiner joiner(module, nest, counters, options);
  int host = static_cast<int>(nest.kernels.size()) - 1;
  for (int k = host - 1; k >= 0; --k) {
    if (!joiner.join(k, host)) host = k;
  }
}

}  // namespace fencil
