// Finds the values that change when the chosen inputs do. Only those get derivatives.
#pragma once

#include <unordered_map>

#include "frontend/derive/bodies.hpp"

namespace fencil::derive {

/// A variable, and one of its components.
using State = std::pair<int, int>;

class Activity {
 public:
  explicit Activity(FieldSet varied = {}) : varied_(std::move(varied)) {}

  /// The inputs, and all fields that `body` may compute from them.
  static FieldSet spread(const Body& body, FieldSet inputs);

  bool has(FieldId field) const { return varied_.contains(field); }
  /// Whether `e` has a derivative with respect to a varied field, or to a free variable for which
  /// `is_varied` holds.
  bool operator()(Expr e, const std::function<bool(State)>& is_varied = {});

 private:
  /// What a value has derivatives with respect to.
  struct Sources {
    bool has_field = false;
    std::set<State> states;

    /// Returns whether anything was new.
    bool add(const Sources& other, int bound_variable = kNone);
  };

  const Sources& sources_of(Expr e);
  /// For each component of the state of a Scan or an Iterate.
  std::vector<Sources> sources_of_loop(Expr loop);

  FieldSet varied_;
  std::unordered_map<Expr, Sources> known_;
};

/// Whether a small change in operand `i` of a float may change that float.
bool is_smooth_in(Expr e, size_t i);

}  // namespace fencil::derive
