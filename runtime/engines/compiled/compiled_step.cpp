#include "runtime/engines/compiled/compiled_step.hpp"

#include <algorithm>
#include <thread>

#include "runtime/data/field_copy.hpp"
#include "runtime/engines/compiled/carried_folds.hpp"
#include "runtime/engines/compiled/moved_schedule.hpp"
#include "runtime/run/evaluator.hpp"
#include "runtime/run/hazards.hpp"
#include "runtime/run/observer.hpp"

namespace fencil {
namespace {

constexpr int64_t kElementsPerCopy = 1 << 16;

/// While a Polling exists, the thread that made it advances the messages after every few rows.
class Polling {
 public:
  Polling(Workspace& workspace, Peers& peers) : workspace_(workspace) {
    workspace.between_rows = [&peers, caller = std::this_thread::get_id()] {
      if (std::this_thread::get_id() == caller) peers.poll();
    };
  }
  Polling(const Polling&) = delete;
  Polling& operator=(const Polling&) = delete;
  ~Polling() { workspace_.between_rows = nullptr; }

 private:
  Workspace& workspace_;
};

}  // namespace

CompiledStep::CompiledStep(Execution& execution, const Statement& statement)
    : execution_(execution),
      environment_(execution.environment),
      m_(environment_.module()),
      statement_(statement),
      reads_(execution.scheduling.reads_of(statement)) {
  if (statement.kind == Statement::Kind::Fold) {
    totals_ = make_totals(environment_, statement, &execution.scheduler);
    execution.folds[&statement] = this;
  } else if (statement.segments.size() == 1) {
    carried_ = execution.compilation.code_of(statement.segments[0]).tables.carried;
  }
}

CompiledStep::~CompiledStep() { execution_.folds.erase(&statement_); }

CompiledStep* CompiledStep::next_fold() const {
  const auto found = carried_ ? execution_.folds.find(carried_) : execution_.folds.end();
  return found == execution_.folds.end() ? nullptr : found->second;
}

void CompiledStep::drop_terms() {
  if (CompiledStep* fold = next_fold()) fold->is_carried_ = false;
}

void CompiledStep::prepare(const std::vector<ResolvedSet>& resolved_sets) {
  execution_.forget_plans_with(*this);
  is_carried_ = false;
  if (totals_) totals_->prepare(resolved_sets);
  // The old schedule is still alive here, so the new one finds its splits of the mesh again.
  adopt(schedule_statement(execution_.scheduling, statement_, resolved_sets,
                           peers && peers->has_messages()));
  first_sets_ = sets_ = resolved_sets;
  is_prepared_ = true;
  report_loops();
}

bool CompiledStep::follow(const std::vector<ResolvedSet>& resolved_sets) {
  is_carried_ = false;
  const bool copies_stay =
      (schedule_.copies.empty() &&
       stays_without_hazards(environment_, statement_, reads_, sets_, resolved_sets)) ||
      find_hazards(environment_, statement_, resolved_sets) == schedule_.copies;
  if (!copies_stay ||
      !move_schedule(execution_.scheduling, schedule_, first_sets_, sets_, resolved_sets))
    return false;
  if (is_in_wavefront) execution_.forget_wavefronts_with(*this);
  for (WithLoop& loop : loops_) loop.bind_scalars(environment_);
  bool has_resized = false;
  for (size_t n = 0; n < sets_.size(); ++n) {
    has_resized = has_resized || !std::ranges::equal(sets_[n].set, resolved_sets[n].set, {},
                                                     &Range::count, &Range::count);
    sets_[n].set = resolved_sets[n].set;
  }
  if (has_resized && totals_) totals_->prepare(sets_);
  if (has_resized) report_loops();
  return true;
}

void CompiledStep::report_loops() const {
  if (!execution_.loop_observer) return;
  PreparedStatement facts{statement_,         sets_, {}, schedule_.copies, schedule_.elements,
                          schedule_.colorized};
  for (const std::vector<WithLoop>* some : {&loops_, &late_loops_}) {
    for (const WithLoop& loop : *some) facts.loops.push_back(&loop);
  }
  execution_.loop_observer->note_loops(facts);
}

void CompiledStep::adopt(StatementSchedule schedule) {
  per_run_ = {.assigned = schedule.elements, .colorized = schedule.colorized};
  for (const auto& [field, box] : schedule.copies) {
    const Field& original = environment_.field(field);
    if (!copies_.contains(field) || copies_[field].dimensions != original.dimensions)
      copies_[field] = original.blank_copy();
    per_run_.copied += box.volume();
  }
  for (const LoopSchedule& loop : schedule.loops) {
    per_run_.stored += loop.stored_stages();
    if (schedule.overlaps_messages) per_run_.overlapped += loop.work.bounds.volume();
  }
  // A profiler points at the old loops, so they must survive if an allocation fails.
  std::vector<WithLoop> loops = bind_loops(schedule.loops);
  late_loops_ = bind_loops(schedule.late_loops);
  loops_ = std::move(loops);
  // The loops refer to elements of the schedule's vectors, which a move leaves in place.
  schedule_ = std::move(schedule);
  rebind();
}

std::vector<WithLoop> CompiledStep::bind_loops(std::span<const LoopSchedule> schedules) const {
  std::vector<WithLoop> loops;
  loops.reserve(schedules.size());
  for (const LoopSchedule& schedule : schedules) {
    loops.emplace_back(environment_, execution_.compilation.nest(schedule.domain.nest), schedule,
                       execution_.workspace);
  }
  return loops;
}

void CompiledStep::run() {
  make_copies();
  begin();
  if (is_carried_) {
    finish();
    return;
  }
  std::optional<Polling> polling;
  if (schedule_.overlaps_messages) polling.emplace(execution_.workspace, *peers);
  for (const WithLoop& loop : loops_) loop.run(execution_.scheduler, receiver_);
  if (polling) {
    peers->await_ghosts();
    for (const auto& hazard : schedule_.copies)
      peers->copy_ghosts(hazard.first, copies_.at(hazard.first));
    for (const WithLoop& loop : late_loops_) loop.run(execution_.scheduler, receiver_);
  }
  finish();
}

void CompiledStep::begin() {
  receiver_ = totals_.get();
  if (CompiledStep* fold = next_fold()) {
    const auto has_terms = [](const WithLoop& loop) { return loop.nest().has_terms(); };
    fold->is_carried_ = fold->is_prepared_ && !fold->schedule_.overlaps_messages &&
                        covers_terms(sets_, fold->sets_) &&
                        std::ranges::all_of(loops_, has_terms) &&
                        std::ranges::all_of(late_loops_, has_terms);
    if (fold->is_carried_) receiver_ = fold->totals_.get();
  }
  if (receiver_ && !is_carried_) receiver_->clear();
}

void CompiledStep::run_rows(Run rows, int worker, std::optional<int64_t> prefetch_distance) {
  if (is_carried_) return;
  for (auto [field, box] : schedule_.copies) {
    const std::vector<AxisId>& axes = m_.fields[field].axes;
    const auto d = std::ranges::find(axes, m_.location(AxisSet::of(axes))) - axes.begin();
    box.start[d] = std::max(box.start[d], rows.start);
    box.stop[d] = std::min(box.stop[d], rows.stop);
    if (!box.empty()) copy_box(copies_.at(field), environment_.field(field), box);
  }
  for (const WithLoop& loop : loops_)
    loop.run_on_worker(rows, worker, receiver_, prefetch_distance);
}

void CompiledStep::finish() {
  execution_.counters.carried += std::exchange(is_carried_, false);
  if (totals_) totals_->conclude(peers);
  execution_.counters.assigned += per_run_.assigned;
  execution_.counters.colorized += per_run_.colorized;
  execution_.counters.copied += per_run_.copied;
  execution_.counters.stored += per_run_.stored;
  execution_.counters.overlapped += per_run_.overlapped;
}

FieldTotals& CompiledStep::run_terms() {
  make_copies();
  begin();
  for (const WithLoop& loop : loops_) loop.run(execution_.scheduler, receiver_);
  return static_cast<FieldTotals&>(*totals_);
}

void CompiledStep::make_copies() {
  for (const auto& [field, box] : schedule_.copies) {
    const ObservedActivity scope(environment_.observer, Activity::Copy, &statement_);
    const std::pair<const Field&, const Field&> ends(copies_.at(field), environment_.field(field));
    Work work{box};
    if (box.rank > 0 && !box.empty()) {
      const int outermost = ends.first.order()[0];
      work.tile[outermost] = 1 + kElementsPerCopy / (box.volume() / box.extent(outermost));
    }
    execution_.scheduler.run(work, [&ends](const Box& tile, int /*worker*/) {
      copy_box(ends.first, ends.second, tile);
    });
  }
}

int64_t CompiledStep::distance_to_copy(FieldId id) const {
  const FieldId whole = m_.whole_of(id);
  if (!schedule_.copies.contains(whole)) return 0;
  return copies_.at(whole).origin() - environment_.field(whole).origin();
}

void CompiledStep::rebind() {
  const auto origin_of = [this](const Buffer& buffer) {
    const bool may_be_copied = buffer.kind == Buffer::Kind::Input && !schedule_.copies.empty();
    return environment_.field(buffer.field).origin() +
           (may_be_copied ? distance_to_copy(buffer.field) : 0);
  };
  for (std::vector<WithLoop>* loops : {&loops_, &late_loops_}) {
    for (WithLoop& loop : *loops) loop.bind_fields(origin_of);
  }
}

}  // namespace fencil
