#include "runtime/engines/compiled/round_roles.hpp"

#include <algorithm>

#include "runtime/engines/compiled/sweep_axes.hpp"
#include "runtime/run/evaluator.hpp"
#include "runtime/run/sampled_reads.hpp"

namespace fencil {
namespace {

/// A sweep that reads further away than this is not worth waiting for.
constexpr int64_t kFarthestSweptRead = 64;
/// A single element costs about as much as this many positions of a sweep.
constexpr double kPositionsPerElement = 64;
constexpr double kFewElements = 256;
/// The largest field that is copied for each pass that reads it.
constexpr int64_t kMostHeldBytes = 64 << 10;

bool meets(std::span<const FieldId> fields, const std::set<FieldId>& others) {
  return std::ranges::any_of(fields, [&](FieldId id) { return others.contains(id); });
}

class RoleFinder {
 public:
  RoleFinder(SchedulingContext& context, std::span<const RoundMember> round, AxisId axis,
             TimeBlockSchedule& block)
      : context_(context),
        m_(context.environment.module()),
        round_(round),
        axis_(axis),
        block_(block) {}

  bool run() {
    for (const RoundMember& member : round_) {
      most_positions_ = std::max(most_positions_, member.positions());
      for (const FieldId target : targets_of(*member.statement)) {
        if (axis_cut_by(context_, target, axis_) != kNone) block_.swept.insert(target);
      }
    }
    for (const RoundMember& member : round_) block_.roles.push_back(role_of(member));
    const std::set<FieldId> late = targets_with(RoundRole::Sample);
    const std::set<FieldId> early = targets_with(RoundRole::Ahead);
    for (size_t n = 0; n < round_.size(); ++n) {
      const RoundMember& member = round_[n];
      if (meets(member.controls, block_.swept) || meets(member.controls, late)) return false;
      if (!keeps_order(*member.statement, block_.roles[n], early, late))
        block_.roles[n] = RoundRole::Barrier;
      if (block_.roles[n] == RoundRole::Barrier && !member.is_conditional) return false;
    }
    return true;
  }

 private:
  bool are_few(double elements) const {
    return elements <= std::max(most_positions_ / kPositionsPerElement, kFewElements);
  }

  RoundRole role_of(const RoundMember& member) {
    const Statement& statement = *member.statement;
    const std::vector<FieldId> targets = targets_of(statement);
    const auto either = [](bool may, RoundRole role) { return may ? role : RoundRole::Barrier; };
    if (!meets(targets, block_.swept)) {
      if (!meets(inputs_of(context_, statement), block_.swept)) return RoundRole::Ahead;
      return either(may_sample(member), RoundRole::Sample);
    }
    if (statement.kind == Statement::Kind::Fold)
      return either(may_scatter(member), RoundRole::Scatter);
    return statement.is_computed() ? either(may_sweep(member), RoundRole::Sweep)
                                   : RoundRole::Transfer;
  }

  bool may_sweep(const RoundMember& member) {
    const Statement& statement = *member.statement;
    const auto is_near = [&](FieldId id) {
      return !block_.swept.contains(id) ||
             distance_along(context_, statement, id, axis_, member.along(axis_)) <=
                 kFarthestSweptRead;
    };
    // The bands of a lattice follow from the schedules of its sweeps.
    return may_cut_along(context_, statement, axis_) &&
           (member.schedule ? member.schedule->runs_in_parts()
                            : !is_lattice_axis(context_, axis_)) &&
           std::ranges::all_of(inputs_of(context_, statement), is_near);
  }

  bool may_scatter(const RoundMember& member) {
    const auto is_read = [&](FieldId id) {
      const std::vector<AxisRead>& reads =
          context_.reads_of(*member.statement).along(axis_cut_by(context_, id, axis_));
      return std::ranges::count(reads, id, &AxisRead::field) > 0;
    };
    return !member.statement->value->uniform() && are_few(member.positions()) &&
           std::ranges::none_of(block_.swept, is_read);
  }

