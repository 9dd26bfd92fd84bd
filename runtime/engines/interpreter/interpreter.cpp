#include "runtime/engines/interpreter/interpreter.hpp"

#include <algorithm>

#include "frontend/support/deep_stack.hpp"
#include "runtime/run/accumulator.hpp"
#include "runtime/run/evaluator.hpp"
#include "runtime/run/totals.hpp"

namespace fencil {
namespace {

class InterpretedStep final : public Step {
 public:
  InterpretedStep(Environment& environment, const Statement& statement, bool checked)
      : environment_(environment),
        statement_(statement),
        checked_(checked && statement.stored.empty()) {
    if (statement.kind == Statement::Kind::Fold)
      totals_ = make_totals(environment, statement, nullptr);
  }

  void prepare(const std::vector<ResolvedSet>& resolved_sets) override {
    resolved_sets_ = resolved_sets;
    if (totals_) totals_->prepare(resolved_sets);
  }

  void run() override {
    if (peers) peers->await_ghosts();
    totals_ ? fold() : assign();
  }

 private:
  void assign() const {
    std::vector<std::pair<std::byte*, Scalar>> writes;
    for_each_value([&](Evaluator& evaluator, const ResolvedSet& resolved, Scalar value) {
      const FieldId target = statement_.segments[resolved.segment].outputs[0].target;
      writes.emplace_back(evaluator.address(target), value);
    });
    for (const auto& [address, value] : writes) value.store(address);
  }

  void fold() const {
    totals_->clear();
    for_each_value([&](Evaluator& evaluator, const ResolvedSet& resolved, Scalar value) {
      std::array<int64_t, kMaxRank> position{};
      std::ranges::transform(resolved.axes, position.begin(),
                             [&](AxisId axis) { return evaluator.position[axis]; });
      alignas(int64_t) std::array<std::byte, sizeof(int64_t)> term{};
      value.store(term.data());
      TermBlock block{resolved.axes, position.data(), {term.data(), size_of(value.dtype)}};
      std::array<int64_t, kMaxRank> indices{};
      for (size_t n = 0; n < statement_.bins.size(); ++n) {
        indices[n] =
            evaluator(statement_.segments[resolved.segment].outputs[1 + n].value).value.bits;
        block.bins[n] = {&indices[n]};
      }
      totals_->add(block, 0);
    });
    totals_->conclude(peers);
  }

  using Take = std::function<void(Evaluator&, const ResolvedSet&, Scalar)>;

  void for_each_value(const Take& take) const {
    with_deep_stack(environment_.module().depth(), [&] {
      Evaluator evaluator(environment_, expressions_of(statement_));
      visit_pieces(evaluator, take);
    });
  }

  void visit_pieces(Evaluator& evaluator, const Take& take) const {
    for (const ResolvedSet& resolved : resolved_sets_) {
      const Output& output = statement_.segments[resolved.segment].outputs[0];
      const std::function<void(size_t)> loop = [&](size_t d) {
        if (d == resolved.axes.size()) {
          const Sample sample = evaluator(output.value);
          if (checked_ && sample.missing)
            report(evaluator, resolved, totals_ ? statement_.target : output.target,
                   sample.missing);
          take(evaluator, resolved, sample.value);
          evaluator.forget_if_full();
          if (environment_.checkpoint) environment_.checkpoint();
          return;
        }
        const Range& range = resolved.set[d];
        int64_t& i = evaluator.position[resolved.axes[d]];
        for (int64_t block = range.lb; block < range.ub; block += range.step) {
          for (i = block; i < std::min(block + range.width, range.ub); ++i) {
            if (resolved.is_in_window(environment_, d, i)) loop(d + 1);
          }
        }
      };
      loop(0);
    }
  }

  [[noreturn]] void report(const Evaluator& evaluator, const ResolvedSet& resolved, FieldId target,
                           Expr cause) const {
    const Module& m = environment_.module();
    std::vector<std::string> indices(resolved.axes.size());
    std::ranges::transform(resolved.axes, indices.begin(), [&](AxisId a) {
      return fmt::format("{} = {}", m.axes[a].name, evaluator.position[a]);
    });
    const bool no_neighbor = cause->op == Op::Neighbor;
    fail_at(
        is_move(cause->op) ? cause->span : statement_.span,
        fmt::format("{} reaches `{}`{}",
                    no_neighbor ? "a missing neighbor" : "a read outside its field",
                    m.fields[target].name, indices.empty() ? "" : " at [" + join(indices) + "]"),
        "test it with `can_deref`, or leave that position out of the index set");
  }

  Environment& environment_;
  const Statement& statement_;
  bool checked_;
  std::vector<ResolvedSet> resolved_sets_;
  /// Null unless the statement is a fold.
  std::unique_ptr<Totals> totals_;
};

class Interpreter final : public Executor {
 public:
  Interpreter(Environment& environment, bool checked)
      : environment_(environment), checked_(checked) {}

  std::unique_ptr<Step> make_step(const Statement& statement) override {
    return std::make_unique<InterpretedStep>(environment_, statement, checked_);
  }

 private:
  Environment& environment_;
  bool checked_;
};

}  // namespace

std::unique_ptr<Executor> make_interpreter(Environment& environment, bool checked) {
  return std::make_unique<Interpreter>(environment, checked);
}

}  // namespace fencil
