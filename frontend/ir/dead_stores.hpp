// Removes what a program writes to its own fields and never reads. A temporary that is left with no
// statement gets no memory.
#pragma once

#include <set>

#include "frontend/ir/program.hpp"

namespace fencil {

Program remove_dead_stores(Program program);
/// The same for a part of a program, after which the temporaries `read_later` are still needed.
void remove_dead_stores(Module& module, std::vector<Statement>& block,
                        const std::set<FieldId>& read_later);

}  // namespace fencil
