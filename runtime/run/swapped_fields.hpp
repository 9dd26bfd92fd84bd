// A loop may swap the memory of two fields in every round. Each argument has to be in its own
// memory again when the run ends, so its values move at most once.
#pragma once

#include "runtime/run/environment.hpp"
#include "scheduler/threads/scheduler.hpp"

namespace fencil {

class SwappedFields {
 public:
  SwappedFields(Environment& environment, Scheduler* threads)
      : environment_(environment), threads_(threads) {}

  /// Outside the ranges of the Swap, the values are swapped back.
  void run(const Statement& statement);
  /// Moves each argument back into its own memory. Returns whether any has moved.
  bool restore();

 private:
  void swap(FieldId a, FieldId b);
  void swap_values(FieldId a, FieldId b, const Box& box);

  Environment& environment_;
  Scheduler* threads_;
  /// For each field that has been swapped, the field whose memory it has now.
  std::map<FieldId, FieldId> hosts_;
};

}  // namespace fencil
