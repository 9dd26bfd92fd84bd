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

  /// By field. An `if` saves and restores it.
  std::map<FieldId, int> current;

  /// Adds a Keep to `body` that `finish` removes again unless the new version needs a snapshot.
  void renew(FieldId field, std::vector<Statement>& body);

  /// Makes a statement read current versions from their fields, and older ones from snapshots.
  void resolve(Statement& statement);

  void finish(std::vector<Statement>& body) const;

 private:
  Module& module_;
  int last_ = 0;
  /// By the Field node of a version.
  std::map<Expr, FieldId> snapshots_;
};

}  // namespace fencil::elaboration