  bool may_sample(const RoundMember& member) {
    const Statement& statement = *member.statement;
    const auto is_cartesian_field = [&](FieldId id) {
      const AxisSet axes = AxisSet::of(m_.fields[id].axes);
      return !axes.empty() && m_.axes_of_kind(axes, AxisKind::Cartesian) == axes;
    };
    if (statement.kind != Statement::Kind::Assign ||
        !std::ranges::all_of(targets_of(statement), is_cartesian_field) ||
        (member.schedule && !member.schedule->runs_in_parts()))
      return false;
    const SampledReads& samples =
        samples_.try_emplace(&statement, context_.environment, statement, block_.swept)
            .first->second;
    return samples.per_position() &&
           are_few(static_cast<double>(*samples.per_position()) * member.positions());
  }

  std::set<FieldId> targets_with(RoundRole role) const {
    std::set<FieldId> all;
    for (size_t n = 0; n < round_.size(); ++n) {
      if (block_.roles[n] != role) continue;
      for (const FieldId target : targets_of(*round_[n].statement)) all.insert(target);
    }
    return all;
  }

  /// Whether the statement sees the right values of the fields that are written before the sweeps,
  /// and of those that are written after them. Notes the inputs that it needs a copy of.
  bool keeps_order(const Statement& statement, RoundRole role, const std::set<FieldId>& early,
                   const std::set<FieldId>& late) {
    if (role == RoundRole::Barrier) return true;
    const std::vector<FieldId> inputs = inputs_of(context_, statement);
    if (role == RoundRole::Sample) {
      if (meets(samples_.at(&statement).steering_fields(), late)) return false;
    } else if (meets(inputs, late) || meets(targets_of(statement), late)) {
      return false;
    }
    if (role != RoundRole::Sweep && role != RoundRole::Sample) return true;
    return std::ranges::all_of(inputs, [&](FieldId id) {
      // An `early` statement that writes a `late` field is a barrier.
      if (!m_.fields[id].axes.empty() && (!early.contains(id) || late.contains(id))) return true;
      if (context_.environment.field(id).addresses().size() > kMostHeldBytes) return false;
      block_.held.insert(id);
      return true;
    });
  }

  SchedulingContext& context_;
  const Module& m_;
  std::span<const RoundMember> round_;
  AxisId axis_;
  TimeBlockSchedule& block_;
  double most_positions_ = 0;
  std::map<const Statement*, SampledReads> samples_;
};

}  // namespace

double RoundMember::positions() const {
  double all = 0;
  for (const std::map<AxisId, Run>& set : sets) {
    double product = 1;
    for (const auto& entry : set) product *= static_cast<double>(entry.second.size());
    all += product;
  }
  return all;
}

Run RoundMember::along(AxisId axis) const {
  Run all;
  for (const std::map<AxisId, Run>& set : sets) {
    const Run own = set.contains(axis) ? set.at(axis) : Run{};
    if (own.size() == 0) continue;
    all = all.size() == 0 ? own : Run{std::min(all.start, own.start), std::max(all.stop, own.stop)};
  }
  return all;
}

RoundMember describe_member(Environment& environment, const RoundStatement& statement,
                            const StatementSchedule* schedule, const Window& window) {
  RoundMember member{statement, schedule};
  const auto value = [&](Expr e) {
    return std::clamp(evaluate(environment, e).bits, -Range::kLimit, Range::kLimit);
  };
  for (const Segment& segment : statement.statement->segments) {
    std::map<AxisId, Run>& set = member.sets.emplace_back();
    for (const AxisRange& range : segment.set) set[range.axis] = {value(range.lb), value(range.ub)};
    const FieldId target = segment.outputs[0].target;
    for (const AxisId axis : environment.module().fields[target].axes) {
      const Range bounds = environment.bounds(target, axis);
      Run& run = set.try_emplace(axis, Run{bounds.lb, bounds.ub}).first->second;
      const int64_t most = window.contains(axis) ? window.at(axis).size() : bounds.count();
      if (run.size() > most && window.contains(axis)) run.start = window.at(axis).start;
      run.stop = std::min(run.stop, run.start + most);
    }
  }
  return member;
}

std::vector<FieldId> inputs_of(SchedulingContext& context, const Statement& statement) {
  if (statement.kind == Statement::Kind::Keep)
    return {context.environment.module().fields[statement.target].of};
  return context.reads_of(statement).fields();
}

bool assign_roles(SchedulingContext& context, std::span<const RoundMember> round, AxisId axis,
                  TimeBlockSchedule& block) {
  return RoleFinder(context, round, axis, block).run();
}

}  // namespace fencil
