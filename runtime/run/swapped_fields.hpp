// A loop may swap the memory of two fields in every round. Each argument has to be in its own
// memory again when the run ends, so its values move at most once.
//
// The partner of a Swap may be a spare: a Snapshot field that only gives a statement other memory
// to write to. Nothing reads what a spare gets, so its values are copied out and not exchanged.
#pragma once

#include "runtime/run/backlog.hpp"
#include "runtime/run/environment.hpp"
#include "scheduler/threads/scheduler.hpp"

namespace fencil {

class SwappedFields {
 public:
  SwappedFields(Environment& environment, Scheduler* threads)
      : environment_(environment), threads_(threads) {}

  /// Outside the ranges of the Swap, the values are swapped back. A profile counts that for
  /// `cause`, the statement that the Swap completes. `cause` and `backlog` may be null.
  void run(const Statement& statement, const Statement* cause, Backlog* backlog);
  /// Moves each argument back into its own memory. Returns whether any has moved.
  bool restore();

 private:
  bool is_spare(FieldId id) const {
    return environment_.module().fields[id].role == FieldRole::Snapshot;
  }
  void swap(FieldId a, FieldId b);
  Transfer transfer_of(Transfer::Kind kind, FieldId to, FieldId from, const Box& box);
  void move_values(Transfer::Kind kind, FieldId to, FieldId from, const Box& box,
                   const Statement* cause);

  Environment& environment_;
  Scheduler* threads_;
  /// For each field that has been swapped, the field whose memory it has now.
  std::map<FieldId, FieldId> hosts_;
  /// For each field that has been swapped, the cause of its last swap.
  std::map<FieldId, const Statement*> causes_;
};

}  // namespace fencil
