#include "runtime/service/step_watch.hpp"

#include <algorithm>
#include <ctime>
#include <set>

#include "jit/plan/iterations.hpp"
#include "runtime/data/failures.hpp"

namespace fencil {
namespace {

/// In nanoseconds.
constexpr int64_t kPatience = 1'000'000'000;
constexpr int64_t kAskingInterval = 4'000'000;

/// The clock is read for every few rows, so it is the one that costs least.
int64_t coarse_ticks() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

}  // namespace

StepWatch::StepWatch(Environment& environment, const Program& program, Scheduler& threads,
                     WithinStep ask)
    : threads_(threads), ask_(std::move(ask)), is_repeatable_(!environment.has_aliases()) {
  const Module& m = *program.module;
  std::set<FieldId> read;
  std::set<FieldId> written;
  for_each_statement(program.body, [&](const Statement& statement) {
    const std::vector<Expr> roots = expressions_of(statement);
    may_be_endless_ |= std::ranges::any_of(topological_order(roots), is_open_ended);
    is_repeatable_ &= !statement.is_loop() && statement.kind != Statement::Kind::Swap;
    for (const FieldId id : fields_in(roots)) read.insert(m.origin_of(id));
    for (const FieldId id : targets_of(statement)) written.insert(m.origin_of(id));
  });
  is_repeatable_ &= std::ranges::none_of(written, [&](FieldId id) {
    return m.fields[id].role == FieldRole::Parameter && read.contains(id);
  });
  environment.checkpoint = [this] { check(); };
  environment.between_rounds = [this, ask_host = environment.between_rounds] {
    due_ = coarse_ticks() + kPatience;
    ask_host();
  };
}

void StepWatch::begin() {
  host_ = std::this_thread::get_id();
  due_ = coarse_ticks() + kPatience;
  is_abandoned_.store(false, std::memory_order_relaxed);
}

void StepWatch::run(const Work& work, const Body& body) {
  // The host's thread may run out of tiles while another thread is stuck in one.
  may_be_endless_ ? threads_.run_watched(work, body, [this] { check(); })
                  : threads_.run(work, body);
}

void StepWatch::check() {
  if (!is_abandoned_ && std::this_thread::get_id() == host_ && coarse_ticks() > due_) {
    due_ = coarse_ticks() + kAskingInterval;
    try {
      ask_(may_be_endless_ || is_repeatable_);
    } catch (const Interrupted&) {
      is_abandoned_ = true;
    }
  }
  if (is_abandoned_)
    throw Interrupted(
        diagnose("interrupted within a statement, so its outputs are partly written"));
}

}  // namespace fencil
