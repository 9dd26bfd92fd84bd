#include "jit/code/loaded_code.hpp"

#include <llvm/Config/llvm-config.h>
#include <llvm/ExecutionEngine/Orc/Core.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#if LLVM_VERSION_MAJOR >= 20
#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#endif
#if LLVM_VERSION_MAJOR >= 21
#include <llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h>
#endif

#include "frontend/support/error.hpp"
#include "jit/code/tool_support.hpp"
#include "jit/emit/math_library.hpp"

namespace fencil {
namespace {

namespace orc = llvm::orc;

/// Resolves what kernels call. No exception may pass through LLVM, so a failure is kept.
class HostSymbols : public orc::DefinitionGenerator {
 public:
  explicit HostSymbols(std::optional<Diagnostic>& failure) : failure_(failure) {}

  llvm::Error tryToGenerate(orc::LookupState& /*state*/, orc::LookupKind /*kind*/,
                            orc::JITDylib& library, orc::JITDylibLookupFlags /*flags*/,
                            const orc::SymbolLookupSet& wanted) override {
    orc::SymbolMap found;
    try {
      for (const auto& entry : wanted) {
        if (void* address = find_kernel_symbol((*entry.first).str())) {
          found[entry.first] = {orc::ExecutorAddr::fromPtr(address),
                                llvm::JITSymbolFlags::Exported};
        }
      }
    } catch (const Error& error) {
      failure_ = error.diagnostic();
    }
    return found.empty() ? llvm::Error::success()
                         : library.define(orc::absoluteSymbols(std::move(found)));
  }

 private:
  std::optional<Diagnostic>& failure_;
};

template <typename T>
T take(llvm::Expected<T> result, const std::optional<Diagnostic>& failure = {}) {
  if (result) return std::move(*result);
  const std::string text = llvm::toString(result.takeError());
  throw Error(failure.value_or(diagnose("cannot load the compiled code: " + text)));
}

}  // namespace

struct LoadedCode::Session {
  Session()
      : orc(take(orc::SelfExecutorProcessControl::Create(
            nullptr, std::make_unique<orc::InPlaceTaskDispatcher>()))) {
    orc.setErrorReporter([this](llvm::Error error) {
      const std::string text = llvm::toString(std::move(error));
      if (!failure) failure = diagnose("cannot load the compiled code: " + text);
    });
    library.addGenerator(std::make_unique<HostSymbols>(failure));
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { llvm::consumeError(orc.endSession()); }

  std::optional<Diagnostic> failure;
  orc::ExecutionSession orc;
  orc::ObjectLinkingLayer linker{orc};
  orc::JITDylib& library = orc.createBareJITDylib("kernels");
};

LoadedCode::LoadedCode(std::span<const std::string> objects, bool symbols)
    : session_(std::make_unique<Session>()), symbols_(symbols) {
  if (symbols) announce_to_tools(session_->linker);
  for (const std::string& object : objects) {
    if (llvm::Error error =
            session_->linker.add(session_->library, llvm::MemoryBuffer::getMemBufferCopy(object))) {
      take(llvm::Expected<bool>(std::move(error)));
    }
  }
}

LoadedCode::~LoadedCode() {
  if (symbols_) std::ignore = session_.release();
}

KernelFunction LoadedCode::find(const std::string& symbol) {
  auto found = session_->orc.lookup({&session_->library}, symbol);
  return take(std::move(found), session_->failure).getAddress().toPtr<KernelFunction>();
}

}  // namespace fencil
