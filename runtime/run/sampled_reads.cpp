#include "runtime/run/sampled_reads.hpp"

#include <algorithm>

#include "runtime/run/evaluator.hpp"

namespace fencil {
namespace {

/// Enough for an interpolation between 8 x 8 x 8 elements.
constexpr int64_t kMostPerPosition = 512;
/// The search recurses on the host's stack.
constexpr int kDeepestSampler = 128;

}  // namespace

SampledReads::SampledReads(Environment& environment, const Statement& statement,
                           const std::set<FieldId>& sampled)
    : environment_(environment), statement_(statement) {
  const std::vector<Expr> roots = expressions_of(statement);
  std::unordered_map<Expr, int64_t> paths;
  for (Expr e : topological_order(roots)) {
    int64_t count = e->op == Op::Field && sampled.contains(e->ref) ? 1 : 0;
    for (Expr operand : e->operands) count += paths[operand];
    if (count == 0) continue;
    if (count > kMostPerPosition || e->depth > kDeepestSampler || e->op == Op::Scan ||
        e->op == Op::Neighbor)
      return;
    paths[e] = count;
    readers_.insert(e);
    if (e->op == Op::Field) steering_axes_ |= e->axes;
    if (!is_move(e->op)) continue;
    if (readers_.contains((*e)[0]) || !(*e)[0]->free.empty()) return;
    indices_.push_back((*e)[0]);
    steering_axes_ |= (*e)[0]->axes;
  }
  // A kernel may round such a function in another way, and so read another element.
  if (std::ranges::any_of(topological_order(indices_), is_transcendental, &Node::op)) return;
  steering_fields_ = fields_in(indices_);
  per_position_ = 0;
  for (Expr root : roots) *per_position_ += paths[root];
}

std::vector<SampledReads::Element> SampledReads::find(
    std::span<const ResolvedSet> resolved_sets) const {
  Evaluator evaluator(environment_, indices_);
  std::vector<Element> found;
  for (const ResolvedSet& resolved : resolved_sets) visit_positions(resolved, 0, evaluator, found);
  return found;
}

void SampledReads::visit_positions(const ResolvedSet& resolved, size_t d, Evaluator& evaluator,
                                   std::vector<Element>& found) const {
  if (d == resolved.axes.size()) {
    for (const Output& output : statement_.segments[resolved.segment].outputs)
      visit(output.value, evaluator, found);
    return;
  }
  const Range& range = resolved.set[d];
  const int64_t stop = steering_axes_.has(resolved.axes[d]) ? range.ub : range.lb + 1;
  for (int64_t i = range.lb; i < stop; i = range.first_from(i + 1)) {
    evaluator.position[resolved.axes[d]] = i;
    visit_positions(resolved, d + 1, evaluator, found);
  }
}

void SampledReads::visit(Expr e, Evaluator& evaluator, std::vector<Element>& found) const {
  if (!readers_.contains(e)) return;
  if (is_move(e->op)) {
    const Scalar amount = evaluator((*e)[0]).value;
    int64_t& index = evaluator.position[e->ref];
    const int64_t here = index;
    index = e->op == Op::At ? amount.bits : apply(Op::Add, {DType::Int64, here}, amount).bits;
    visit((*e)[1], evaluator, found);
    index = here;
    return;
  }
  for (Expr operand : e->operands) visit(operand, evaluator, found);
  const std::byte* address = e->op == Op::Field ? evaluator.address(e->ref) : nullptr;
  if (!address) return;
  const Field& field = environment_.field(e->ref);
  Element& element = found.emplace_back(Element{e->ref, address - field.data});
  for (size_t d = 0; const AxisId axis : environment_.module().fields[e->ref].axes) {
    element.indices[d] = field.dimensions[d].period().wrap(evaluator.position[axis]);
    ++d;
  }
}

}  // namespace fencil
