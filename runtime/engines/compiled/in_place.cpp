#include "runtime/engines/compiled/in_place.hpp"

#include <algorithm>
#include <unordered_map>

namespace fencil {
namespace {

/// The length of the longest chain of neighbors. With calls, the result is an upper bound.
int hops_of(const Module& m, std::span<const Expr> roots, std::unordered_map<Expr, int>& known) {
  int longest = 0;
  for (Expr e : topological_order(roots)) {
    int hops = 0;
    for (Expr operand : e->operands) hops = std::max(hops, known.at(operand));
    if (Expr body = e->op == Op::Call ? m.functions[e->ref].body : nullptr)
      hops += known.contains(body) ? known.at(body) : hops_of(m, {{body}}, known);
    longest = std::max(longest, known[e] = hops + (e->op == Op::Neighbor));
  }
  return longest;
}

}  // namespace

bool gains_in_place(const Module& module, const Segment& segment, const Lattice& lattice,
                    const std::vector<Field>& arguments) {
  std::vector<Expr> roots;
  std::vector<FieldId> fields;
  for (const Output& output : segment.outputs) {
    roots.push_back(output.value);
    if (output.target < std::ssize(arguments)) fields.push_back(output.target);
  }
  std::unordered_map<Expr, int> known;
  const int hops = hops_of(module, roots, known);
  if (hops == 0 || lattice.order != Lattice::Order::HostByPoint) return hops > 0;

  // Where colors are interleaved, a colorized loop reads each field as several streams in place of
  // one. Only the work that it saves on intermediates can pay for the extra streams.
  for (Expr e : topological_order(roots)) {
    if (e->op == Op::Field && e->ref < std::ssize(arguments)) fields.push_back(e->ref);
  }
  int streams = 0;
  for (const FieldId id : fields) {
    const std::vector<AxisId>& axes = module.fields[id].axes;
    if (axes.size() < 2 || !AxisSet::of(axes).has(module.vertical)) continue;
    streams += axes[arguments[id].order().back()] == module.vertical ? 1 : 3;
  }
  return streams <= 2 * hops;
}

}  // namespace fencil
