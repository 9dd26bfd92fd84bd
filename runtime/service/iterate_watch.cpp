#include "runtime/service/iterate_watch.hpp"

#include <algorithm>

#include "frontend/support/laps.hpp"
#include "jit/plan/iterations.hpp"
#include "runtime/data/failures.hpp"

namespace fencil {
namespace {

/// In nanoseconds.
constexpr int64_t kPatience = 1'000'000'000;
constexpr int64_t kAskingInterval = 4'000'000;

}  // namespace

bool IterateWatch::is_needed(const Program& program) {
  bool found = false;
  for_each_statement(program.body, [&](const Statement& statement) {
    found =
        found || std::ranges::any_of(topological_order(expressions_of(statement)), is_open_ended);
  });
  return found;
}

IterateWatch::IterateWatch(Environment& environment, Scheduler& threads)
    : threads_(threads), ask_host_(environment.between_rounds) {
  environment.checkpoint = [this] { check(); };
  environment.between_rounds = [this] {
    due_ = ticks() + kPatience;
    ask_host_();
  };
}

void IterateWatch::begin() {
  host_ = std::this_thread::get_id();
  due_ = ticks() + kPatience;
  is_abandoned_ = false;
}

void IterateWatch::run(const Work& work, const Body& body) {
  threads_.run_watched(work, body, [this] { check(); });
}

void IterateWatch::check() {
  if (!is_abandoned_ && std::this_thread::get_id() == host_ && ticks() > due_) {
    due_ = ticks() + kAskingInterval;
    try {
      ask_host_();
    } catch (const Interrupted&) {
      is_abandoned_ = true;
    }
  }
  if (is_abandoned_)
    throw Interrupted(
        diagnose("interrupted within a statement, so its outputs are partly written"));
}

}  // namespace fencil
