// The meaning of names outside any function: a fencil's own names, axes and connectivities.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "frontend/elaborate/elaborate.hpp"
#include "frontend/elaborate/value.hpp"

namespace fencil::elaboration {

/// A fencil's parameters and named expressions. A lambda sees them as they were when it was
/// written, so each binding has a time.
class FencilScope {
 public:
  int now() const { return static_cast<int>(order_.size()); }
  void bind(const std::string& name, Value value);
  /// Returns the value that `name` had at `time`, or null if it had none.
  const Value* find(const std::string& name, int time) const;
  /// Removes the bindings that were made since `time`, as at the end of a block.
  void forget_since(int time);
  std::vector<std::string> names() const;
  /// Whether find() has returned the binding that was made at `time`.
  bool was_read(int time) const { return read_.contains(time); }

  /// The bindings from before this time are out of sight, as a caller's are within a fencil.
  int horizon = 0;

 private:
  std::map<std::string, std::vector<std::pair<int, Value>>> bindings_;
  std::vector<std::string> order_;
  mutable std::set<int> read_;
};

/// Adds axes and connectivities to the module as they are first named.
class Dimensions {
 public:
  Dimensions(Module& module, const syntax::File& file, const ElaborateOptions& options)
      : module_(module), file_(file), options_(options) {}

  /// Returns the Axis or the Connectivity with this name, or nothing if the name is unknown.
  std::optional<Value> find(const std::string& name);
  /// Like find(), but an unknown name becomes a new Cartesian axis.
  Value introduce(const std::string& name);
  /// Throws Error if the file declares anything but a Cartesian axis periodic.
  void check_periodic() const;
  std::vector<std::string> names() const;

 private:
  bool is_location(const std::string& name) const;
  std::optional<ConnectivityId> connectivity(const std::string& name);

  Module& module_;
  const syntax::File& file_;
  const ElaborateOptions& options_;
};

}  // namespace fencil::elaboration
