// The state that all parts of the elaborator share, and the checks on what kind a value is.
// An error points at Module::here, which follows the term being evaluated.
#pragma once

#include <set>

#include "frontend/elaborate/literals.hpp"
#include "frontend/elaborate/value.hpp"
#include "frontend/ir/rewriter.hpp"

namespace fencil::elaboration {

/// Thrown where the body of a function asks about the fields behind its parameters (their bounds,
/// for one). The call is then inlined, which is where the answer is known.
struct NeedsArguments : std::exception {};

struct Context {
  explicit Context(Module& target) : module(target), inliner(call_inliner(target)) {
    module.keeps_zero_shifts = true;
  }
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() { module.keeps_zero_shifts = false; }

  Module& module;
  Rewriter inliner;
  LiteralValues literals;
  /// Variables that stand for the state of a scan.
  std::set<int> states;
  /// Variables that stand for a value taken at an earlier position.
  std::set<int> pinned;
  /// How many scans have been made whose levels are to be inferred. Each has readers of its own, so
  /// the result of a function that makes one cannot be used for another call.
  int64_t open_scans = 0;

  [[noreturn]] void refuse(const std::string& cause, const std::string& remedy = {}) const {
    fail_at(module.here, cause, remedy);
  }
  /// "expected <wanted>, but this is <what it is>", with a remedy where there is a usual one.
  [[noreturn]] void mismatch(std::string_view wanted, const Value& found) const;

  Value call(const Value& function, Values arguments) const;
  Value tuple(Values parts) const;

  /// Dereferences iterators, also within tuples. Refuses what is not a number, a tuple or a list.
  Value data(Value value);
  Value number(Value value);
  /// As an int64.
  Expr integer(Value value, std::string_view role);
  Expr uniform_integer(Value value, std::string_view role);
  /// An axis, or the slots of a connectivity.
  AxisId axis(const Value& value) const;

  /// Returns `e` if it lives on at most one location.
  Expr located(Expr e) const;
  /// `e` with no calls, so that its fields can be inspected. Throws NeedsArguments.
  Expr transparent(Expr e);
};

}  // namespace fencil::elaboration
