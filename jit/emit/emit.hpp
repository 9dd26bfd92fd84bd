// Emits a kernel as explicit vector IR, and computes each value in the outermost loop possible.
// LLVM's optimizer would find nothing to do, so it is not run.
#pragma once

#include "jit/emit/line_tables.hpp"
#include "jit/emit/target.hpp"
#include "jit/plan/plan.hpp"

namespace llvm {
class Module;
}

namespace fencil {

void emit_kernel(llvm::Module& output, const std::string& symbol, const Module& module,
                 const Nest& nest, const Kernel& kernel, const Target& target, LineTables* lines);

}  // namespace fencil
