// A fencil that is lowered and planned for its arguments, in order to be looked at. It has no
// machine code and never runs.
#pragma once

#include "runtime/service/executable.hpp"

namespace fencil {

class PlannedFencil {
 public:
  /// Collective. The fencil must outlive this object. Throws Error.
  PlannedFencil(const Fencil& fencil, const std::vector<Field>& arguments, CallOptions options);

  const Compilation& compilation() const { return *compilation_; }

  /// Collective. This rank's schedule for so many threads, with the values that the scalar
  /// arguments have now. Throws what a run would throw for a wrong index set or a bad read.
  ProgramSchedule schedule(int workers);

 private:
  Tuning tuning_;
  Program core_;
  std::optional<Environment> environment_;
  std::optional<Compilation> compilation_;
};

}  // namespace fencil
