#include "jit/plan/wrapped_reads.hpp"

#include <algorithm>

#include "frontend/ir/rewriter.hpp"
#include "jit/plan/index_ranges.hpp"
#include "jit/plan/nest_builder.hpp"
#include "jit/plan/windows.hpp"

namespace fencil {
namespace {

/// No kernel has more lanes, so a vector crosses the end of such a row only once.
constexpr int64_t kLeastCount = 16;
/// A wrapped read is a few operations deep, and is made of a few pieces.
constexpr int kDeepestRead = 6;

bool is_remainder(Expr e) {
  return (e->op == Op::Mod || e->op == Op::Fmod) && e->dtype == DType::Int64 && !e->uniform() &&
         (*e)[1]->uniform();
}

/// An index without the constant that is added to it, and that constant.
std::pair<Expr, int64_t> without_offset(Expr index) {
  const bool has_offset = index->op == Op::Add && (*index)[1]->is_literal() &&
                          (*index)[1]->attr > -kFarOffset && (*index)[1]->attr < kFarOffset;
  return has_offset ? std::pair((*index)[0], (*index)[1]->attr) : std::pair(index, int64_t{0});
}

/// Replaces the integers and the comparisons that have one value within the ranges of the counters.
Expr decided(Module& m, IndexRanges& ranges, Expr e) {
  if (e->uniform()) {
    const std::optional<Halo> range = ranges.of(e);
    if (range && range->size() == 0) return m.integer(range->least);
  }
  if (e->op == Op::And && e->dtype == DType::Bool && ((*e)[0]->is(0) || (*e)[1]->is(0)))
    return m.boolean(false);
  if (e->op == Op::Sub && e->dtype == DType::Int64 && (*e)[1]->is_literal())
    return m.apply(Op::Add, (*e)[0], m.apply(Op::Neg, {(*e)[1]}));
  if (e->op < Op::Eq || e->op > Op::Ge) return e;
  const std::optional<Halo> a = ranges.of((*e)[0]);
  const std::optional<Halo> b = ranges.of((*e)[1]);
  if (!a || !b) return e;
  // The comparison is one of the difference with 0.
  const Halo difference = *a + Halo{-b->most, -b->least};
  const auto at = [&](int64_t value) { return m.apply(e->op, m.integer(value), m.integer(0)); };
  Expr first = at(difference.least);
  const bool is_constant = at(difference.most) == first &&
                           at(std::clamp<int64_t>(0, difference.least, difference.most)) == first;
  return is_constant ? first : e;
}

class WrapSimplifier {
 public:
  WrapSimplifier(Module& module, const Halos& counters, const std::vector<Expr>& uniforms)
      : m_(module), counters_(counters), uniforms_(uniforms), ranges_(m_, counters, &uniforms) {}

  void run(std::span<Expr> values, AxisId vector_axis) {
    const std::vector<Expr> order = topological_order(values);
    if (std::ranges::none_of(order, [&](Expr e) { return is_remainder(e) || may_be_pieces(e); }))
      return;
    Rewriter simplify = simplifier({});
    for (Expr& value : values) value = simplify(value);

    const std::map<Expr, Expr, ById> usual = usual_scalars(values, vector_axis);
    if (usual.empty()) return;
    Expr are_usual = m_.boolean(true);
    for (const auto& [scalar, clamped] : usual)
      are_usual = m_.apply(Op::And, are_usual, m_.apply(Op::Eq, scalar, clamped));
    Rewriter assume = simplifier(usual);
    for (Expr& value : values) value = m_.choose(Op::Select, are_usual, assume(value), value);
  }

 private:
  struct ById {
    bool operator()(Expr a, Expr b) const { return a->id < b->id; }
  };

  /// The terms of a sum that is wrapped around `count`.
  struct Sum {
    Expr rest = nullptr;
    int64_t constant = 0;
  };

  /// `usual` has what replaces some scalars.
  Rewriter simplifier(const std::map<Expr, Expr, ById>& usual) {
    return {m_, [this, usual](Expr e, Rewriter& self) {
              if (usual.contains(e)) return usual.at(e);
              if (Expr wrapped = may_be_pieces(e) ? joined(e) : nullptr) e = wrapped;
              e = decided(m_, ranges_, self.operands_of(e));
              return is_remainder(e) ? reduced(e) : e;
            }};
  }

