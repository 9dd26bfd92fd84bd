#include "runtime/engines/ranks/round_survey.hpp"

#include <algorithm>
#include <unordered_map>

#include "jit/plan/iterations.hpp"
#include "runtime/engines/ranks/rank_step.hpp"
#include "runtime/run/hazards.hpp"

namespace fencil {
namespace {

/// No ghosts are made deeper for a statement that reads further away.
constexpr int64_t kFarthestReach = 16;

/// All fields that a statement reads or writes.
std::vector<FieldId> fields_of(const Module& m, const Statement& statement) {
  std::vector<FieldId> fields = fields_in(expressions_of(statement));
  std::ranges::copy(targets_of(statement), std::back_inserter(fields));
  if (statement.kind == Statement::Kind::Keep) fields.push_back(m.fields[statement.target].of);
  return fields;
}

class Surveyor {
 public:
  Surveyor(Environment& environment, const Statement* loop, std::span<const RoundStatement> round)
      : environment_(environment), m_(environment.module()), round_(round) {
    if (loop && loop->kind == Statement::Kind::For) written_.insert(loop->target);
    for (const RoundStatement& each : round) {
      for (const FieldId id : targets_of(*each.statement)) written_.insert(id);
      // A copy takes the ghosts of its original along.
      if (each.statement->kind == Statement::Kind::Keep)
        written_.insert(m_.fields[each.statement->target].of);
    }
    std::ranges::copy_if(written_, std::inserter(survey_.swept, survey_.swept.end()),
                         [this](FieldId id) { return is_distributed(id); });
  }

  std::optional<RoundSurvey> run() {
    if (survey_.swept.empty() || !find_divided_axes()) return std::nullopt;
    for (const RoundStatement& each : round_) {
      const auto has_no_room = [&](FieldId id) {
        return m_.fields[m_.origin_of(id)].is_resized ||
               (is_distributed(id) && environment_.field(id).distributed->array);
      };
      const auto is_swept = [&](FieldId id) { return survey_.swept.contains(id); };
      const RoundSurvey::Member member = member_of(each);
      if (std::ranges::any_of(fields_of(m_, *each.statement), has_no_room) ||
          std::ranges::any_of(each.controls, is_swept) ||
          (member.role == RoundSurvey::Role::Barrier && !each.is_conditional))
        return std::nullopt;
      survey_.members[each.statement] = member;
    }
    return survey_;
  }

 private:
  bool is_distributed(FieldId id) const { return environment_.field(id).distributed != nullptr; }
  AxisSet axes_of(FieldId id) const { return AxisSet::of(m_.fields[id].axes); }

  /// Returns whether all swept fields are divided in one way: by the mesh, or along the same
  /// Cartesian axes.
  bool find_divided_axes() {
    const FieldId first = *survey_.swept.begin();
    survey_.is_on_mesh = environment_.field(first).distributed->partition().owners != nullptr;
    for (const FieldId id : survey_.swept) {
      const Partition& partition = environment_.field(id).distributed->partition();
      if ((partition.owners != nullptr) != survey_.is_on_mesh) return false;
      for (int d = 0; const AxisId axis : m_.fields[id].axes) {
        if (partition.cuts(d++)) survey_.divided |= AxisSet::of(axis);
      }
    }
    return survey_.is_on_mesh || std::ranges::all_of(survey_.swept, [&](FieldId id) {
             for (const AxisId axis : survey_.divided) {
               if (!axes_of(id).has(axis)) return false;
               if (m_.axes[axis].is_periodic &&
                   environment_.bounds(id, axis) != environment_.bounds(first, axis))
                 return false;
             }
             return m_.axes_of_kind(axes_of(id), AxisKind::Cartesian) == axes_of(id);
           });
  }

