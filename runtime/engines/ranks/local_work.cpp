#include "runtime/engines/ranks/local_work.hpp"

#include <algorithm>

#include "runtime/data/field_partition.hpp"

namespace fencil {
namespace {

/// Beyond these, a hull stands in for the runs of a range and for the pieces of a statement.
constexpr int64_t kMostRuns = 1 << 16;
constexpr size_t kMostWrittenBlocks = 16;

/// The legal indices of `range` among `within`. Gaps are kept only where ranks are cut, since they
/// make messages smaller there, and elsewhere only harder to pack.
Runs legal_runs(const Range& range, const Runs& within, bool keep_gaps) {
  if (within.empty()) return {};
  const int64_t first = range.first_from(within.front().start);
  const int64_t stop = std::min(range.last() + 1, within.back().stop);
  if (!keep_gaps || range.dense() || (stop - first) / range.step > kMostRuns)
    return intersect(runs_of(first, stop), within);
  Runs runs;
  for (int64_t i = first - (first - range.lb) % range.step; first < stop && i < stop;
       i += range.step)
    append(runs, {i, std::min(i + range.width, stop)});
  return intersect(runs, within);
}

/// Makes the blocks of a fold's Cartesian pieces. They share one global bound, so that a rank has
/// the same rows of each.
class FoldBlocks {
 public:
  FoldBlocks(Environment& environment, const Statement& statement, std::span<const Piece> pieces)
      : environment_(environment),
        m_(environment.module()),
        operands_(distributed_fields(environment, expressions_of(statement))) {
    for (const Piece& piece : pieces) {
      if (is_on_mesh(m_, environment.topology(), piece.axes)) continue;
      const std::vector<int> dimensions = dimensions_of(piece);
      for (size_t n = 0; n < dimensions.size(); ++n) {
        const Run own = extent_of(piece.axes[dimensions[n]], piece.set[dimensions[n]]);
        if (n == global_.size()) global_.push_back(own);
        global_[n] = {std::min(global_[n].start, own.start), std::max(global_[n].stop, own.stop)};
      }
    }
  }

  std::optional<Division> of(const Piece& piece, Expr term) const {
    Box bounds = bounds_of(piece.set);
    if (is_on_mesh(m_, environment_.topology(), piece.axes))
      return divide(m_, environment_.topology(), piece.axes, bounds);
    for (const FieldId id : distributed_fields(environment_, {{term}})) {
      if (std::optional<Division> own = slices_of_array(id, piece)) return own;
    }
    const std::vector<int> dimensions = dimensions_of(piece);
    for (size_t n = 0; n < dimensions.size(); ++n) {
      bounds.start[dimensions[n]] = global_[n].start;
      bounds.stop[dimensions[n]] = global_[n].stop;
    }
    Distribution distribution = environment_.topology().distribution();
    // Otherwise every rank would fetch all of its operands.
    if (!operands_.empty()) distribution.when = Distribution::When::Always;
    const std::optional<Slices> slices = distribution.cut(bounds, dimensions);
    return slices ? std::optional(Division{*slices}) : std::nullopt;
  }

 private:
  /// A host's array has no room for the ghosts that other blocks would need.
  std::optional<Division> slices_of_array(FieldId id, const Piece& piece) const {
    const Field& field = environment_.field(id);
    if (!field.share->array || field.indices().empty()) return std::nullopt;
    const Division& division = field.share->division();
    std::vector<Box> boxes(division.slices.boxes.size(), bounds_of(piece.set));
    for (int d = 0; d < std::ssize(field.dimensions); ++d) {
      if (!division.cuts(d)) continue;
      const int along = dimension_of(piece.axes, m_.fields[id].axes[d]);
      if (along == std::ssize(piece.axes)) return std::nullopt;
      for (size_t rank = 0; rank < boxes.size(); ++rank) {
        const Box& own = division.slices.boxes[rank];
        if (own.empty() || own.start[d] > field.dimensions[d].lo)
          boxes[rank].start[along] = own.start[d];
        if (own.empty() || own.stop[d] < field.dimensions[d].hi)
          boxes[rank].stop[along] = own.empty() ? own.start[d] : own.stop[d];
      }
    }
    return Division{{{}, std::move(boxes)}};
  }

  /// In the order of the first distributed operand, whatever the order in the text.
  std::vector<int> dimensions_of(const Piece& piece) const {
    std::vector<int> dimensions = cuttable(m_, piece.axes);
    if (operands_.empty()) return dimensions;
    std::ranges::sort(dimensions, {}, [&](int d) {
      return std::pair(dimension_of(m_.fields[operands_[0]].axes, piece.axes[d]), d);
    });
    return dimensions;
  }

