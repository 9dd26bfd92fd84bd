// The state that all parts of the elaborator share, and the checks on what kind a value is.
// An error points at Module::here, which follows the term being evaluated.
#pragma once

#include <set>

#include "frontend/elaborate/literals.hpp"
#include "frontend/elaborate/value.hpp"
#include "frontend/ir/rewriter.hpp"

namespace fencil::elaboration {

/// Thrown when the body of a function asks about the fields behind its parameters, such as their
/// bounds. The call is then inlined, since only the caller knows the answer.
struct NeedsArguments : std::exception {};

struct Reduction {
  Statement fold;
  /// The bounds of the result, if they depend on scalars.
  std::optional<Statement> resize;
};

/// How a list has come about: by reducing the outer levels of a list of lists.
struct ReducedList {
  Op op = Op::Add;
  int levels = 1;
  Value whole;
};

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
  /// Variables that stand for the state of a scan or an `iterate`.
  std::set<int> states;
  /// Variables that stand for a value taken at an earlier position.
  std::set<int> pinned;
  /// How many open scans (scans whose levels are to be inferred) have been made. Each gets its
  /// levels from its own readers, so the result of a function that makes one cannot be reused for
  /// another call.
  int64_t open_scans = 0;
  /// The fold that fills the field behind each reduction along axes; see reductions.hpp.
  std::map<FieldId, Reduction> reductions;
  std::map<std::vector<int64_t>, FieldId> reduction_keys;
  /// By the key of the resulting list.
  std::map<std::vector<int64_t>, ReducedList> reduced_lists;
  /// The terms that have had a warning.
  std::set<const syntax::Term*> warned;
  /// See ElaborateOptions::require_same_slots.
  std::function<void(const std::string&)> require_same_slots;

  [[noreturn]] void refuse(const std::string& cause, const std::string& remedy = {}) const {
    fail_at(module.here, cause, remedy);
  }
  /// Throws the error "expected <wanted>, but this is <found>", with a remedy if there is a usual
  /// one.
  [[noreturn]] void mismatch(std::string_view wanted, const Value& found) const;

  Value call(const Value& function, Values arguments) const;
  Value tuple(Values parts) const;

  /// Dereferences iterators, also within tuples. Refuses what is not a number, a tuple or a list.
  Value data(Value value);
  /// Like data(), but refuses anything except a number.
  Value number(Value value);
  /// Returns an integer value as an int64. `role` names the value in the error for any other type.
  Expr integer(Value value, std::string_view role);
  Expr uniform_integer(Value value, std::string_view role);
  /// Returns the axis that `value` names. A connectivity names its slot axis.
  AxisId axis(const Value& value) const;

  /// Returns `e`, and refuses it if it lives on more than one location.
  Expr located(Expr e) const;
  /// Returns `e` with its calls inlined, so that its fields can be inspected. Throws NeedsArguments
  /// if `e` uses a parameter of the enclosing function.
  Expr transparent(Expr e);
};

}  // namespace fencil::elaboration
