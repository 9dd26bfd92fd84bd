#include "runtime/engines/ranks/needs.hpp"

#include <algorithm>
#include <unordered_map>

#include "frontend/support/deep_stack.hpp"
#include "runtime/run/evaluator.hpp"

namespace fencil {
namespace {

/// The most product sets that are kept for one value. Beyond that they are united axis by axis.
constexpr size_t kMostNeeds = 64;
/// The most positions at which a computed index is evaluated.
constexpr int64_t kMostEvaluations = int64_t{1} << 25;
/// A longer move is taken to lead anywhere, so that no sum of moves overflows.
constexpr int64_t kLongestMove = int64_t{1} << 40;
constexpr int64_t kFar = Range::kLimit * 2;

/// A product of sets, by axis.
using Need = std::map<AxisId, KnownSets::Id>;

/// Whether this rank owns all indices of a distributed field along every dimension but `cut`.
bool is_only_cut(const Field& field, size_t cut) {
  const ProductSet all = product_of(field.indices());
  for (size_t d = 0; d < all.size(); ++d) {
    if (d != cut && field.distributed->own()[d] != all[d]) return false;
  }
  return true;
}

class Finder {
 public:
  Finder(Environment& environment, KnownSets& sets)
      : environment_(environment), m_(environment.module()), sets_(sets) {}

  std::map<FieldId, Region> run(std::span<const Demand> demands) {
    std::vector<Expr> roots(demands.size());
    std::ranges::transform(demands, roots.begin(), &Demand::value);
    const std::vector<Expr> order = topological_order(roots);
    for (Expr e : order) survey(e);
    for (const auto& [value, by_axis] : demands) {
      Need need;
      for (const auto& [axis, runs] : by_axis) need[axis] = sets_.intern(runs);
      add(value, need);
    }
    std::map<FieldId, Region> regions;
    for (auto e = order.rbegin(); e != order.rend(); ++e) {
      const auto entry = needs_.extract(*e);
      for (size_t n = 0; entry && n < entry.mapped().size(); ++n) {
        const Need& need = entry.mapped()[n];
        (*e)->op == Op::Field ? regions[(*e)->ref].add(block_in((*e)->ref, need)) : visit(*e, need);
      }
    }
    return regions;
  }

 private:
  void survey(Expr e) {
    const auto any = [&](const auto& marks) {
      return std::ranges::any_of(e->operands,
                                 [&](Expr operand) { return marks.contains(operand); });
    };
    const SliceAndGhosts* distributed =
        e->op == Op::Field ? environment_.field(e->ref).distributed.get() : nullptr;
    // On a decomposed mesh, a move may leave the halo even if it ends in no field.
    const bool may_leave = is_move(e->op) && environment_.topology().is_decomposed();
    if (distributed || may_leave || any(needs_)) needs_[e];
    if (!e->uniform() && (e->op == Op::Field || e->op == Op::Iterate || any(reads_data_)))
      reads_data_.insert(e);
  }

  ProductSet block_in(FieldId field, const Need& need) {
    ProductSet product = product_of(environment_.field(field).indices());
    for (size_t d = 0; d < product.size(); ++d) {
      const AxisId axis = m_.fields[field].axes[d];
      KnownSets::Id id = need.at(axis);
      if (m_.axes[axis].kind == AxisKind::Location && is_only_cut(environment_.field(field), d))
        id = sets_.subtracted(id, sets_.intern(environment_.field(field).distributed->own()[d]));
      const Runs& read = sets_[id];
      product[d] = m_.axes[axis].is_periodic && !product[d].empty() ? wrapped(read, product[d][0])
                                                                    : intersect(product[d], read);
    }
    return product;
  }

  Runs everywhere(AxisId axis) const {
    return m_.axes[axis].kind == AxisKind::Location ? runs_of(0, environment_.count(axis))
                                                    : runs_of(-kFar, kFar);
  }

  void add(Expr e, const Need& given) {
    const auto found = needs_.find(e);
    if (found == needs_.end()) return;
    Need need;
    for (const AxisId axis : e->axes) {
      need[axis] = given.contains(axis) ? given.at(axis) : sets_.intern(everywhere(axis));
      if (sets_[need[axis]].empty()) return;
    }
    std::vector<Need>& needs = found->second;
    const auto joins = [&](const Need& other) {
      const auto differs = [&](const auto& entry) { return other.at(entry.first) != entry.second; };
      return needs.size() == kMostNeeds || std::ranges::count_if(need, differs) <= 1;
    };
    for (auto other = std::ranges::find_if(needs, joins); other != needs.end();
         other = std::ranges::find_if(needs, joins)) {
      for (auto& [axis, set] : need) set = sets_.united(set, other->at(axis));
      needs.erase(other);
    }
    needs.push_back(std::move(need));
  }

  int64_t integer(Expr e) const { return std::clamp(evaluate(environment_, e).bits, -kFar, kFar); }

  void visit(Expr e, Need need) {
    if (is_move(e->op)) {
      add((*e)[0], need);
      const AxisId axis = e->op == Op::Neighbor ? m_.connectivities[e->ref].to : e->ref;
      if (e->op == Op::Neighbor || (*e)[1]->axes.has(axis))
        need[axis] = e->op == Op::Neighbor ? neighbors(e, need) : moved(e, need);
      if (e->op != Op::Neighbor && (*e)[1]->axes.has(axis)) require_held(e, sets_[need[axis]]);
      add((*e)[1], need);
    } else if (e->op == Op::Where) {
      const Runs inside = runs_of(integer((*e)[0]), integer((*e)[1]));
      const Runs& all = sets_[need.at(e->ref)];
      need[e->ref] = sets_.intern(intersect(all, inside));
      if (!sets_[need[e->ref]].empty()) add((*e)[2], need);
      need[e->ref] = sets_.intern(subtract(all, inside));
      if (!sets_[need[e->ref]].empty()) add((*e)[3], need);
    } else {
      if (e->op == Op::Scan)
        need[e->ref] = sets_.intern(runs_of(integer((*e)[0]), integer((*e)[1])));
      for (Expr operand : e->operands) add(operand, need);
    }
  }

