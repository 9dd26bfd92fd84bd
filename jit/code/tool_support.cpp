#include "jit/code/tool_support.hpp"

#include <llvm/Config/llvm-config.h>
#include <llvm/ExecutionEngine/Orc/Debugging/DebugInfoSupport.h>
#include <llvm/ExecutionEngine/Orc/TargetProcess/JITLoaderGDB.h>
#if LLVM_VERSION_MAJOR < 22
#include <llvm/ExecutionEngine/Orc/DebugObjectManagerPlugin.h>
#else
#include <llvm/ExecutionEngine/Orc/Debugging/ELFDebugObjectPlugin.h>
#endif

#include "frontend/support/error.hpp"
#include "jit/code/perf_files.hpp"

namespace fencil {
namespace {

llvm::Error announce_to_perf(llvm::jitlink::LinkGraph& graph) {
  auto dwarf = llvm::orc::createDWARFContext(graph);
  if (!dwarf) return dwarf.takeError();
  for (const llvm::jitlink::Symbol* symbol : graph.defined_symbols()) {
    if (!symbol->hasName() || !symbol->isCallable()) continue;
    const llvm::ArrayRef<char> code = symbol->getSymbolContent();
#if LLVM_VERSION_MAJOR < 20
    const llvm::StringRef name = symbol->getName();
#else
    const llvm::StringRef name = *symbol->getName();
#endif
    PerfSymbol told{name.str(), symbol->getAddress().getValue(), {code.data(), code.size()}};
    for (const auto& [address, line] : dwarf->first->getLineInfoForAddressRange(
             {told.address, symbol->getBlock().getSection().getOrdinal()}, code.size(),
             llvm::DILineInfoSpecifier::FileLineInfoKind::AbsoluteFilePath)) {
      if (line.Line != 0) told.lines.push_back({address, line.Line, line.FileName});
    }
    // perf ends the table at its last entry.
    if (!told.lines.empty())
      told.lines.emplace_back(told.lines.back()).address = told.address + code.size();
    tell_perf(told);
  }
  return llvm::Error::success();
}

class PerfPlugin : public llvm::orc::DebugInfoPreservationPlugin {
 public:
  void modifyPassConfig(llvm::orc::MaterializationResponsibility& owner,
                        llvm::jitlink::LinkGraph& graph,
                        llvm::jitlink::PassConfiguration& passes) override {
    DebugInfoPreservationPlugin::modifyPassConfig(owner, graph, passes);
    passes.PostFixupPasses.emplace_back(announce_to_perf);
  }
};

}  // namespace

void announce_to_tools(llvm::orc::ObjectLinkingLayer& linker) {
  llvm::orc::ExecutionSession& session = linker.getExecutionSession();
  linker.addPlugin(std::make_unique<PerfPlugin>());
#if LLVM_VERSION_MAJOR < 22
  linker.addPlugin(std::make_unique<llvm::orc::DebugObjectManagerPlugin>(
      session,
      std::make_unique<llvm::orc::EPCDebugObjectRegistrar>(
          session, llvm::orc::ExecutorAddr::fromPtr(&llvm_orc_registerJITLoaderGDBWrapper)),
      true, true));
#else
  llvm::Error error = llvm::Error::success();
  auto plugin = std::make_unique<llvm::orc::ELFDebugObjectPlugin>(session, true, true, error);
  if (error) fail("cannot tell gdb of compiled code: {}", llvm::toString(std::move(error)));
  linker.addPlugin(std::move(plugin));
#endif
}

}  // namespace fencil