  /// From where the operands start, so that blocks and slices nearly coincide.
  Run extent_of(AxisId axis, const Range& range) const {
    Run extent{range.lb, range.last() + 1};
    for (const FieldId id : operands_) {
      if (AxisSet::of(m_.fields[id].axes).has(axis))
        extent.start = std::min(extent.start, environment_.bounds(id, axis).lb);
    }
    return extent;
  }

  Environment& environment_;
  const Module& m_;
  std::vector<FieldId> operands_;
  /// For the first dimension that may be cut, the second, and so on.
  std::vector<Run> global_;
};

}  // namespace

LocalWork local_work(Environment& environment, const Statement& statement,
                     std::span<const Piece> pieces) {
  std::vector<std::optional<Division>> divisions(pieces.size());
  LocalWork work;
  if (statement.kind == Statement::Kind::Fold) {
    const FoldBlocks blocks(environment, statement, pieces);
    std::ranges::transform(pieces, divisions.begin(), [&](const Piece& piece) {
      return blocks.of(piece, statement.segments[piece.segment].outputs[0].value);
    });
    work.is_partial =
        std::ranges::any_of(divisions, [](const auto& division) { return division.has_value(); });
  } else {
    std::ranges::transform(pieces, divisions.begin(), [&](const Piece& piece) {
      const Field& target = environment.field(statement.segments[piece.segment].outputs[0].target);
      return target.share ? std::optional(target.share->division()) : std::nullopt;
    });
  }
  const int rank = environment.topology().ranks()->rank();
  for (size_t n = 0; n < pieces.size(); ++n) {
    // Its terms must count once.
    if (work.is_partial && !divisions[n] && rank != 0) continue;
    Piece piece = pieces[n];
    const Division division = divisions[n].value_or(Division());
    const Box bounds = bounds_of(piece.set);
    const Block own = division.indices_of(rank, bounds);
    Place place;
    for (int d = 0; d < bounds.rank; ++d)
      place[piece.axes[d]] = legal_runs(piece.set[d], own[d], division.cuts(d));
    if (std::ranges::any_of(place, [](const auto& entry) { return entry.second.empty(); }))
      continue;
    if (divisions[n]) piece.window = division.positions_of(rank, bounds);
    if (division.is_local()) piece.numbers = &division.owners->numbers;
    work.pieces.push_back(std::move(piece));
    work.places.push_back(std::move(place));
  }
  return work;
}

std::vector<Block> written_blocks(Environment& environment, const Statement& statement,
                                  std::span<const Piece> pieces, FieldId target) {
  const Field& field = environment.field(target);
  const Block all = block_of(field.indices());
  std::vector<Block> blocks;
  for (const Piece& piece : pieces) {
    if (std::ranges::count(statement.segments[piece.segment].outputs, target, &Output::target) == 0)
      continue;
    if (blocks.size() == kMostWrittenBlocks) return {all};
    Block& block = blocks.emplace_back(all);
    for (int d = 0; d < std::ssize(block); ++d) {
      block[d] = legal_runs(piece.along(environment.module().fields[target].axes[d]), all[d],
                            field.share->division().cuts(d));
    }
  }
  return blocks;
}

void require_in_array(Environment& environment, FieldId id, const Block& needed, Span span) {
  const Module& m = environment.module();
  const std::optional<Box>& array = environment.field(id).share->array;
  for (int d = 0; array && !is_empty(needed) && d < array->rank; ++d) {
    const Run hull{needed[d].front().start, needed[d].back().stop};
    if (hull.start >= array->start[d] && hull.stop <= array->stop[d]) continue;
    const FieldDecl& field = m.fields[id];
    fail_at(span,
            fmt::format("this rank's array for `{}` has {}, but this may read {}",
                        m.fields[field.role == FieldRole::Snapshot ? field.of : id].name,
                        describe(m, field.axes[d], array->start[d], array->stop[d]),
                        describe(m, field.axes[d], hull.start, hull.stop)),
            "give it a wider halo, or use an owned field");
  }
}

std::vector<FieldId> distributed_fields(Environment& environment, std::span<const Expr> roots) {
  std::vector<FieldId> fields;
  for (Expr e : topological_order(roots)) {
    if (e->op == Op::Field && environment.field(e->ref).share) fields.push_back(e->ref);
  }
  std::ranges::sort(fields);
  return fields;
}

}  // namespace fencil
