#include "runtime/engines/ranks/rank_step.hpp"

#include <cstring>

#include "runtime/data/failures.hpp"
#include "runtime/engines/ranks/interior.hpp"
#include "runtime/run/field_totals.hpp"
#include "runtime/run/hazards.hpp"
#include "runtime/run/observer.hpp"

namespace fencil {
namespace {

void combine_totals(std::byte* into, const std::byte* other) {
  static_assert(std::is_trivially_copyable_v<Accumulator>);
  std::array<Accumulator, 2> totals = {Accumulator(Op::Add, DType::Int64),
                                       Accumulator(Op::Add, DType::Int64)};
  std::memcpy(totals.data(), into, sizeof(Accumulator));
  std::memcpy(&totals[1], other, sizeof(Accumulator));
  totals[0].add(totals[1]);
  std::memcpy(into, totals.data(), sizeof(Accumulator));
}

/// Collective. Sends each total to the ranks that hold its element of the target, and stores them.
/// `totals` is null on a rank that has failed, and then the agreement throws on all.
void conclude_among_ranks(FieldTotals* totals, Environment& environment, FieldId target) {
  Communicator& ranks = *environment.topology().ranks();
  std::map<int, std::string> letters;
  deferring(ranks, [&] { letters = totals->letters(); });
  if (environment.field(target).distributed) {
    letters = ranks.deliver(letters);
  } else {
    const std::vector<std::string> all = ranks.all_gather(letters[kNone]);
    letters.clear();
    for (int rank = 0; rank < ranks.size(); ++rank) {
      if (rank != ranks.rank()) letters[rank] = all[rank];
    }
  }
  deferring(ranks, [&] {
    for (const auto& entry : letters) totals->take(entry.second);
    totals->store();
  });
}

}  // namespace

RankStep::RankStep(Environment& environment, const Statement& statement,
                   std::unique_ptr<Step> local, Mailbox& mailbox, int64_t& elements_visited)
    : environment_(environment),
      ranks_(*environment.topology().ranks()),
      statement_(statement),
      local_(std::move(local)),
      mailbox_(mailbox),
      elements_visited_(elements_visited) {
  local_->peers = this;
}

void RankStep::prepare(const std::vector<ResolvedSet>& resolved_sets) {
  // A temporary that is resized may become distributed, or cease to be.
  shares_ = distributed_fields(environment_, expressions_of(statement_));
  exchange_ = {};
  is_wide_ = false;
  global_sets_ = resolved_sets;
  ++preparations_;
  LocalWork work = local_work(environment_, statement_, resolved_sets);
  is_partial_ = work.is_partial;
  check_arrays(work);
  if (!shares_.empty() || environment_.topology().is_decomposed()) plan_exchange(work);
  writes_.clear();
  for (const FieldId target : targets_of(statement_)) {
    const Field& field = environment_.field(target);
    if (!field.distributed) continue;
    if (is_fold()) writes_.emplace_back(&field, std::nullopt);
    for (ProductSet& product : written_products(environment_, statement_, resolved_sets, target)) {
      const bool whole = product == product_of(field.indices());
      writes_.emplace_back(&field, whole ? std::nullopt : std::optional(std::move(product)));
    }
  }
  own_sets_ = std::move(work.resolved_sets);
  local_->prepare(own_sets_);
  // No rank may start to wait for the messages of one that failed here.
  ranks_.agree("sequence of steps");
}

void RankStep::widen(const std::vector<ResolvedSet>& wide_sets) {
  is_wide_ = true;
  deferring(ranks_, [&] { local_->prepare(wide_sets); });
}

void RankStep::narrow() {
  if (std::exchange(is_wide_, false)) deferring(ranks_, [this] { local_->prepare(own_sets_); });
}

void RankStep::run() {
  begin();
  deferring(ranks_, [this] { local_->run(); });
  finish();
}

void RankStep::begin() {
  narrow();
  combined_ = false;
  const ObservedActivity scope(observer_if(exchanges()), Activity::Exchange, &statement_);
  exchange_.start();
}

void RankStep::finish() {
  await_ghosts();
  if (const ObservedActivity scope(observer_if(exchanges()), Activity::Wait, &statement_);
      exchanges())
    exchange_.finish();
  for (const auto& [field, product] : writes_)
    product ? field->distributed->note_write(*product) : field->distributed->note_write();
  if (!is_partial_) return;
  if (!environment_.module().fields[statement_.target].axes.empty()) {
    const ObservedActivity scope(environment_.observer, Activity::Wait, &statement_);
    conclude_among_ranks(std::exchange(unconcluded_, nullptr), environment_, statement_.target);
  } else if (!combined_) {
    Accumulator nothing(statement_.op, statement_.value->dtype);
    combine(nothing);
  }
}

void RankStep::plan_exchange(LocalWork& work) {
  // A round ends even if it fails, since the next one may have other scalars.
  const std::unique_ptr<KnownSets, void (*)(KnownSets*)> round(
      &sets_, [](KnownSets* sets) { sets->end_round(); });
  std::vector<Demand> demands = demands_of(statement_, work);
  if (is_fold() && statement_.value->uniform()) demands.push_back({statement_.value});
  exchange_ = Exchange(environment_, find_needs(environment_, demands, sets_), mailbox_);
  if (!exchange_.empty()) find_interiors(environment_, statement_, work, sets_);
  elements_visited_ += std::exchange(sets_.elements_visited, 0);
}

void RankStep::check_arrays(const LocalWork& work) const {
  std::set<FieldId> arrays(shares_.begin(), shares_.end());
  std::erase_if(arrays, [&](FieldId id) { return !environment_.field(id).distributed->array; });
  for (size_t n = 0; !arrays.empty() && n < work.resolved_sets.size(); ++n) {
    const Segment& segment = statement_.segments[work.resolved_sets[n].segment];
    for (const auto& [id, box] : boxes_loaded(environment_, segment, work.resolved_sets[n], arrays))
      require_in_array(environment_, id, product_of(box), segment.span);
  }
}

void RankStep::await_ghosts() {
  if (!exchange_.is_receiving()) return;
  {
    const ObservedActivity scope(environment_.observer, Activity::Wait, &statement_);
    ranks_.wait_for_received();
  }
  const ObservedActivity scope(environment_.observer, Activity::Exchange, &statement_);
  exchange_.receive();
}

void RankStep::combine(Accumulator& total) {
  combined_ = true;
  const ObservedActivity scope(observer_if(is_partial_), Activity::Wait, &statement_);
  if (is_partial_) ranks_.reduce(std::as_writable_bytes(std::span(&total, 1)), combine_totals);
}

// Sending totals starts with an agreement, which may throw. So it waits until finish().
void RankStep::conclude(FieldTotals& totals) {
  if (is_partial_) {
    unconcluded_ = &totals;
  } else {
    totals.store();
  }
}

}  // namespace fencil