  [[noreturn]] static void leave_halo(Expr move, const std::string& what) {
    fail_at(move->span, "this needs " + what + ", which is beyond this rank's halo",
            "give the mesh a wider halo, or assign the intermediate to a field");
  }

  void require_held(Expr move, const Runs& numbers) const {
    const Numbering* numbering =
        environment_.topology().is_decomposed() ? environment_.numbering(move->ref) : nullptr;
    for (size_t r = 0; numbering && r < numbers.size(); ++r) {
      for (int64_t n = numbers[r].start; n < numbers[r].stop; ++n) {
        if (numbering->position[n] < 0)
          leave_halo(move, fmt::format("element {} of {}", n, m_.axes[move->ref].name));
      }
    }
  }

  KnownSets::Id neighbors(Expr e, const Need& need) {
    const Connectivity& link = m_.connectivities[e->ref];
    // Only a sum goes through a table in lattice order, and it takes every slot.
    const int64_t slot = (*e)[0]->is_literal() && link.reorders == kNone ? (*e)[0]->attr : kNone;
    const KnownSets::Id sources = need.at(link.from);
    return sets_.remembered(KnownSets::Operation::Neighbors, {e->ref, slot, sources}, [&] {
      sets_.elements_visited += count(sets_[sources]);
      const Links links = environment_.links(e->ref);
      std::vector<int64_t> targets;
      targets.reserve(count(sets_[sources]) * (slot == kNone ? link.width : 1));
      for (const Run& run : sets_[sources]) {
        for (int64_t n = run.start; n < run.stop; ++n) {
          for (int s = 0; s < link.width; ++s) {
            const int32_t target = slot == kNone || s == slot ? links(n, s) : Table::kMissing;
            if (target == Links::kBeyondHalo)
              leave_halo(e, fmt::format("slot {} of {} at element {}", s, link.name, n));
            if (target >= 0) targets.push_back(target);
          }
        }
      }
      return runs_of(std::move(targets));
    });
  }

  KnownSets::Id moved(Expr e, const Need& need) {
    const AxisId axis = e->ref;
    Expr amount = (*e)[0];
    const AxisSet varying = amount->axes | (e->op == Op::Shift ? AxisSet::of(axis) : AxisSet());
    std::vector<int64_t> key = {static_cast<int>(e->op), axis, amount->id, sets_.round()};
    for (const AxisId source : varying) key.push_back(need.at(source));
    return sets_.remembered(KnownSets::Operation::Move, std::move(key), [&] {
      Runs all = everywhere(axis);
      if (!amount->uniform()) return intersect(computed(e, need, varying).value_or(all), all);
      const int64_t by = integer(amount);
      if (e->op == Op::At) return intersect(runs_of(by, by + 1), all);
      if (std::abs(by) > kLongestMove) return all;
      Runs runs = sets_[need.at(axis)];
      for (Run& run : runs) run = {run.start + by, run.stop + by};
      return intersect(runs, all);
    });
  }

  /// Returns the indices that a move leads to, if they follow from indices and scalars alone.
  std::optional<Runs> computed(Expr e, const Need& need, AxisSet varying) {
    Expr amount = (*e)[0];
    double positions = 1;
    for (const AxisId axis : varying) positions *= static_cast<double>(count(sets_[need.at(axis)]));
    if (reads_data_.contains(amount) || !amount->free.empty() || positions > kMostEvaluations)
      return std::nullopt;
    Evaluator evaluator(environment_, {{amount}});
    std::vector<int64_t> indices;
    const auto loop = [&](const auto& self, AxisSet axes) -> void {
      if (axes.empty()) {
        Scalar index = evaluator(amount).value;
        if (e->op == Op::Shift)
          index = apply(Op::Add, {DType::Int64, evaluator.position[e->ref]}, index);
        indices.push_back(std::clamp(index.bits, -kFar, kFar));
        evaluator.forget_if_full();
        return;
      }
      const AxisId axis = *axes;
      ++axes;
      for (const Run& run : sets_[need.at(axis)]) {
        for (evaluator.position[axis] = run.start; evaluator.position[axis] < run.stop;
             ++evaluator.position[axis])
          self(self, axes);
      }
    };
    loop(loop, varying);
    const auto is_far = [](int64_t index) { return std::abs(index) > kFar / 2; };
    if (m_.axes[e->ref].is_periodic && std::ranges::any_of(indices, is_far)) return std::nullopt;
    return runs_of(std::move(indices));
  }

  Environment& environment_;
  const Module& m_;
  KnownSets& sets_;
  /// Where each node is needed. Only nodes that may read a distributed field or leave the halo have
  /// an entry.
  std::unordered_map<Expr, std::vector<Need>> needs_;
  /// The nodes that vary with the elements of a field, or come from a loop that may end only under
  /// its guard. Uniform nodes are left out, since their
  /// values have already been fetched.
  std::unordered_set<Expr> reads_data_;
};

}  // namespace

std::map<FieldId, Region> find_needs(Environment& environment, std::span<const Demand> demands,
                                     KnownSets& sets) {
  std::map<FieldId, Region> regions;
  with_deep_stack(environment.module().depth(),
                  [&] { regions = Finder(environment, sets).run(demands); });
  return regions;
}

}  // namespace fencil