  RoundSurvey::Member member_of(const RoundStatement& each) {
    using Role = RoundSurvey::Role;
    const Statement& statement = *each.statement;
    const std::vector<FieldId> targets = targets_of(statement);
    const auto distributed = [this](FieldId id) { return is_distributed(id); };
    if (each.step && ranked(each.step).preparations() == 0) return {};
    if (statement.kind == Statement::Kind::If) return {Role::Local};
    if (std::ranges::none_of(fields_of(m_, statement), distributed)) {
      // A time block would compute only this rank's part of a field that has a divided axis.
      const auto has_divided_axis = [&](FieldId id) {
        return !(axes_of(id) & survey_.divided).empty() ||
               (survey_.is_on_mesh && m_.location(axes_of(id)) != kNone);
      };
      const bool is_alone = std::ranges::none_of(targets, has_divided_axis) &&
                            !(each.step && ranked(each.step).is_partial());
      return {is_alone ? Role::Local : Role::Barrier};
    }
    if (!std::ranges::all_of(targets, distributed) || statement.kind == Statement::Kind::Fold)
      return {};
    // The ghosts of a mesh are scattered, so only whole fields can be handed on.
    if (!each.step) {
      const bool moves_nothing =
          statement.kind == Statement::Kind::Swap && statement.ranges.empty();
      return {moves_nothing || !survey_.is_on_mesh ? Role::Wide : Role::Barrier};
    }
    // An `iterate` might not end on wrong values.
    const std::vector<ResolvedSet>& sets = ranked(each.step).global_sets();
    if (std::ranges::any_of(each.controls, [&](FieldId id) { return written_.contains(id); }) ||
        std::ranges::any_of(topological_order(expressions_of(statement)), is_open_ended) ||
        !find_hazards(environment_, statement, sets).empty())
      return {};
    const int64_t reach = survey_.is_on_mesh ? moves_of(statement) : distance_of(statement, sets);
    return reach > kFarthestReach ? RoundSurvey::Member() : RoundSurvey::Member{Role::Wide, reach};
  }

  int64_t distance_of(const Statement& statement, std::span<const ResolvedSet> sets) const {
    ReadPatterns reads(environment_, statement);
    int64_t farthest = 0;
    for (const AxisId axis : survey_.divided) {
      for (const ResolvedSet& resolved : sets) {
        const Run computed = {resolved.along(axis).lb, resolved.along(axis).last() + 1};
        for (const FieldId id : survey_.swept)
          farthest = std::max(farthest, reads.distance(id, axis, computed));
      }
    }
    return farthest;
  }

  /// The longest chain of moves that ends in a swept field.
  int64_t moves_of(const Statement& statement) const {
    std::unordered_map<Expr, int64_t> moves;
    int64_t most = 0;
    for (Expr e : topological_order(expressions_of(statement))) {
      if (e->op == Op::Field && survey_.swept.contains(e->ref)) moves[e] = 0;
      for (size_t n = 0; n < e->operands.size(); ++n) {
        if (!moves.contains((*e)[n])) continue;
        const bool is_moved = is_move(e->op) && n == 1;
        if (is_moved && e->op != Op::Neighbor && m_.axes[e->ref].kind == AxisKind::Location)
          return kFarDistance;
        const int64_t own = moves.at((*e)[n]) + (is_moved && e->op == Op::Neighbor);
        moves[e] = std::max(moves[e], own);
        most = std::max(most, own);
      }
    }
    return most;
  }

  Environment& environment_;
  const Module& m_;
  std::span<const RoundStatement> round_;
  std::set<FieldId> written_;
  RoundSurvey survey_;
};

}  // namespace

int64_t RoundSurvey::reach() const {
  int64_t all = 0;
  for (const auto& entry : members) all += entry.second.reach;
  return all;
}

std::optional<RoundSurvey> survey_round(Environment& environment, const Statement* loop,
                                        std::span<const RoundStatement> round) {
  if (environment.has_aliases() || environment.topology().is_decomposed()) return std::nullopt;
  return Surveyor(environment, loop, round).run();
}

}  // namespace fencil
