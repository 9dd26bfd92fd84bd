// Takes a cotangent back through a table. That is a sum over the transposed table, so it only
// gathers, and can be colorized like any other sum.
#pragma once

#include "frontend/derive/terms.hpp"
#include "frontend/elaborate/elaborate.hpp"

namespace fencil::derive {

class Transposes {
 public:
  Transposes(Module& module, TableQuery tables) : m_(module), tables_(std::move(tables)) {}

  /// Whether the table has a transpose. It has none if an element is the neighbor of very many.
  bool exists(ConnectivityId connectivity) { return transpose_of(connectivity) != kNone; }
  /// The variable that stands for a slot of the connectivity in the argument of gathered().
  Expr slot_of(ConnectivityId connectivity);
  /// Tells a value that it counts only where that slot is `known`, which saves it a way back.
  Expr through_slot(ConnectivityId connectivity, Expr known, Expr value);
  /// At each element, the sum of `term` over the rows and slots of the table that lead there.
  Term gathered(ConnectivityId connectivity, Term term);

 private:
  ConnectivityId transpose_of(ConnectivityId connectivity);

  Module& m_;
  TableQuery tables_;
  std::map<ConnectivityId, ConnectivityId> transposes_;
  std::map<ConnectivityId, Expr> slots_;
};

}  // namespace fencil::derive
