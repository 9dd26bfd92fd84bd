// LLVM's own pipeline, addPassesToEmitFile, starts with some thirty passes on the IR that are meant
// for C and C++. Its loop strength reduction alone would take a third of the time, and would give
// each address a register of its own. The options that turn such passes off are global and belong
// to the host, so the pipeline is put together here.
#include "jit/code/pipeline.hpp"

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/CodeGen/MachineModuleInfo.h>
#include <llvm/CodeGen/Passes.h>
#include <llvm/CodeGen/TargetPassConfig.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Scalar.h>

#include "frontend/support/error.hpp"

namespace fencil {
namespace {

#if LLVM_VERSION_MAJOR < 20
using CodeGenerator = llvm::LLVMTargetMachine;
#else
using CodeGenerator = llvm::TargetMachine;
#endif

/// A kernel is emitted in its final form, so these passes only fit the IR to the CPU. An intrinsic
/// that instruction selection cannot handle needs the pass that expands it to be listed here.
void add_ir_passes(llvm::legacy::PassManager& passes, llvm::TargetPassConfig& config) {
  // An index that an address has absorbed may still have been emitted for a skipped block.
  passes.add(llvm::createDeadCodeEliminationPass());
  // A constant that is too long for an immediate operand is made once.
  passes.add(llvm::createConstantHoistingPass());
  // Masked loads, stores, gathers and scatters that the CPU lacks become a branch for each lane.
  passes.add(llvm::createScalarizeMaskedMemIntrinLegacyPass());
  // The test that all lanes of a mask are set becomes a comparison of its bits.
  passes.add(llvm::createExpandReductionsPass());
  // A load that is followed by strided shuffles becomes the CPU's own sequence for that.
  passes.add(llvm::createInterleavedAccessPass());
  // Selection sees one block at a time, so addresses and comparisons move to their users' blocks.
  config.addCodeGenPrepare();
  config.addISelPrepare();
}

/// From instruction selection on, only the backend knows which passes its CPU needs.
void add_machine_passes(llvm::legacy::PassManager& passes, llvm::TargetPassConfig& config) {
  const bool cannot_select = config.addInstSelector();
  expect(!cannot_select, "the backend selects instructions");
  passes.add(llvm::Pass::createPass(&llvm::FinalizeISelID));
  config.addMachinePasses();
}

}  // namespace

void run_pipeline(llvm::TargetMachine& machine, llvm::Module& kernels, llvm::CodeGenFileType type,
                  llvm::raw_pwrite_stream& out) {
  auto& generator = static_cast<CodeGenerator&>(machine);
  // The manager owns each pass that is added to it.
  llvm::legacy::PassManager passes;
  llvm::TargetPassConfig* config = generator.createPassConfig(passes);
  // The caller has verified the module, where a fault does not end the process.
  config->setDisableVerify(true);
  passes.add(config);
  auto* machine_code = new llvm::MachineModuleInfoWrapperPass(&generator);
  passes.add(machine_code);
  passes.add(llvm::createTargetTransformInfoWrapperPass(machine.getTargetIRAnalysis()));

  add_ir_passes(passes, *config);
  add_machine_passes(passes, *config);
  config->setInitialized();

  const bool cannot_print =
      generator.addAsmPrinter(passes, out, nullptr, type, machine_code->getMMI().getContext());
  expect(!cannot_print, "the backend writes objects and assembly");
  passes.add(llvm::createFreeMachineFunctionPass());
  passes.run(kernels);
}

}  // namespace fencil
