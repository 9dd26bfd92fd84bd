// Runs the rounds of one loop on a rank with deep ghosts, which deep_ghosts.hpp describes.
#pragma once

#include "runtime/engines/ranks/deep_ghosts.hpp"
#include "runtime/engines/ranks/exchange.hpp"
#include "runtime/run/executor.hpp"

namespace fencil {

class DeepRounds final : public Backlog {
 public:
  /// `among_ranks` runs a statement with its usual exchange, and `local` is the engine within it.
  DeepRounds(Environment& environment, Executor& among_ranks, Executor& local, Mailbox& mailbox,
             const Statement* loop, std::span<const RoundStatement> round);

  /// Collective. Returns this backlog, or null if the rounds run one by one.
  Backlog* begin_loop(const GhostCosts& costs);

  int64_t rounds() const override { return rounds_; }
  void add(Step& step) override;
  bool takes(const Statement& statement) override;
  void add(const Statement& statement, const Transfer& transfer) override;
  void release(const Step& step) override;
  void run() override;

 private:
  void plan(const GhostCosts& costs, bool may_block);
  void plan_exchange();
  /// Also asks for the local time block.
  void widen_steps();
  RoundSurvey::Role role_of(const Statement& statement) const;
  /// Fetches the ghosts again, unless they are deep enough for the statement.
  void use_ghosts(const Statement& statement);

  Environment& environment_;
  Communicator& ranks_;
  Executor& among_ranks_;
  Executor& local_;
  Mailbox& mailbox_;
  const Statement* loop_;
  std::span<const RoundStatement> round_;
  std::vector<RoundStatement> local_round_;
  std::map<const Step*, const Statement*> statements_;

  /// How often the steps had been prepared when the plan was made.
  int64_t preparations_ = kNone;
  RoundSurvey survey_;
  WideSlice slice_;
  std::map<const Statement*, LocalWork> work_;
  Exchange exchange_;
  int64_t rounds_ = 1;
  /// The local engine's time block, or null if the local steps run at once.
  Backlog* block_ = nullptr;
  /// Whether a wide step has got other sets, so that the rest of the loop runs round by round.
  bool is_outdated_ = false;
  /// How many layers of ghosts hold right values, or nothing if they have to be fetched.
  std::optional<int64_t> depth_;
  /// Whether the local block wants the transfers of the statement that is running.
  bool block_takes_ = false;
};

}  // namespace fencil
