// Runs another executor's steps on this rank's slices, with the exchanges around them.
#pragma once

#include "runtime/engines/ranks/deep_rounds.hpp"

namespace fencil {

class RankExecutor final : public Executor {
 public:
  RankExecutor(Environment& environment, Executor& local, const GhostCosts& costs)
      : environment_(environment), local_(local), costs_(costs) {}

  std::unique_ptr<Step> make_step(const Statement& statement) override;
  void run(std::span<Step* const> steps) override;
  Backlog* backlog_for(const Statement* loop, std::span<const RoundStatement> round,
                       const Window& window) override;
  void settle(std::span<const Expr> controls) override;
  bool any(bool flag) override;

  const Mailbox& mailbox() const { return mailbox_; }
  /// How many mesh elements the steps have gone through in order to find their ghosts.
  int64_t elements_visited() const { return elements_visited_; }

 private:
  Environment& environment_;
  Executor& local_;
  GhostCosts costs_;
  Mailbox mailbox_;
  std::map<const Statement*, DeepRounds> loops_;
  int64_t elements_visited_ = 0;
  /// The local steps that run as one group. The vector is kept to save an allocation in each run.
  std::vector<Step*> together_;
};

}  // namespace fencil
