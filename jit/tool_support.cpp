#include "jit/tool_support.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <llvm/ExecutionEngine/Orc/DebugObjectManagerPlugin.h>
#include <llvm/ExecutionEngine/Orc/Debugging/DebugInfoSupport.h>
#include <llvm/ExecutionEngine/Orc/Debugging/PerfSupportPlugin.h>
#include <llvm/ExecutionEngine/Orc/TargetProcess/JITLoaderGDB.h>
#include <llvm/ExecutionEngine/Orc/TargetProcess/JITLoaderPerf.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <mutex>

namespace fencil {
namespace {

using llvm::orc::ExecutorAddr;

/// The names alone, which `perf report` reads with no further step.
class PerfMap : public llvm::orc::DebugInfoPreservationPlugin {
 public:
  void modifyPassConfig(llvm::orc::MaterializationResponsibility& owner,
                        llvm::jitlink::LinkGraph& graph,
                        llvm::jitlink::PassConfiguration& passes) override {
    DebugInfoPreservationPlugin::modifyPassConfig(owner, graph, passes);
    passes.PostAllocationPasses.emplace_back(append);
  }

 private:
  static llvm::Error append(llvm::jitlink::LinkGraph& graph) {
    std::string lines;
    for (const llvm::jitlink::Symbol* symbol : graph.defined_symbols()) {
      if (symbol->hasName() && symbol->isCallable())
        lines += fmt::format("{:x} {:x} {}\n", symbol->getAddress().getValue(), symbol->getSize(),
                             symbol->getName().str());
    }
    // Anyone may have put something under that name.
    const int file =
        open(fmt::format("/tmp/perf-{}.map", getpid()).c_str(),
             O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    struct stat status{};
    if (file >= 0 && fstat(file, &status) == 0 && status.st_uid == geteuid() &&
        status.st_nlink == 1)
      std::ignore = write(file, lines.data(), lines.size());
    if (file >= 0) close(file);
    return llvm::Error::success();
  }
};

/// LLVM's plugin would start and end the process's one dump with each session.
llvm::orc::shared::CWrapperFunctionResult keep_dump_open(const char* /*data*/, uint64_t /*size*/) {
  return llvm::orc::shared::WrapperFunctionResult().release();
}

/// LLVM 19 leaves the flags in the dump's header uninitialized, and perf then refuses it. Only the
/// mapping that marks the dump for perf says where it is.
void clear_dump_flags() {
  constexpr int kFlagsOffset = 32;
  std::ifstream mappings("/proc/self/maps");
  for (std::string line; std::getline(mappings, line);) {
    if (!line.ends_with(fmt::format("/jit-{}.dump", getpid())) ||
        line.find("/llvm-IR-jit-") == std::string::npos)
      continue;
    std::fstream dump(line.substr(line.find('/')), std::ios::in | std::ios::out | std::ios::binary);
    dump.seekp(kFlagsOffset) << std::string(sizeof(uint64_t), '\0');
  }
}

/// The header reaches the file with the first records.
llvm::orc::shared::CWrapperFunctionResult add_to_dump(const char* data, uint64_t size) {
  static std::once_flag cleared;
  const auto result = llvm_orc_registerJITLoaderPerfImpl(data, size);
  std::call_once(cleared, clear_dump_flags);
  return result;
}

bool open_dump(llvm::orc::ExecutionSession& session) {
  llvm::Error result = llvm::Error::success();
  llvm::Error call = session.callSPSWrapper<llvm::orc::shared::SPSError()>(
      ExecutorAddr::fromPtr(&llvm_orc_registerJITLoaderPerfStart), result);
  return !llvm::errorToBool(llvm::joinErrors(std::move(call), std::move(result)));
}

}  // namespace

void announce_to_tools(llvm::orc::ObjectLinkingLayer& linker) {
  llvm::orc::ExecutionSession& session = linker.getExecutionSession();
  linker.addPlugin(std::make_unique<PerfMap>());
  linker.addPlugin(std::make_unique<llvm::orc::DebugObjectManagerPlugin>(
      session,
      std::make_unique<llvm::orc::EPCDebugObjectRegistrar>(
          session, ExecutorAddr::fromPtr(&llvm_orc_registerJITLoaderGDBWrapper)),
      true, true));
  static const bool has_dump = open_dump(session);
  if (!has_dump) return;
  const ExecutorAddr nothing = ExecutorAddr::fromPtr(&keep_dump_open);
  linker.addPlugin(std::make_unique<llvm::orc::PerfSupportPlugin>(
      session.getExecutorProcessControl(), nothing, nothing, ExecutorAddr::fromPtr(&add_to_dump),
      true, false));
}

}  // namespace fencil
