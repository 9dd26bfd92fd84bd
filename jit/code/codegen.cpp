#include "jit/code/codegen.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/SHA256.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

#include <mutex>

#include "jit/code/pipeline.hpp"
#include "jit/emit/emit.hpp"

namespace fencil {
namespace {

#if LLVM_VERSION_MAJOR < 21
using Triple = std::string;
#else
using Triple = llvm::Triple;
#endif

std::unique_ptr<llvm::TargetMachine> make_machine(const Target& target) {
  static std::once_flag registered;
  std::call_once(registered, [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
  });
  std::string problem;
  const llvm::Target* backend = llvm::TargetRegistry::lookupTarget(Triple(target.triple), problem);
  if (!backend) fail("LLVM cannot generate code for {}: {}", target.triple, problem);
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(backend->createTargetMachine(
      Triple(target.triple), target.cpu, target.features, options, llvm::Reloc::PIC_,
      llvm::CodeModel::Small, llvm::CodeGenOptLevel::Less, true));
}

}  // namespace

std::string generate_code(const Module& module, std::span<const KernelRef> kernels,
                          const Target& target, CodeForm form) {
  const std::unique_ptr<llvm::TargetMachine> machine = make_machine(target);
  llvm::LLVMContext context;
  context.setDiscardValueNames(form != CodeForm::LlvmIr);
  llvm::Module output("fencil", context);
  output.setTargetTriple(Triple(target.triple));
  output.setDataLayout(machine->createDataLayout());
  const auto lines = target.symbols ? std::make_unique<LineTables>(output) : nullptr;
  for (const KernelRef& ref : kernels)
    emit_kernel(output, ref.symbol(), module, *ref.nest, ref.nest->kernels[ref.kernel], target,
                lines.get());
  if (lines) lines->finish();

  llvm::SmallString<0> code;
  llvm::raw_svector_ostream stream(code);
  // A malformed module would make LLVM end the host's process.
  if (llvm::verifyModule(output, &stream))
    throw InternalError("malformed kernel: " + code.str().str());
  if (form == CodeForm::LlvmIr) {
    output.print(stream, nullptr);
  } else {
    const auto type = form == CodeForm::Object ? llvm::CodeGenFileType::ObjectFile
                                               : llvm::CodeGenFileType::AssemblyFile;
    run_pipeline(*machine, output, type, stream);
  }
  return code.str().str();
}

std::string code_generator_identity(const Target& target) {
  // A new trait does not compile until this binding names it.
  const auto& [vector_bytes, registers, math_bytes, line_bytes, cheap_masks, fast_gathers, fma,
               streaming] = target.traits;
  return fmt::format("{}\n{}\n{}\n{}\n{} {} {} {} {} {} {} {} {}\n", LLVM_VERSION_STRING,
                     target.triple, target.cpu, target.features,
                     static_cast<int>(target.instructions), vector_bytes, registers, math_bytes,
                     line_bytes, cheap_masks, fast_gathers, fma, streaming);
}

std::string digest(std::string_view bytes) {
  return llvm::toHex(llvm::SHA256::hash(llvm::arrayRefFromStringRef(bytes)), true);
}

}  // namespace fencil
