// The reference interpreter: one element at a time, on one thread, with none of the compiler's
// lowering.
#pragma once

#include "runtime/run/executor.hpp"

namespace fencil {

/// Returns the interpreter engine. With `checked`, a missing value that reaches an output is an
/// error. Each segment of the program must have exactly one output.
std::unique_ptr<Executor> make_interpreter(Environment& environment, bool checked);

}  // namespace fencil
