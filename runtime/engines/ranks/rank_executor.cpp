#include "runtime/engines/ranks/rank_executor.hpp"

#include "runtime/data/failures.hpp"
#include "runtime/engines/ranks/needs.hpp"
#include "runtime/engines/ranks/rank_step.hpp"
#include "runtime/run/evaluator.hpp"

namespace fencil {

std::unique_ptr<Step> RankExecutor::make_step(const Statement& statement) {
  return std::make_unique<RankStep>(environment_, statement, local_.make_step(statement), mailbox_,
                                    elements_visited_);
}

void RankExecutor::run(std::span<Step* const> steps) {
  while (!steps.empty()) {
    // Steps with no exchange between them may still form a wavefront.
    size_t count = 1;
    while (count < steps.size() && !ranked(steps[count - 1]).exchanges() &&
           !ranked(steps[count - 1]).is_partial() && !ranked(steps[count]).exchanges())
      ++count;
    together_.clear();
    for (Step* step : steps.first(count)) {
      ranked(step).begin();
      together_.push_back(ranked(step).local());
    }
    deferring(*environment_.topology().ranks(), [this] { local_.run(together_); });
    for (Step* step : steps.first(count)) ranked(step).finish();
    steps = steps.subspan(count);
  }
}

Backlog* RankExecutor::backlog_for(const Statement* loop, std::span<const RoundStatement> round,
                                   const Window& /*window*/) {
  if (costs_.time_blocking == TimeBlocking::Never) return nullptr;
  return loops_.try_emplace(loop, environment_, *this, local_, mailbox_, loop, round)
      .first->second.begin_loop(costs_);
}

bool RankExecutor::any(bool flag) {
  return environment_.topology().ranks()->any("sequence of steps", flag);
}

void RankExecutor::settle(std::span<const Expr> controls) {
  Communicator& ranks = *environment_.topology().ranks();
  uint64_t digest = 0;
  for (Expr e : controls) {
    if (e->op != Op::Field) {
      KnownSets sets;
      Exchange exchange(environment_, find_needs(environment_, {{Demand{e}}}, sets), mailbox_);
      ranks.agree("sequence of steps");
      exchange.start();
      exchange.finish();
    }
    digest = mix(digest, evaluate(environment_, e).bits);
  }
  ranks.agree("values of the scalars in index sets, offsets and conditions", digest);
}

}  // namespace fencil
