// A name stands for the values that its fields had at its line. So each assignment starts a new
// version of a field, and a version that is read after it has been overwritten is kept in a
// snapshot.
#pragma once

#include <map>

#include "frontend/ir/program.hpp"

namespace fencil::elaboration {

class Versions {
 public:
  explicit Versions(Module& module) : module_(module) {}

  /// The current version of each field. An `if` saves and restores this map.
  std::map<FieldId, int> current;

  /// Starts a new version of `field`, and adds a Keep statement for it to `body`.
  void renew(FieldId field, std::vector<Statement>& body);

  /// Makes a statement read current versions from their fields, and older versions from snapshots.
  void resolve(Statement& statement);

  /// Removes the Keep statements whose versions need no snapshot, and gives the others their
  /// targets.
  void finish(std::vector<Statement>& body) const;

 private:
  Module& module_;
  int last_ = 0;
  /// The snapshot of each version that needs one, by the version's Field node.
  std::map<Expr, FieldId> snapshots_;
};

}  // namespace fencil::elaboration
