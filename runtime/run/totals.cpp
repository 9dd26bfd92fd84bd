#include "runtime/run/totals.hpp"

#include "runtime/run/evaluator.hpp"
#include "runtime/run/field_totals.hpp"

namespace fencil {
namespace {

/// With one result, each worker can afford an exact sum.
class ScalarTotals final : public Totals {
 public:
  ScalarTotals(Environment& environment, const Statement& fold, int workers)
      : Totals(fold),
        environment_(environment),
        totals_(workers, {fold.op, fold.value->dtype}),
        is_used_(workers, 1) {}

  void clear() override {
    for (size_t worker = 0; worker < totals_.size(); ++worker) {
      if (std::exchange(is_used_[worker], worker == 0) != 0) totals_[worker].clear();
    }
  }

  void add(const TermBlock& block, int worker) override {
    Accumulator& total = use(worker);
    block.terms.for_each_run(
        [&](const std::byte* terms, int64_t count) { total.add(terms, count); });
  }

  ExactSum* exact_sum(int worker) override { return use(worker).exact_sum(); }

  void conclude(Peers* peers) override {
    for (size_t worker = 1; worker < totals_.size(); ++worker) {
      if (is_used_[worker] != 0) totals_[0].add(totals_[worker]);
    }
    if (peers) peers->combine(totals_[0]);
    totals_[0].add(evaluate(environment_, fold_.value));
    totals_[0].result().store(environment_.field(fold_.target).data);
  }

 private:
  Accumulator& use(int worker) {
    if (is_used_[worker] == 0) is_used_[worker] = 1;
    return totals_[worker];
  }

  Environment& environment_;
  std::vector<Accumulator> totals_;
  /// For each worker, whether its total may have a term. A small fold runs on worker 0 alone.
  std::vector<uint8_t> is_used_;
};

}  // namespace

std::unique_ptr<Totals> make_totals(Environment& environment, const Statement& fold,
                                    Scheduler* threads) {
  if (!environment.module().fields[fold.target].axes.empty())
    return std::make_unique<FieldTotals>(environment, fold, threads);
  return std::make_unique<ScalarTotals>(environment, fold, threads ? threads->workers() : 1);
}

}  // namespace fencil
