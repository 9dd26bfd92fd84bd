#include "runtime/engines/interpreter/interpreter.hpp"

#include <algorithm>

#include "frontend/support/deep_stack.hpp"
#include "runtime/run/accumulator.hpp"
#include "runtime/run/evaluator.hpp"

namespace fencil {
namespace {

class InterpretedStep final : public Step {
 public:
  InterpretedStep(Environment& environment, const Statement& statement, bool checked)
      : environment_(environment), statement_(statement), checked_(checked) {}

  void prepare(const std::vector<ResolvedSet>& resolved_sets) override {
    resolved_sets_ = resolved_sets;
  }

  void run() override {
    if (peers) peers->await_ghosts();
    statement_.kind == Statement::Kind::Fold ? fold() : assign();
  }

 private:
  void assign() const {
    std::vector<std::pair<std::byte*, Scalar>> writes;
    for_each_value([&](Evaluator& evaluator, FieldId target, Scalar value) {
      writes.emplace_back(evaluator.address(target), value);
    });
    for (const auto& [address, value] : writes) value.store(address);
  }

  void fold() const {
    Accumulator total(statement_.op, statement_.value->dtype);
    for_each_value([&](Evaluator&, FieldId, Scalar value) { total.add(value); });
    if (peers) peers->combine(total);
    total.add(evaluate(environment_, statement_.value));
    total.result().store(environment_.field(statement_.target).data);
  }

  using Take = std::function<void(Evaluator&, FieldId, Scalar)>;

  void for_each_value(const Take& take) const {
    with_deep_stack([&] {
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
            report(evaluator, resolved, output.target, sample.missing);
          take(evaluator, output.target, sample.value);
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
