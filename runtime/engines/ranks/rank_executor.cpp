#include "runtime/engines/ranks/rank_executor.hpp"

#include <cstring>

#include "runtime/data/failures.hpp"
#include "runtime/engines/ranks/interior.hpp"
#include "runtime/run/evaluator.hpp"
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

class RankStep final : public Step, private Peers {
 public:
  RankStep(Environment& environment, const Statement& statement, std::unique_ptr<Step> local,
           Mailbox& mailbox, int64_t& elements_visited)
      : environment_(environment),
        ranks_(*environment.topology().ranks()),
        statement_(statement),
        local_(std::move(local)),
        mailbox_(mailbox),
        elements_visited_(elements_visited) {
    local_->peers = this;
  }

  void prepare(const std::vector<ResolvedSet>& resolved_sets) override {
    // A temporary that is resized may become distributed, or cease to be.
    shares_ = distributed_fields(environment_, expressions_of(statement_));
    exchange_ = {};
    LocalWork work = local_work(environment_, statement_, resolved_sets);
    is_partial_ = work.is_partial;
    check_arrays(work);
    if (!shares_.empty() || environment_.topology().is_decomposed()) plan_exchange(work);
    writes_.clear();
    for (const FieldId target : targets_of(statement_)) {
      const Field& field = environment_.field(target);
      if (!field.distributed) continue;
      if (is_fold()) writes_.emplace_back(&field, std::nullopt);
      for (ProductSet& product :
           written_products(environment_, statement_, resolved_sets, target)) {
        const bool whole = product == product_of(field.indices());
        writes_.emplace_back(&field, whole ? std::nullopt : std::optional(std::move(product)));
      }
    }
    local_->prepare(work.resolved_sets);
    // No rank may start to wait for the messages of one that failed here.
    ranks_.agree("sequence of steps");
  }

  void run() override {
    begin();
    deferring(ranks_, [this] { local_->run(); });
    finish();
  }

  void rebind() override { local_->rebind(); }

  Step* local() const { return local_.get(); }
  bool exchanges() const { return !exchange_.empty(); }
  bool is_partial() const { return is_partial_; }

  void begin() {
    combined_ = false;
    const ObservedActivity scope(observer_if(exchanges()), Activity::Exchange, &statement_);
    exchange_.start();
  }

  /// Completes the step. If the local step has failed, this still receives the ghosts and joins the
  /// fold, so that no other rank waits forever.
  void finish() {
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

 private:
  void plan_exchange(LocalWork& work) {
    // A round ends even if it fails, since the next one may have other scalars.
    const std::unique_ptr<KnownSets, void (*)(KnownSets*)> round(
        &sets_, [](KnownSets* sets) { sets->end_round(); });
    std::vector<Demand> demands = demands_of(statement_, work);
    if (is_fold() && statement_.value->uniform()) demands.push_back({statement_.value});
    exchange_ = Exchange(environment_, find_needs(environment_, demands, sets_), mailbox_);
    if (!exchange_.empty()) find_interiors(environment_, statement_, work, sets_);
    elements_visited_ += std::exchange(sets_.elements_visited, 0);
  }

  void check_arrays(const LocalWork& work) const {
    std::set<FieldId> arrays(shares_.begin(), shares_.end());
    std::erase_if(arrays, [&](FieldId id) { return !environment_.field(id).distributed->array; });
    for (size_t n = 0; !arrays.empty() && n < work.resolved_sets.size(); ++n) {
      const Segment& segment = statement_.segments[work.resolved_sets[n].segment];
      for (const auto& [id, box] :
           boxes_loaded(environment_, segment, work.resolved_sets[n], arrays))
        require_in_array(environment_, id, product_of(box), segment.span);
    }
  }

  bool is_fold() const { return statement_.kind == Statement::Kind::Fold; }

  // Sending totals starts with an agreement, which may throw. So it waits until finish().
  void conclude(FieldTotals& totals) override {
    if (is_partial_) {
      unconcluded_ = &totals;
    } else {
      totals.store();
    }
  }

  void poll() override { ranks_.poll(); }
  Observer* observer_if(bool wanted) const { return wanted ? environment_.observer : nullptr; }
  void await_ghosts() override {
    if (!exchange_.is_receiving()) return;
    {
      const ObservedActivity scope(environment_.observer, Activity::Wait, &statement_);
      ranks_.wait_for_received();
    }
    const ObservedActivity scope(environment_.observer, Activity::Exchange, &statement_);
    exchange_.receive();
  }
  void copy_ghosts(FieldId id, const Field& to) const override { exchange_.copy_ghosts(id, to); }
  bool has_messages() const override { return exchanges(); }

  void combine(Accumulator& total) override {
    combined_ = true;
    const ObservedActivity scope(observer_if(is_partial_), Activity::Wait, &statement_);
    if (is_partial_) ranks_.reduce(std::as_writable_bytes(std::span(&total, 1)), combine_totals);
  }

  Environment& environment_;
  Communicator& ranks_;
  const Statement& statement_;
  std::unique_ptr<Step> local_;
  Mailbox& mailbox_;
  int64_t& elements_visited_;
  KnownSets sets_;
  std::vector<FieldId> shares_;
  Exchange exchange_;
  /// What the step writes of each distributed target. An absent product set means the whole field.
  std::vector<std::pair<const Field*, std::optional<ProductSet>>> writes_;
  bool is_partial_ = false;
  bool combined_ = false;
  FieldTotals* unconcluded_ = nullptr;
};

RankStep& ranked(Step* step) { return static_cast<RankStep&>(*step); }

}  // namespace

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
