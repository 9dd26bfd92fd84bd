// Runs another executor's steps on this rank's slices, with the exchanges around them.
#pragma once

#include "runtime/engines/ranks/exchange.hpp"
#include "runtime/run/executor.hpp"

namespace fencil {

class RankExecutor final : public Executor {
 public:
  RankExecutor(Environment& environment, Executor& local)
      : environment_(environment), local_(local) {}

  std::unique_ptr<Step> make_step(const Statement& statement) override;
  void run(std::span<Step* const> steps) override;
  void settle(std::span<const Expr> controls) override;
  bool any(bool flag) override;

  const Mailbox& mailbox() const { return mailbox_; }
  /// How many mesh elements the steps have gone through in order to find their ghosts.
  int64_t elements_visited() const { return elements_visited_; }

 private:
  Environment& environment_;
  Executor& local_;
  Mailbox mailbox_;
  int64_t elements_visited_ = 0;
  /// The local steps that run as one group. The vector is kept to save an allocation in each run.
  std::vector<Step*> together_;
};

}  // namespace fencil
