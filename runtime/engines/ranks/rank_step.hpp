// Runs another executor's step on this rank's slice, with the exchange before it.
#pragma once

#include "runtime/engines/ranks/exchange.hpp"
#include "runtime/engines/ranks/known_sets.hpp"
#include "runtime/engines/ranks/local_work.hpp"
#include "runtime/run/executor.hpp"

namespace fencil {

class RankStep final : public Step, private Peers {
 public:
  RankStep(Environment& environment, const Statement& statement, std::unique_ptr<Step> local,
           Mailbox& mailbox, int64_t& elements_visited);

  /// Collective.
  void prepare(const std::vector<ResolvedSet>& resolved_sets) override;
  void run() override;
  void rebind() override { local_->rebind(); }

  /// A batch calls these around the run of local().
  void begin();
  /// If the local step has failed, this still receives the ghosts and joins the fold, so that no
  /// other rank waits forever.
  void finish();

  Step* local() const { return local_.get(); }
  bool exchanges() const { return !exchange_.empty(); }
  bool is_partial() const { return is_partial_; }
  /// The sets of all ranks together, and how often they have been prepared.
  const std::vector<ResolvedSet>& global_sets() const { return global_sets_; }
  int64_t preparations() const { return preparations_; }

  /// Lets local() compute these sets, with no exchange, until narrow(), begin() or prepare().
  void widen(const std::vector<ResolvedSet>& wide_sets);
  void narrow();
  bool is_wide() const { return is_wide_; }

 private:
  void plan_exchange(LocalWork& work);
  void check_arrays(const LocalWork& work) const;
  bool is_fold() const { return statement_.kind == Statement::Kind::Fold; }
  Observer* observer_if(bool wanted) const { return wanted ? environment_.observer : nullptr; }

  bool has_messages() const override { return exchanges() && !is_wide_; }
  void poll() override { ranks_.poll(); }
  void await_ghosts() override;
  void copy_ghosts(FieldId id, const Field& to) const override { exchange_.copy_ghosts(id, to); }
  void combine(Accumulator& total) override;
  void conclude(FieldTotals& totals) override;

  Environment& environment_;
  Communicator& ranks_;
  const Statement& statement_;
  std::unique_ptr<Step> local_;
  Mailbox& mailbox_;
  int64_t& elements_visited_;
  KnownSets sets_;
  std::vector<ResolvedSet> global_sets_;
  std::vector<ResolvedSet> own_sets_;
  int64_t preparations_ = 0;
  std::vector<FieldId> shares_;
  Exchange exchange_;
  /// What the step writes of each distributed target. An absent product set means the whole field.
  std::vector<std::pair<const Field*, std::optional<ProductSet>>> writes_;
  bool is_partial_ = false;
  bool is_wide_ = false;
  bool combined_ = false;
  FieldTotals* unconcluded_ = nullptr;
};

inline RankStep& ranked(Step* step) { return static_cast<RankStep&>(*step); }

}  // namespace fencil