  /// Adds `term` to a sum, less any multiple of `count`.
  void add(Sum& sum, Expr term, Op op, Expr count, int depth) {
    if (term == count) return;
    if (term->is_literal() && term->attr > -kFarOffset && term->attr < kFarOffset) {
      sum.constant += op == Op::Add ? term->attr : -term->attr;
    } else if (depth > 0 && (term->op == Op::Add || term->op == Op::Sub)) {
      add(sum, (*term)[0], op, count, depth - 1);
      add(sum, (*term)[1], op == term->op ? Op::Add : Op::Sub, count, depth - 1);
    } else if (depth > 0 && term->op == Op::Mod && (*term)[1] == count &&
               is_far_from_overflow(ranges_, (*term)[0])) {
      add(sum, (*term)[0], op, count, depth - 1);
    } else {
      sum.rest = m_.apply(op, sum.rest, term);
    }
  }

  Expr reduced(Expr remainder) {
    Expr inner = (*remainder)[0];
    Expr count = (*remainder)[1];
    const std::optional<Halo> counts = ranges_.of(count);
    const std::optional<Halo> range = ranges_.of(inner);
    if (!counts || counts->least < 1 || !is_far_from_overflow(ranges_, inner)) return remainder;
    if (remainder->op == Op::Fmod && (!range || range->least < 0)) return remainder;
    if (range && range->least >= 0 && range->most < counts->least) return inner;
    Sum sum{m_.integer(0)};
    add(sum, inner, Op::Add, count, kDeepestRead);
    // The shortest offset puts neighbors next to each other.
    if (count->is_literal())
      sum.constant = Period{-(count->attr / 2), count->attr}.wrap(sum.constant);
    inner = m_.apply(Op::Add, sum.rest, m_.integer(sum.constant));
    return is_far_from_overflow(ranges_, inner) ? m_.apply(Op::Mod, inner, count) : remainder;
  }

  /// Whether `e` chooses between loads by the counter of one loop, or is a load at such a choice.
  bool may_be_pieces(Expr e, int depth = kDeepestRead) const {
    const auto is_by_counter = [&](Expr choice) {
      if (choice->op != Op::Select) return false;
      Expr condition = (*choice)[0];
      return condition->axes.size() == 1 && counters_.contains(*condition->axes) &&
             condition->depth <= kDeepestRead;
    };
    if (e->op == Op::Load)
      return std::ranges::any_of(std::span(e->operands).subspan(1), is_by_counter);
    if (depth == 0 || !is_by_counter(e)) return false;
    const auto field_of = [&](Expr side) {
      if (side->op != Op::Load && !may_be_pieces(side, depth - 1)) return kNone;
      while (side->op != Op::Load) side = (*side)[1];
      return side->ref;
    };
    const FieldId field = field_of((*e)[1]);
    return field != kNone && field == field_of((*e)[2]);
  }

  /// The counters along `axis` at which a comparison within `order` may change, with both ends.
  std::set<int64_t> cuts_of(std::span<const Expr> order, AxisId axis) {
    const Halo all = counters_.at(axis);
    std::set<int64_t> cuts = {all.least, all.most + 1};
    for (Expr e : order) {
      for (size_t i = 0; e->op >= Op::Eq && e->op <= Op::Ge && i < 2; ++i) {
        const std::optional<RowIndex> index = as_row_index((*e)[i]);
        const std::optional<Halo> limit = ranges_.of((*e)[1 - i]);
        if (!index || !limit || !e->axes.has(axis)) continue;
        for (const int64_t cut : {limit->least, limit->least + 1})
          cuts.insert(std::clamp(cut - index->offset, all.least, all.most));
      }
    }
    return cuts;
  }

  /// Returns one load at a wrapped index that equals `e` everywhere, or null.
  Expr joined(Expr e) {
    Expr choice = e->op == Op::Select
                      ? e
                      : *std::find_if(e->operands.begin() + 1, e->operands.end(),
                                      [](Expr index) { return index->op == Op::Select; });
    if ((*choice)[0]->axes.size() != 1 || e->depth > 4 * kDeepestRead) return nullptr;
    const AxisId axis = *(*choice)[0]->axes;
    if (!counters_.contains(axis) || counters_.at(axis).size() < 0 || m_.axes[axis].is_periodic)
      return nullptr;
    const std::set<int64_t> cuts = cuts_of(topological_order({{e}}), axis);
    Expr whole = nullptr;
    for (auto start = cuts.begin(); std::next(start) != cuts.end(); ++start) {
      Expr piece = as_wrapped_load(e, axis, {*start, *std::next(start) - 1});
      if (!piece || (whole && piece != whole)) return nullptr;
      whole = piece;
    }
    return whole;
  }

