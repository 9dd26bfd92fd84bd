// The passes of LLVM that turn the IR of kernels into machine code.
#pragma once

namespace llvm {
class Module;
class TargetMachine;
class raw_pwrite_stream;
enum class CodeGenFileType;
}  // namespace llvm

namespace fencil {

/// Writes `kernels` to `out` as an object or as assembly. The passes change the module.
void run_pipeline(llvm::TargetMachine& machine, llvm::Module& kernels, llvm::CodeGenFileType type,
                  llvm::raw_pwrite_stream& out);

}  // namespace fencil
