#include "runtime/run/mesh_reach.hpp"

#include <unordered_map>

#include "runtime/data/failures.hpp"
#include "runtime/run/fencil.hpp"

namespace fencil {
namespace {

constexpr int kWhole = MeshSlices::kWhole;

class RingCounter {
 public:
  RingCounter(const Topology& topology, const Module& module) : topology_(topology), m_(module) {}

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
    return is_move(e->op) && location_named(m_.axes[e->ref].name) ? kWhole : 0;
  }

  const Topology& topology_;
  const Module& m_;
  std::unordered_map<Expr, int> known_;
};

}  // namespace

std::shared_ptr<const Topology> wide_enough(std::shared_ptr<const Topology> topology,
                                            const Program& program) {
  while (topology->slices() && topology->slices()->rings() < kWhole) {
    int rings = 0;
    together(topology->ranks(), [&] {
      // All ranks bind the tables in one order.
      for (ConnectivityId id = 0; id < std::ssize(program.module->connectivities); ++id)
        topology->bound(request_for(*program.module, id));
      RingCounter counter(*topology, *program.module);
      for_each_statement(program.body, [&](const Statement& statement) {
        rings = std::max(rings, counter.of(expressions_of(statement)));
      });
      topology->ranks()->agree("program", rings);
    });
    if (rings <= topology->slices()->rings()) break;
    topology = topology->with_rings(rings);
  }
  return topology;
}

}  // namespace fencil