  /// Returns the load that wraps around its field, and equals `e` while the counter along `axis`
  /// lies in `part`. Returns null if there is none.
  Expr as_wrapped_load(Expr e, AxisId axis, Halo part) {
    Halos counters = counters_;
    counters[axis] = part;
    IndexRanges ranges(m_, counters, &uniforms_);
    Expr load = Rewriter(m_, [&](Expr node, Rewriter& self) {
      return decided(m_, ranges, self.operands_of(node));
    })(e);
    const auto bounds = load->op == Op::Load ? m_.known_bounds(load->ref, axis) : std::nullopt;
    if (!bounds) return nullptr;
    const std::vector<AxisId>& axes = m_.fields[load->ref].axes;
    std::vector<Expr> operands = load->operands;
    Expr& index = operands[1 + std::ranges::find(axes, axis) - axes.begin()];
    const std::optional<Halo> range = ranges.of(index);
    if (!range || range->least < bounds->first || range->most >= bounds->second) return nullptr;
    if (range->size() != part.size() ||
        (part.size() > 0 && without_offset(index).first != m_.index(axis)))
      return nullptr;
    const Period period{0, bounds->second - bounds->first};
    Expr inner = m_.apply(Op::Add, m_.index(axis),
                          m_.integer(period.wrap(range->least - part.least - bounds->first)));
    index = m_.apply(Op::Add, m_.apply(Op::Mod, inner, m_.integer(period.count)),
                     m_.integer(bounds->first));
    return m_.rebuild(load, std::move(operands));
  }

  /// For the scalars in wrapped reads along the lanes, the same scalars clamped to the values for
  /// which those reads are quick.
  std::map<Expr, Expr, ById> usual_scalars(std::span<const Expr> values, AxisId vector_axis) {
    std::map<Expr, Halo, ById> limits;
    const auto limit = [&](Expr scalar, Halo range) {
      if (!scalar->uniform() || ranges_.of(scalar)) return;
      Halo& all = limits.try_emplace(scalar, range).first->second;
      all = {std::max(all.least, range.least), std::min(all.most, range.most)};
    };
    const std::function<void(Expr, int)> limit_terms = [&](Expr sum, int depth) {
      if (depth == 0 || (sum->op != Op::Add && sum->op != Op::Sub)) {
        limit(sum, {-kFarOffset, kFarOffset});
        return;
      }
      for (Expr term : sum->operands) limit_terms(term, depth - 1);
    };
    for (Expr e : topological_order(values)) {
      for (size_t d = 0; e->op == Op::Load && d + 1 < e->operands.size(); ++d) {
        const auto [index, first] = without_offset((*e)[d + 1]);
        const auto bounds = m_.known_bounds(e->ref, m_.fields[e->ref].axes[d]);
        if (!is_remainder(index) || !index->axes.has(vector_axis) || !bounds ||
            first < bounds->first || bounds->second - first < kLeastCount)
          continue;
        limit((*index)[1], {kLeastCount, bounds->second - first});
        limit_terms((*index)[0], kDeepestRead);
      }
    }
    std::map<Expr, Expr, ById> usual;
    for (const auto& [scalar, range] : limits) {
      usual[scalar] = m_.apply(Op::Max, m_.apply(Op::Min, scalar, m_.integer(range.most)),
                               m_.integer(range.least));
    }
    return usual;
  }

  Module& m_;
  const Halos& counters_;
  const std::vector<Expr>& uniforms_;
  IndexRanges ranges_;
};

}  // namespace

std::optional<WrappedIndex> as_wrapped_index(Expr index) {
  const auto [remainder, first] = without_offset(index);
  if (remainder->op != Op::Mod || !is_remainder(remainder)) return std::nullopt;
  return WrappedIndex{(*remainder)[0], (*remainder)[1], first};
}

void simplify_wrapped_reads(Module& module, Kernel& kernel, const Halos& counters,
                            const std::vector<Expr>& uniforms) {
  std::vector<Expr> values(kernel.stores.size());
  std::ranges::transform(kernel.stores, values.begin(), &Kernel::Store::value);
  WrapSimplifier(module, counters, uniforms).run(values, kernel.vector_axis);
  for (size_t n = 0; n < values.size(); ++n) kernel.stores[n].value = values[n];
}

}  // namespace fencil
