#include "runtime/engines/ranks/deep_rounds.hpp"

#include "runtime/data/failures.hpp"
#include "runtime/engines/ranks/interior.hpp"
#include "runtime/engines/ranks/needs.hpp"
#include "runtime/engines/ranks/rank_step.hpp"
#include "runtime/run/observer.hpp"

namespace fencil {

DeepRounds::DeepRounds(Environment& environment, Executor& among_ranks, Executor& local,
                       Mailbox& mailbox, const Statement* loop,
                       std::span<const RoundStatement> round)
    : environment_(environment),
      ranks_(*environment.topology().ranks()),
      among_ranks_(among_ranks),
      local_(local),
      mailbox_(mailbox),
      loop_(loop),
      round_(round),
      local_round_(round.begin(), round.end()) {
  for (RoundStatement& each : local_round_) {
    if (!each.step) continue;
    statements_[each.step] = each.statement;
    each.step = ranked(each.step).local();
  }
}

Backlog* DeepRounds::begin_loop(const GhostCosts& costs) {
  int64_t preparations = 0;
  for (const RoundStatement& each : round_)
    preparations += each.step ? ranked(each.step).preparations() : 0;
  is_outdated_ = false;
  depth_.reset();
  if (preparations != preparations_) {
    preparations_ = kNone;
    plan(costs, true);
    if (slice_.needs_time_block && ranks_.any("time blocks", block_ == nullptr)) plan(costs, false);
    preparations_ = preparations;
  } else if (rounds_ > 1) {
    widen_steps();
  }
  return rounds_ > 1 ? this : nullptr;
}

void DeepRounds::plan(const GhostCosts& costs, bool may_block) {
  for (const RoundStatement& each : round_) {
    if (each.step) ranked(each.step).narrow();
  }
  const std::optional<RoundSurvey> survey = survey_round(environment_, loop_, round_);
  survey_ = survey.value_or(RoundSurvey());
  slice_ =
      survey ? choose_wide_slice(environment_, round_, survey_, costs, may_block) : WideSlice();
  rounds_ = slice_.rounds;
  block_ = nullptr;
  if (rounds_ == 1) return;
  plan_exchange();
  widen_steps();
  rounds_ = ranks_.least(std::min(rounds_, block_ ? block_->rounds() : rounds_));
}

void DeepRounds::plan_exchange() {
  work_.clear();
  std::vector<Demand> demands;
  for (const RoundStatement& each : round_) {
    if (!each.step || role_of(*each.statement) != RoundSurvey::Role::Wide) continue;
    const LocalWork& work = work_[each.statement] =
        wide_work(environment_, ranked(each.step).global_sets(), slice_.indices);
    std::ranges::move(demands_of(*each.statement, work), std::back_inserter(demands));
  }
  KnownSets sets;
  std::map<FieldId, Region> needs = find_needs(environment_, demands, sets);
  for (const FieldId id : survey_.swept) {
    ProductSet product = product_of(environment_.field(id).indices());
    for (size_t d = 0; d < product.size(); ++d) {
      const auto wide = slice_.indices.find(environment_.module().fields[id].axes[d]);
      if (wide != slice_.indices.end()) product[d] = intersect(product[d], wide->second);
    }
    needs[id] = Region(std::move(product));
  }
  exchange_ = Exchange(environment_, needs, mailbox_);
}

void DeepRounds::widen_steps() {
  const ObservedActivity scope(environment_.observer, Activity::Prepare);
  for (const RoundStatement& each : round_) {
    if (work_.contains(each.statement) && !ranked(each.step).is_wide())
      ranked(each.step).widen(work_.at(each.statement).resolved_sets);
  }
  block_ = nullptr;
  deferring(ranks_, [this] { block_ = local_.backlog_for(loop_, local_round_, slice_.window); });
}

RoundSurvey::Role DeepRounds::role_of(const Statement& statement) const {
  return is_outdated_ ? RoundSurvey::Role::Barrier : survey_.members.at(&statement).role;
}

void DeepRounds::use_ghosts(const Statement& statement) {
  const int64_t reach = survey_.members.at(&statement).reach;
  if (!depth_ || *depth_ < reach) {
    run();
    {
      const ObservedActivity scope(environment_.observer, Activity::Exchange, &statement);
      exchange_.start();
    }
    const ObservedActivity scope(environment_.observer, Activity::Wait, &statement);
    exchange_.finish();
    ++mailbox_.deep_exchanges;
    for (const FieldId id : survey_.swept) environment_.field(id).distributed->note_write();
  }
  depth_ = depth_.value_or(slice_.rounds * survey_.reach()) - reach;
}

void DeepRounds::add(Step& step) {
  const Statement& statement = *statements_.at(&step);
  const RoundSurvey::Role role = role_of(statement);
  if (role == RoundSurvey::Role::Barrier || ranked(&step).is_partial()) {
    run();
    among_ranks_.run(std::array{&step});
    return;
  }
  if (role == RoundSurvey::Role::Wide) use_ghosts(statement);
  Step* local = ranked(&step).local();
  deferring(ranks_, [&] { block_ ? block_->add(*local) : local_.run(std::array{local}); });
}

bool DeepRounds::takes(const Statement& statement) {
  const RoundSurvey::Role role = role_of(statement);
  if (role == RoundSurvey::Role::Barrier) {
    run();
    return false;
  }
  if (role == RoundSurvey::Role::Wide) use_ghosts(statement);
  block_takes_ = false;
  deferring(ranks_, [&] { block_takes_ = block_ && block_->takes(statement); });
  return block_takes_ || role == RoundSurvey::Role::Wide;
}

void DeepRounds::add(const Statement& statement, const Transfer& transfer) {
  const std::vector<AxisId>& axes = environment_.module().fields[statement.target].axes;
  ResolvedSet all{.axes = axes};
  for (int d = 0; d < transfer.box.rank; ++d)
    all.set.push_back({transfer.box.start[d], transfer.box.stop[d]});
  deferring(ranks_, [&] {
    if (transfer.box.empty()) return;
    for (const ResolvedSet& resolved :
         wide_work(environment_, {{all}}, slice_.indices).resolved_sets) {
      Transfer part = transfer;
      part.box = resolved.window.value_or(part.box);
      block_takes_ ? block_->add(statement, part) : part.run(part.box);
    }
  });
}

void DeepRounds::release(const Step& step) {
  if (role_of(*statements_.at(&step)) == RoundSurvey::Role::Wide) {
    run();
    is_outdated_ = true;
  } else if (block_) {
    deferring(ranks_, [&] { block_->release(*static_cast<const RankStep&>(step).local()); });
  }
}

void DeepRounds::run() {
  depth_.reset();
  // The block is emptied after a failure too, or its passes would run in the next call.
  try {
    if (block_) block_->run();
  } catch (...) {
    deferring(ranks_, [] { throw; });
  }
}

}  // namespace fencil
