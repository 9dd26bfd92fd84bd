// Reverse mode for expressions: takes the cotangent of a value back to the fields that it reads.
//
// A term usually moves with its node, so that it is a gather: a shift becomes the opposite shift, a
// table its transpose, and a scan a scan in the other direction. A move that has no such inverse,
// such as one to a computed index, leaves the term where it is. A Frame then says how to see the
// nodes below that move from there, and the term ends in a sum into bins.
#pragma once

#include "frontend/derive/activity.hpp"
#include "frontend/derive/deposits.hpp"
#include "frontend/derive/slopes.hpp"
#include "frontend/derive/tangents.hpp"
#include "frontend/derive/transposes.hpp"

namespace fencil::derive {

class Pullback {
 public:
  Pullback(Module& module, Activity& activity, Transposes& transposes, Deposits& deposits)
      : m_(module), activity_(activity), transposes_(transposes), deposits_(deposits) {}

  /// Adds a term to the cotangent of `e`. The slots of the term are all that is free in `e`.
  void add(Expr e, Term term) { add(root_, e, std::move(term)); }
  /// Takes all terms to the deposits.
  void run() { run(root_); }

 private:
  struct Pending {
    std::vector<Term> terms;
    /// Terms that have yet to go back through a table, which are summed first.
    std::map<ConnectivityId, std::vector<Term>> behind_tables;
    /// For a Scan, the terms of each component.
    std::map<int, std::vector<Term>> components;
  };
  /// Every user of a node comes before it.
  struct UsersFirst {
    bool operator()(Expr a, Expr b) const { return a->id > b->id; }
  };

  struct Frame {
    /// Null for the statement's own frame.
    Frame* parent = nullptr;
    View view = std::identity();
    /// The variable that this frame gives a value, or kNone.
    int variable = kNone;
    /// What a Let gives the variable. The state of a loop has its own way back, and so has null.
    Expr value = nullptr;
    /// Whether the nodes are seen at other positions than those of the terms.
    bool is_moved = false;
    /// Whether the moves that lead here have inverses, and only a variable has kept them from
    /// those.
    bool can_return = true;
    /// The move of such a frame. A node that uses no variable is handed back behind it.
    View way_back;
    /// Whether only the reads that follow the variable count.
    bool takes_only_moved = false;
    std::map<Expr, Pending, UsersFirst> pending;
  };

  bool is_active(const Frame& frame, Expr e);
  static bool is_bound_within(const Frame& frame, Expr e);
  /// Whether the terms are those of one round of an `iterate`, which only folds can collect.
  static bool is_in_rounds(const Frame& frame);
  void add(Frame& frame, Expr e, Term term);
  void run(Frame& frame);
  void visit(Frame& frame, Expr e, const Term& term);

  void through_variable(Frame& frame, Expr e, const Term& term);
  void through_choice(Frame& frame, Expr e, const Term& term);
  void through_reduction(Frame& frame, Expr e, const Term& term);
  void through_let(Frame& frame, Expr e, const Term& term);

  // These are in pullback_moves.cpp.
  void through_move(Frame& frame, Expr e, Term term);
  bool through_shift(Expr e, Term& term);
  bool through_jump(Expr e, Term& term);
  bool through_table(Frame& frame, Expr e, Term term);
  void into_sparse_field(Frame& frame, Expr e, Term term);
  /// The term times the condition that the slot `wanted` is `slot`. If `slot` is one of the term's
  /// open slots, it is replaced and needs no sum.
  Term with_slot(Frame& frame, Term term, Expr slot, Expr wanted, int width);
  Destination destination_of(const Frame& frame, Expr e);
  /// Sums the term into a field of its own if that saves work. Returns whether it has.
  bool leave(const Frame& frame, Expr e, const Term& term);

  // These are in pullback_loops.cpp.
  bool through_column_sum(Frame& frame, Expr e, Term term);
  void through_scan(Expr scan, const std::map<int, std::vector<Term>>& components);
  void through_scan(Expr scan, const Term& shape, const std::vector<Expr>& changes);
  void through_iterate(Frame& frame, Expr e, const Term& term);
  void through_rounds(Frame& frame, const OpenLoop& loop, int component, const Term& term);
  /// `in_round` gives the loop's variable its value.
  void through_round(Frame& frame, const OpenLoop& loop, const View& in_round,
                     const std::vector<Term>& terms, bool takes_only_moved);

  Module& m_;
  Activity& activity_;
  Transposes& transposes_;
  Deposits& deposits_;
  OwnLimits limits_{m_};
  Frame root_;
};

}  // namespace fencil::derive
