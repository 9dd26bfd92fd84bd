#include "jit/plan/skips.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "jit/plan/stages.hpp"
#include "jit/plan/windows.hpp"

namespace fencil {
namespace {

/// In additions.
constexpr int kCostOfMisprediction = 120;

class SkipFinder {
 public:
  explicit SkipFinder(const SkipScope& scope) : scope_(scope) {}

  std::vector<Skip> run(std::span<const Expr> roots) {
    for (Expr root : roots) visit(root);
    for (Expr root : roots) {
      if (numbers_.contains(root)) values_[numbers_.at(root)].tests.emplace();
    }
    find_tests();
    drop_cheap_tests();
    find_rounds();
    return grouped();
  }

 private:
  /// A condition, and the value that it has where something is needed.
  struct Test {
    Expr condition = nullptr;
    bool holds = true;

    explicit operator bool() const { return condition != nullptr; }
    auto operator<=>(const Test&) const = default;
  };

  struct Value {
    Expr node = nullptr;
    int level = 0;
    std::vector<Expr> operands;
    /// The tests that hold at every use so far, outermost first.
    std::optional<std::vector<Test>> tests;
    /// The one that is made, if any.
    Test test;
    /// The most skips that end between this value and a root. Later rounds are computed first.
    int round = 0;

    auto skip() const { return std::tuple(test, level, round); }
  };

  /// Returns the operands of `e`. For an Iterate, these are all that it takes from outside its
  /// rounds.
  static std::vector<Expr> operands_of(Expr e) {
    if (e->op != Op::Iterate) return e->operands;
    std::vector<Expr> found;
    std::vector<Expr> pending = e->operands;
    std::unordered_set<Expr> seen;
    for (size_t n = 0; n < pending.size(); ++n) {
      Expr next = pending[n];
      if (!seen.insert(next).second) continue;
      if (next->uses(e->variable())) {
        std::ranges::copy(operands_of(next), std::back_inserter(pending));
      } else {
        found.push_back(next);
      }
    }
    return found;
  }

  void visit(Expr e) {
    if (e->operands.empty() || numbers_.contains(e) || scope_.is_given(e)) return;
    Value value{e, scope_.level_of(e), operands_of(e)};
    for (Expr operand : value.operands) visit(operand);
    numbers_[e] = values_.size();
    values_.push_back(std::move(value));
  }

  Value* value_of(Expr e) { return numbers_.contains(e) ? &values_[numbers_.at(e)] : nullptr; }

  /// The test under which `e` needs its operand `i`, if there is one.
  Test test_of(Expr e, size_t i) const {
    const bool is_logical = e->dtype == DType::Bool && (e->op == Op::And || e->op == Op::Or);
    if (i == 0 || !(is_logical || (e->op == Op::Select && scope_.computes_sides(e)))) return {};
    Test test{(*e)[0], is_logical ? e->op == Op::And : i == 1};
    while (test.condition->op == Op::Not) test = {(*test.condition)[0], !test.holds};
    return test;
  }

  void find_tests() {
    for (auto user = values_.rbegin(); user != values_.rend(); ++user) {
      // A value of an outer loop cannot wait for a condition of an inner one.
      const auto first = std::ranges::find_if(
          *user->tests, [&](Test test) { return scope_.level_of(test.condition) <= user->level; });
      if (first != user->tests->end()) user->test = *first;
      for (size_t i = 0; i < user->operands.size(); ++i) {
        Value* operand = value_of(user->operands[i]);
        if (!operand) continue;
        std::vector<Test> own = {user->test, test_of(user->node, i)};
        std::erase(own, Test());
        if (!operand->tests) operand->tests = own;
        std::erase_if(*operand->tests,
                      [&](Test test) { return std::ranges::count(own, test) == 0; });
      }
    }
  }

  static int saving_of(Expr e) {
    // A load also takes bandwidth, and the index of a row is a part of its address.
    if (e->op == Op::Load) return 2;
    return as_row_index(e) ? 0 : cost_of(e);
  }

  void drop_cheap_tests() {
    for (const Value& value : values_) savings_[value.test] += saving_of(value.node);
    for (Value& value : values_) {
      if (savings_.at(value.test) < kWorthSkipping) value.test = {};
    }
  }

  bool is_marginal(Test test, int level) const {
    const auto follows_data = [](Expr e) {
      return e->op == Op::Var || (e->op == Op::Load && !e->uniform());
    };
    return savings_.at(test) < kCostOfMisprediction && scope_.level_of(test.condition) == level &&
           std::ranges::any_of(topological_order({{test.condition}}), follows_data);
  }

  /// One side of a choice may use the result of another choice on the same condition. Counting
  /// rounds puts the two into different skips, so that no skip needs itself.
  void find_rounds() {
    for (auto user = values_.rbegin(); user != values_.rend(); ++user) {
      const auto precede = [&](Expr e) {
        Value* used = value_of(e);
        if (!used) return;
        const bool ends = used->test && (used->test != user->test || used->level != user->level);
        used->round = std::max(used->round, user->round + ends);
      };
      std::ranges::for_each(user->operands, precede);
      precede(user->test.condition);
    }
  }

  std::vector<Skip> grouped() {
    std::vector<Skip> skips;
    std::vector<int> rounds;
    std::map<std::tuple<Test, int, int>, size_t> numbers;
    std::unordered_set<Expr> outputs;
    for (const Value& user : values_) {
      if (user.test && numbers.try_emplace(user.skip(), skips.size()).second) {
        skips.push_back(
            {user.test.condition, user.test.holds, user.level, is_marginal(user.test, user.level)});
        rounds.push_back(user.round);
      }
      if (user.test) skips[numbers.at(user.skip())].values.push_back(user.node);
      const auto use = [&](Expr e) {
        const Value* used = value_of(e);
        if (!e || e->operands.empty() || (used && used->skip() == user.skip())) return;
        if (user.test) skips[numbers.at(user.skip())].inputs.push_back(e);
        if (used && used->test && outputs.insert(e).second)
          skips[numbers.at(used->skip())].outputs.push_back(e);
      };
      std::ranges::for_each(user.operands, use);
      use(user.test.condition);
    }
    std::multimap<int, Skip, std::greater<>> by_round;
    for (size_t n = 0; n < skips.size(); ++n) by_round.emplace(rounds[n], std::move(skips[n]));
    skips.clear();
    for (auto& entry : by_round) skips.push_back(std::move(entry.second));
    return skips;
  }

  const SkipScope& scope_;
  /// Operands first. A condition comes before all that is needed only under it.
  std::vector<Value> values_;
  std::unordered_map<Expr, size_t> numbers_;
  /// The additions that each test can skip.
  std::map<Test, int64_t> savings_;
};

}  // namespace

std::vector<Skip> find_skips(std::span<const Expr> roots, const SkipScope& scope) {
  return SkipFinder(scope).run(roots);
}

}  // namespace fencil
