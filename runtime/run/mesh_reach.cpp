#include "runtime/run/mesh_reach.hpp"

#include <unordered_map>

#include "frontend/passes/fetch_elements.hpp"
#include "frontend/support/deep_stack.hpp"
#include "runtime/data/failures.hpp"
#include "runtime/run/fencil.hpp"

namespace fencil {
namespace {

constexpr int kWhole = MeshSlices::kWhole;

class RingCounter {
 public:
  /// `fetches` says that the elements which are picked by their numbers come from their owners.
  RingCounter(const Topology& topology, const Module& module, bool fetches)
      : topology_(topology), m_(module), fetches_(fetches) {}

  /// An upper bound on the rings that the longest chain of moves crosses.
  int of(std::span<const Expr> roots) {
    int longest = 0;
    for (Expr e : topological_order(roots)) {
      int rings = 0;
      for (Expr operand : e->operands) rings = std::max(rings, known_.at(operand));
      longest = std::max(longest, known_[e] = std::min(rings + step_of(e), kWhole));
    }
    return longest;
  }

 private:
  int step_of(Expr e) {
    if (e->op == Op::Call) {
      Expr body = m_.functions[e->ref].body;
      return known_.contains(body) ? known_.at(body) : of({{body}});
    }
    if (e->op == Op::Neighbor) {
      const int rings = topology_.bound(request_for(m_, e->ref)).rings;
      return rings > topology_.slices()->rings() ? kWhole : rings;
    }
    if (e->op == Op::At && fetches_) return 0;
    return is_move(e->op) && location_named(m_.axes[e->ref].name) ? kWhole : 0;
  }

  const Topology& topology_;
  const Module& m_;
  bool fetches_;
  std::unordered_map<Expr, int> known_;
};

AxisSet mesh_locations(const Module& m) {
  AxisSet locations;
  for (AxisId axis = 0; axis < std::ssize(m.axes); ++axis) {
    if (location_named(m.axes[axis].name)) locations |= AxisSet::of(axis);
  }
  return locations;
}

}  // namespace

Program within_slices(Program program, const Topology& topology, bool is_checked) {
  if (!topology.slices() || topology.slices()->rings() == kWhole) return program;
  const AxisSet divided = mesh_locations(*program.module);
  return fetch_elements(std::move(program), divided, is_checked);
}

std::shared_ptr<const Topology> wide_enough(std::shared_ptr<const Topology> topology,
                                            const Program& program) {
  while (topology->slices() && topology->slices()->rings() < kWhole) {
    int rings = 0;
    together(topology->ranks(), [&] {
      // All ranks bind the tables in one order.
      for (ConnectivityId id = 0; id < std::ssize(program.module->connectivities); ++id)
        topology->bound(request_for(*program.module, id));
      Module& m = *program.module;
      RingCounter plain(*topology, m, false);
      RingCounter fetching(*topology, m, true);
      Rewriter inliner = call_inliner(m);
      for_each_statement(program.body, [&](const Statement& statement) {
        const std::vector<Expr> roots = expressions_of(statement);
        bool fetches = plain.of(roots) == kWhole;
        if (fetches)
          with_deep_stack(m.depth(),
                          [&] { fetches = can_fetch(m, statement, mesh_locations(m), inliner); });
        rings = std::max(rings, (fetches ? fetching : plain).of(roots));
      });
      topology->ranks()->agree("program", rings);
    });
    if (rings <= topology->slices()->rings()) break;
    topology = topology->with_rings(rings);
  }
  return topology;
}

}  // namespace fencil
