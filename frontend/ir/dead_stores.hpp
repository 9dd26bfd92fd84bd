// Removes what a program writes to its own fields and never reads. A temporary that is left with no
// statement gets no memory.
#pragma once

#include "frontend/ir/program.hpp"

namespace fencil {

Program remove_dead_stores(Program program);

}  // namespace fencil
