#include "runtime/engines/compiled/in_place.hpp"

#include <algorithm>
#include <unordered_map>

#include "jit/plan/index_ranges.hpp"
#include "runtime/data/field_allocation.hpp"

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

/// The share of its location's elements that a field holds.
double share_held(const Field& field, const Lattice& lattice) {
  for (const Dimension& d : field.dimensions) {
    const std::optional<Location> location = location_named(d.axis);
    const int64_t count = location ? lattice.numbering(*location).count() : 0;
    if (count > 0) return static_cast<double>(d.extent()) / static_cast<double>(count);
  }
  return 1;
}

}  // namespace

bool gains_in_place(const Module& module, const Segment& segment, const Lattice& lattice,
                    const std::vector<Field>& arguments) {
  const bool is_by_point = lattice.order == Lattice::Order::HostByPoint;
  // Blocks are cut along a row of consecutive elements.
  if (is_by_point && std::ranges::any_of(arguments, &Field::has_blocks)) return false;
  std::vector<Expr> roots;
  std::vector<FieldId> fields;
  double written = 1;
  for (const Output& output : segment.outputs) {
    roots.push_back(output.value);
    if (output.target >= std::ssize(arguments)) continue;
    fields.push_back(output.target);
    written = std::min(written, share_held(arguments[output.target], lattice));
  }
  for (Expr e : topological_order(roots)) {
    if (e->op == Op::Field && e->ref < std::ssize(arguments)) fields.push_back(e->ref);
  }
  // Colorized kernels keep to the rows that all their fields hold.
  const auto is_short = [&](FieldId id) {
    return 2 * share_held(arguments[id], lattice) < written;
  };
  std::unordered_map<Expr, int> known;
  const int hops = hops_of(module, roots, known);
  if (hops == 0 || std::ranges::any_of(fields, is_short)) return false;
  if (lattice.order == Lattice::Order::HostByColor) return true;

  // On one or two levels each column costs a cache line, beside which a table counts for little.
  const Halos counters = counters_of(module, segment);
  const bool has_few_levels =
      counters.contains(module.vertical) && counters.at(module.vertical).size() < 2;
  // Tables go through contiguous columns as one stream, and a colorized loop as one for each color.
  // Only the work that it saves on intermediates can pay for the extra streams.
  int streams = 0;
  for (const FieldId id : fields) {
    const std::vector<AxisId>& axes = module.fields[id].axes;
    if (axes.size() < 2 || !AxisSet::of(axes).has(module.vertical)) continue;
    const int inner = arguments[id].order().back();
    const bool has_columns = axes[inner] == module.vertical;
    if (has_columns && has_few_levels && arguments[id].dimensions[inner].extent() >= kFewLevels)
      return false;
    streams += has_columns ? 1 : is_by_point ? 3 : 0;
  }
  return streams <= 2 * std::min(hops, 2);
}

}  // namespace fencil
