#include "runtime/run/sequence.hpp"

#include <algorithm>
#include <utility>

#include "runtime/data/failures.hpp"
#include "runtime/data/field_copy.hpp"
#include "runtime/data/gather.hpp"
#include "runtime/run/bounds.hpp"
#include "runtime/run/evaluator.hpp"
#include "runtime/run/observer.hpp"

namespace fencil {
namespace {

/// A loop pauses about this often, in nanoseconds, and at the latest after so many rounds.
constexpr int64_t kPauseInterval = 4'000'000;
constexpr int64_t kMostRoundsPerPause = 32;

/// The scalars and the single elements that uniform expressions are made of.
std::vector<Expr> scalars_in(std::span<const Expr> roots) {
  // An index that varies from place to place is computed by the kernels, and steers nothing here.
  std::vector<Expr> scalars = topological_order(roots);
  std::erase_if(scalars, [](Expr e) {
    // An Iterate has no value of its own, so its components stand for it.
    return !e->uniform() || e->op == Op::Iterate ||
           (e->op != Op::Field && e->op != Op::Get &&
            std::ranges::all_of(e->operands, &Node::uniform));
  });
  return scalars;
}

/// The parameters and temporaries that a statement writes, reads or asks for their bounds.
std::set<FieldId> fields_named_by(const Module& module, const Statement& statement) {
  std::set<FieldId> fields;
  for (const FieldId target : targets_of(statement)) fields.insert(module.origin_of(target));
  for (Expr e : topological_order(expressions_of(statement))) {
    if (field_named_by(e) != kNone) fields.insert(module.origin_of(field_named_by(e)));
  }
  for (const Statement& original : statement.originals)
    fields.merge(fields_named_by(module, original));
  return fields;
}

}  // namespace

Sequence::Sequence(Environment& environment, const std::vector<Statement>& body, Executor& engine,
                   Scheduler* threads)
    : environment_(environment), engine_(engine), swapped_(environment, threads) {
  Earlier earlier;
  entries_ = build(body, earlier);
  for_each(entries_, [this](Entry& entry) {
    if (entry.statement->kind == Statement::Kind::Swap) find_affected_steps(entry);
    // A condition that reads an element needs all of the round before.
    const bool waits = entry.statement->kind == Statement::Kind::While && entry.reads_elements;
    if (entry.statement->is_loop() && !waits) entry.round = round_of(entry.then_body);
  });
  step_round_ = round_of(entries_);
}

std::vector<Sequence::Entry> Sequence::build(const std::vector<Statement>& body, Earlier& earlier) {
  const auto note_writes = [&](const Statement& statement) {
    for (const FieldId target : targets_of(statement)) earlier.written.insert(target);
  };
  std::vector<Entry> entries;
  for (const Statement& statement : body) {
    Entry entry{&statement,
                statement.is_computed() ? engine_.make_step(statement) : nullptr,
                {environment_, statement}};
    // A `while` asks its condition after each round, and a `for` reads its bounds only once.
    if (statement.kind == Statement::Kind::While)
      for_each_statement(statement.then_body, note_writes);
    find_controls(entry, earlier);
    if (statement.kind == Statement::Kind::For)
      for_each_statement(statement.then_body, note_writes);
    if (statement.kind == Statement::Kind::Resize)
      earlier.resizes[statement.target] = {entry.controls, entry.foreseeable};
    // The target gets its memory now, so that a run allocates nothing.
    for (const FieldId target : targets_of(statement)) environment_.field(target);
    note_writes(statement);
    entry.then_body = build(statement.then_body, earlier);
    entry.else_body = build(statement.else_body, earlier);
    if (statement.kind == Statement::Kind::Swap && !entries.empty())
      entry.cause = entries.back().step ? entries.back().statement : entries.back().cause;
    entries.push_back(std::move(entry));
  }
  return entries;
}

void Sequence::find_controls(Entry& entry, const Earlier& earlier) {
  const Module& m = environment_.module();
  const Statement& statement = *entry.statement;
  std::vector<Expr> indices = sets_and_offsets_of(statement);
  entry.watched = scalars_in(indices);
  entry.has_fixed_sets = scalars_in(bounds_of_sets(statement)).empty();
  if (!statement.is_computed())
    std::ranges::copy(expressions_of(statement), std::back_inserter(indices));
  entry.steering = scalars_in(indices);
  entry.controls = fields_in(entry.steering);
  for (Expr e : entry.steering) {
    entry.reads_elements = entry.reads_elements || e->op != Op::Field;
    const bool is_given = e->op == Op::Field && m.fields[e->ref].role == FieldRole::Parameter;
    if (is_given && std::ranges::count(scalars_, e) == 0) scalars_.push_back(e);
  }
  for (const FieldId control : entry.controls) {
    const auto changes = [&](FieldId target) {
      return target == control || environment_.field(target).overlaps(environment_.field(control));
    };
    entry.foreseeable = entry.foreseeable && std::ranges::none_of(earlier.written, changes);
  }
  for (const FieldId id :
       earlier.resizes.empty() ? std::set<FieldId>() : fields_named_by(m, statement)) {
    if (!earlier.resizes.contains(id)) continue;
    const auto& [controls, foreseeable] = earlier.resizes.at(id);
    entry.resized.push_back(id);
    entry.controls.insert(entry.controls.end(), controls.begin(), controls.end());
    entry.foreseeable = entry.foreseeable && foreseeable;
  }
  entry.seen.resize(entry.watched.size() + entry.resized.size());
}

void Sequence::for_each(std::vector<Entry>& entries, const std::function<void(Entry&)>& visit) {
  for (Entry& entry : entries) {
    visit(entry);
    for_each(entry.then_body, visit);
    for_each(entry.else_body, visit);
  }
}

void Sequence::find_affected_steps(Entry& swap) {
  Step* before = nullptr;
  for_each(entries_, [&](const Entry& entry) {
    Step* previous = std::exchange(before, entry.step.get());
    if (!entry.step) return;
    const std::set<FieldId> fields = fields_named_by(environment_.module(), *entry.statement);
    if (!fields.contains(swap.statement->target) && !fields.contains(swap.statement->partner))
      return;
    // An engine may compute the terms of a fold in the step before it.
    if (entry.statement->kind == Statement::Kind::Fold && previous &&
        (swap.affected.empty() || swap.affected.back() != previous))
      swap.affected.push_back(previous);
    swap.affected.push_back(entry.step.get());
  });
}

std::vector<RoundStatement> Sequence::round_of(const std::vector<Entry>& block) {
  std::vector<RoundStatement> round;
  const auto add = [&](const auto& self, const std::vector<Entry>& entries,
                       bool is_conditional) -> bool {
    return std::ranges::all_of(entries, [&](const Entry& entry) {
      round.push_back({entry.statement, entry.step.get(), entry.controls, is_conditional});
      // An engine evaluates the sets before their time, when an `iterate` in them might not end.
      return !entry.statement->is_loop() && entry.statement->kind != Statement::Kind::Resize &&
             entry.statement->kind != Statement::Kind::Fetch &&
             std::ranges::count(entry.steering, Op::Get, &Node::op) == 0 &&
             self(self, entry.then_body, true) && self(self, entry.else_body, true);
    });
  };
  if (!add(add, block, false)) round.clear();
  return round;
}

void Sequence::offer_loops() {
  pace_of(nullptr, step_round_, std::nullopt);
  for_each(entries_, [this](Entry& entry) { pace_of(entry.statement, entry.round, std::nullopt); });
}

void Sequence::rebind() {
  for_each(entries_, [](const Entry& entry) {
    if (entry.step) entry.step->rebind();
  });
}

void Sequence::prepare(Entry& entry) {
  if (!entry.foreseeable || entry.reads_elements) engine_.settle(entry.steering);
  auto seen = entry.seen.begin();
  const auto differs = [&](int64_t now) { return std::exchange(*seen++, now) != now; };
  // If anything throws below, the statement is left unprepared.
  bool was_prepared = std::exchange(entry.prepared, false);
  std::optional<AxisSet> steered;
  for (Expr e : entry.watched) {
    if (differs(evaluate(environment_, e).bits) && was_prepared)
      steered = steered.value_or(AxisSet()) | entry.reads.steered_by(e);
  }
  for (const FieldId id : entry.resized)
    was_prepared = !differs(environment_.resizes(id)) && was_prepared;
  if (steered || !was_prepared) prepare_sets(entry, was_prepared ? steered : std::nullopt);
  entry.prepared = true;
  if (entry.statement->kind == Statement::Kind::Resize) resize(*entry.statement);
}

void Sequence::prepare_sets(Entry& entry, std::optional<AxisSet> steered) {
  {
    const ObservedActivity scope(environment_.observer, Activity::Prepare);
    for (const Statement& original : entry.statement->originals)
      check_bounds(environment_, original, resolve_sets(environment_, original));
    std::vector<ResolvedSet>& sets = steered && entry.has_fixed_sets ? entry.sets : entry.next_sets;
    if (&sets != &entry.sets) resolve_sets_again(environment_, *entry.statement, sets);
    if (!steered || !entry.reads.stay_inside(entry.sets, sets, *steered))
      check_bounds(environment_, *entry.statement, sets);
    entry.sets.swap(sets);
    if (!entry.step || (steered && entry.step->follow(entry.sets))) return;
  }
  if (backlog_) backlog_->release(*entry.step);
  const ObservedActivity scope(environment_.observer, Activity::Prepare);
  entry.step->prepare(entry.sets);
}

void Sequence::resize(const Statement& statement) {
  std::map<AxisId, Run> by_axis;
  for (const AxisRange& range : statement.ranges)
    by_axis[range.axis] = {evaluate(environment_, range.lb).bits,
                           evaluate(environment_, range.ub).bits};
  std::vector<Run> bounds;
  bounds.reserve(by_axis.size());
  for (const auto& entry : by_axis) bounds.push_back(entry.second);
  try {
    environment_.resize(statement.target, bounds);
  } catch (Error& error) {
    error.set_place(statement.span.located());
    throw;
  }
  // No rank may wait for the messages of one that had no memory.
  engine_.any(false);
}

Run Sequence::rounds_of(const Statement& loop) {
  return {evaluate(environment_, loop.ranges[0].lb).bits,
          evaluate(environment_, loop.ranges[0].ub).bits};
}

std::vector<Sequence::Entry>* Sequence::next_block(Entry& entry) {
  const Statement& statement = *entry.statement;
  if (statement.kind == Statement::Kind::For) {
    const Run rounds = rounds_of(statement);
    return rounds.start < rounds.stop ? &entry.then_body : nullptr;
  }
  if (statement.kind != Statement::Kind::If && statement.kind != Statement::Kind::While)
    return nullptr;
  return evaluate(environment_, statement.value).bits ? &entry.then_body : &entry.else_body;
}

void Sequence::foresee(std::vector<Entry>& entries, const std::set<FieldId>* known) {
  for (Entry& entry : entries) {
    const auto is_unknown = [&](FieldId id) { return known && !known->contains(id); };
    if (!entry.foreseeable || std::ranges::any_of(entry.controls, is_unknown)) continue;
    prepare(entry);
    if (std::vector<Entry>* block = next_block(entry)) foresee(*block, known);
  }
}

std::vector<std::vector<const Statement*>> Sequence::foreseen_batches() {
  foresee(entries_);
  std::vector<std::vector<const Statement*>> batches;
  add_batches(entries_, batches);
  return batches;
}

void Sequence::add_batches(std::vector<Entry>& entries,
                           std::vector<std::vector<const Statement*>>& batches) {
  bool is_open = false;
  for (Entry& entry : entries) {
    const bool joins = std::exchange(is_open, entry.step && entry.foreseeable);
    if (!entry.foreseeable) continue;
    if (std::vector<Entry>* block = next_block(entry)) add_batches(*block, batches);
    if (!entry.step) continue;
    if (!joins) batches.emplace_back();
    batches.back().push_back(entry.statement);
  }
}

void Sequence::run(std::vector<Entry>& entries) {
  for (size_t n = 0; n < entries.size(); ++n) {
    Entry& entry = entries[n];
    if (!entry.step) {
      run_other(entry);
      continue;
    }
    prepare(entry);
    pending_ = {entry.step.get()};
    for (; n + 1 < entries.size() && entries[n + 1].step && entries[n + 1].foreseeable; ++n) {
      prepare(entries[n + 1]);
      pending_.push_back(entries[n + 1].step.get());
    }
    if (!backlog_) {
      engine_.run(pending_);
      continue;
    }
    for (Step* step : pending_) backlog_->add(*step);
  }
}

bool Sequence::may_put_off(std::span<const RoundStatement> round, int64_t rounds) const {
  // Off a lattice, the statements of one round need no backlog to share a pass over memory.
  const Topology& topology = environment_.topology();
  return rounds == 1 ? round.size() > 1 && topology.lattice() && !topology.ranks()
                     : rounds > 1 && !round.empty();
}

Sequence::Pace Sequence::pace_of(const Statement* loop, std::span<const RoundStatement> round,
                                 std::optional<int64_t> rounds) {
  Backlog* backlog =
      may_put_off(round, rounds.value_or(2)) ? engine_.backlog_for(loop, round, {}) : nullptr;
  if (!backlog || (rounds == 1 && !backlog->suits_one_round())) return {};
  if (!rounds) return {backlog, backlog->rounds()};
  // Groups of equal size leave no short one at the end.
  const int64_t groups = (*rounds - 1) / backlog->rounds() + 1;
  return {backlog, (*rounds - 1) / groups + 1};
}

template <typename GoesOn>
void Sequence::repeat(std::vector<Entry>& body, Pace pace, int64_t rounds, const GoesOn& goes_on) {
  OpenLoop loop{rounds, innermost_};
  innermost_ = &loop;
  const auto end_backlog = [&] {
    innermost_ = loop.outer;
    if (backlog_) std::exchange(backlog_, nullptr)->run();
  };
  backlog_ = pace.backlog;
  try {
    // All ranks pause after the same rounds, so they agree on how many lie between two pauses.
    for (int64_t between = pace.at_a_time, left = between; goes_on(); --left) {
      if (left == 0) {
        const bool is_due = ticks() - last_pause_ > kPauseInterval;
        if (is_due) last_pause_ = ticks();
        if (is_due && environment_.between_rounds) environment_.between_rounds();
        const bool was_due = engine_.any(is_due);
        if (!backlog_) between = was_due ? 1 : std::min(2 * between, kMostRoundsPerPause);
        left = between;
      }
      run(body);
      ++loop.done;
      if (backlog_ && left == 1) backlog_->run();
      if (environment_.observer) environment_.observer->end_round();
    }
  } catch (...) {
    // The fields get the results of all statements before the one that has failed.
    end_backlog();
    throw;
  }
  end_backlog();
}

double Sequence::progress() const {
  double share = 0;
  for (const OpenLoop* loop = innermost_; loop; loop = loop->outer) {
    share = loop->rounds > 0
                ? (static_cast<double>(loop->done) + share) / static_cast<double>(loop->rounds)
                : 0;
  }
  return share;
}

void Sequence::run_other(Entry& entry) {
  const Statement& statement = *entry.statement;
  if (statement.kind == Statement::Kind::While) {
    repeat(entry.then_body, pace_of(&statement, entry.round, std::nullopt), 0, [&] {
      prepare(entry);
      return evaluate(environment_, statement.value).bits != 0;
    });
    return;
  }
  prepare(entry);
  if (statement.kind == Statement::Kind::For) {
    Run rounds = rounds_of(statement);
    std::byte* counter = environment_.field(statement.target).data;
    const int64_t count = std::clamp(rounds.stop, -Range::kLimit, Range::kLimit) -
                          std::clamp(rounds.start, -Range::kLimit, Range::kLimit);
    try {
      repeat(entry.then_body, pace_of(&statement, entry.round, count), count, [&] {
        if (rounds.start >= rounds.stop) return false;
        Scalar{DType::Int64, rounds.start++}.store(counter);
        return true;
      });
    } catch (Error& error) {
      if (error.diagnostic().place.text().empty()) throw;
      error.add_note(
          {fmt::format("in the round with {} = {}",
                       environment_.module().fields[statement.target].name, rounds.start - 1)});
      throw;
    }
  } else if (statement.kind == Statement::Kind::If) {
    run(*next_block(entry));
  } else if (statement.kind == Statement::Kind::Swap) {
    swapped_.run(statement, entry.cause,
                 backlog_ && backlog_->takes(statement) ? backlog_ : nullptr);
    for (Step* step : entry.affected) step->rebind();
  } else if (statement.kind == Statement::Kind::Keep) {
    keep(statement);
  } else if (statement.kind == Statement::Kind::Fetch) {
    const ObservedActivity scope(environment_.observer, Activity::Wait, &statement);
    fetch_from_owners(*environment_.topology().ranks(), environment_.field(statement.target),
                      environment_.field(statement.value->ref),
                      environment_.field(statement.elements->ref));
  }
}

void Sequence::keep(const Statement& statement) {
  const Field& copy = environment_.field(statement.target);
  const Field& original = environment_.field(environment_.module().fields[statement.target].of);
  if (backlog_ && backlog_->takes(statement)) {
    backlog_->add(statement,
                  {Transfer::Kind::Copy, &copy, copy.data, original.data, copy.bounds()});
    return;
  }
  const ObservedActivity scope(environment_.observer, Activity::Copy, &statement);
  copy_slice(copy, original);
}

void Sequence::run(int64_t steps, const AfterStep& after_step) {
  const auto restore = [this] {
    if (backlog_) backlog_->run();
    if (swapped_.restore()) rebind();
  };
  int64_t begun = 0;
  int64_t reported = 0;
  const auto report = [&](int64_t done) {
    while (reported < done) {
      ++reported;
      ++steps_done_;
      if (after_step) after_step(reported);
    }
  };
  try {
    // The engine chooses the pace from the schedules that the statements have.
    const auto look_ahead = [this] {
      if (!scalars_.empty()) engine_.settle(scalars_);
      foresee(entries_);
    };
    if (may_put_off(step_round_, steps)) look_ahead();
    const Pace pace = pace_of(nullptr, step_round_, steps);
    steps_at_a_time_ = pace.at_a_time;
    std::optional<ObservedRun> observed;
    repeat(entries_, pace, steps, [&] {
      if (begun == steps) restore();
      if (begun == steps || begun - reported == pace.at_a_time) {
        if (observed && environment_.observer) environment_.observer->note_steps(begun - reported);
        observed.reset();
        report(begun);
      }
      if (begun == steps) return false;
      ++begun;
      if (!observed) observed.emplace(environment_.observer);
      look_ahead();
      return true;
    });
  } catch (const Interrupted&) {
    steps_done_ += std::max<int64_t>(begun - 1 - reported, 0);
    restore();
    throw;
  } catch (...) {
    restore();
    report(begun - 1);
    throw;
  }
}

}  // namespace fencil
