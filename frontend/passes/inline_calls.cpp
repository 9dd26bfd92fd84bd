#include "frontend/ir/rewriter.hpp"
#include "frontend/passes/passes.hpp"

namespace fencil {

Program inline_calls(Program program) {
  Rewriter inliner = call_inliner(*program.module);
  return map_expressions(std::move(program), std::ref(inliner));
}

}  // namespace fencil
