#include "runtime/exec/compiled_step.hpp"

#include <algorithm>
#include <thread>

#include "runtime/exec/hazards.hpp"
#include "runtime/exec/loop_domains.hpp"
#include "runtime/exec/observer.hpp"
#include "runtime/field_copy.hpp"
#include "runtime/interpreter/evaluator.hpp"

namespace fencil {
namespace {

constexpr int64_t kElementsPerCopy = 1 << 16;

/// While it lives, the calling thread looks after the messages whenever it has finished some rows.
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
      statement_(statement) {
  if (statement.kind == Statement::Kind::Fold)
    totals_.assign(execution.scheduler.workers(), {statement.op, statement.value->dtype});
}

void CompiledStep::prepare(const std::vector<Piece>& pieces) {
  execution_.forget_wavefronts();
  hazards_ = find_hazards(environment_, statement_, pieces);
  per_run_ = {};
  for (auto& [field, box] : hazards_) {
    box = intersect(box, environment_.field(field).slice());
    if (!copies_.contains(field)) copies_[field] = environment_.field(field).blank_copy();
    per_run_.copied += box.volume();
  }
  // The old loops keep their splits of the mesh alive for the new ones to find.
  std::vector<WithLoop> loops;
  std::vector<WithLoop> late;
  for (const Piece& piece : pieces) add_loops(piece, loops, late);
  loops_ = std::move(loops);
  late_loops_ = std::move(late);
  rebind();
  for (const WithLoop& loop : loops_) {
    per_run_.stored += loop.stored_stages();
    if (peers && peers->has_messages()) per_run_.overlapped += loop.bounds().volume();
  }
  if (!execution_.loop_observer) return;
  PreparedStatement facts{statement_, pieces, {}, hazards_, per_run_.assigned, per_run_.colorized};
  for (const std::vector<WithLoop>* some : {&loops_, &late_loops_}) {
    for (const WithLoop& loop : *some) facts.loops.push_back(&loop);
  }
  execution_.loop_observer->note_loops(facts);
}

void CompiledStep::run() {
  begin();
  std::optional<Polling> polling;
  if (peers && peers->has_messages()) polling.emplace(execution_.workspace, *peers);
  for (const WithLoop& loop : loops_) loop.run(execution_.scheduler, totals_);
  if (polling) {
    peers->await_ghosts();
    for (const auto& hazard : hazards_) peers->copy_ghosts(hazard.first, copies_.at(hazard.first));
    for (const WithLoop& loop : late_loops_) loop.run(execution_.scheduler, totals_);
  }
  finish();
}

std::optional<AxisId> CompiledStep::row_axis() const {
  if (loops_.empty() || !hazards_.empty()) return std::nullopt;
  const std::optional<AxisId> axis = loops_[0].row_axis();
  return std::ranges::all_of(loops_, [&](const WithLoop& loop) { return loop.row_axis() == axis; })
             ? axis
             : std::nullopt;
}

Range CompiledStep::rows() const {
  Range all{INT64_MAX, INT64_MIN};
  for (const WithLoop& loop : loops_)
    all = {std::min(all.lb, loop.bounds().start[0]), std::max(all.ub, loop.bounds().stop[0])};
  return all;
}

void CompiledStep::begin() {
  for (const auto& [field, box] : hazards_) copy(field, box);
  for (Accumulator& total : totals_) total.clear();
}

void CompiledStep::run_rows(int64_t start, int64_t stop, int worker) {
  for (const WithLoop& loop : loops_) loop.run_on_worker(start, stop, worker, totals_);
}

void CompiledStep::finish() {
  if (!totals_.empty()) {
    for (const Accumulator& other : std::span(totals_).subspan(1)) totals_[0].add(other);
    if (peers) peers->combine(totals_[0]);
    totals_[0].add(evaluate(environment_, statement_.value));
    totals_[0].result().store(environment_.field(statement_.target).data);
  }
  execution_.counters.assigned += per_run_.assigned;
  execution_.counters.colorized += per_run_.colorized;
  execution_.counters.copied += per_run_.copied;
  execution_.counters.stored += per_run_.stored;
  execution_.counters.overlapped += per_run_.overlapped;
}

void CompiledStep::copy(FieldId field, const Box& box) {
  const ObservedActivity scope(environment_.observer, Activity::Copy, &statement_);
  const std::pair<const Field&, const Field&> ends(copies_.at(field), environment_.field(field));
  Work work{box};
  if (box.rank > 0 && !box.empty()) {
    const int outermost = ends.first.order()[0];
    work.tile[outermost] = 1 + kElementsPerCopy / (box.volume() / box.extent(outermost));
  }
  execution_.scheduler.run(
      work, [&ends](const Box& tile, int /*worker*/) { copy_box(ends.first, ends.second, tile); });
}

int64_t CompiledStep::origin_of(const Buffer& buffer) const {
  const FieldDecl& declared = m_.fields[buffer.field];
  const FieldId whole = declared.role == FieldRole::Color ? declared.of : buffer.field;
  const int64_t origin = environment_.field(buffer.field).origin();
  if (buffer.kind == Buffer::Kind::Output || !hazards_.contains(whole)) return origin;
  return origin - environment_.field(whole).origin() + copies_.at(whole).origin();
}

void CompiledStep::rebind() {
  for (std::vector<WithLoop>* loops : {&loops_, &late_loops_}) {
    for (WithLoop& loop : *loops)
      loop.bind_fields([this](const Buffer& buffer) { return origin_of(buffer); });
  }
}

void CompiledStep::add_loops(const Piece& piece, std::vector<WithLoop>& loops,
                             std::vector<WithLoop>& late) {
  const Segment& segment = statement_.segments[piece.segment];
  LoopDomains domains = find_loop_domains(execution_, segment, piece);
  if (totals_.empty()) {
    per_run_.assigned += domains.elements * std::ssize(segment.outputs);
    per_run_.colorized += domains.on_lattice * std::ssize(segment.outputs);
  }
  for (LoopDomains::Entry& entry : domains.entries) {
    entry.domain.polls = peers && peers->has_messages() && !entry.reads_ghosts;
    (entry.reads_ghosts ? late : loops)
        .emplace_back(environment_, *entry.nest, std::move(entry.domain), execution_.workspace,
                      execution_.caches.tile);
  }
}

}  // namespace fencil
