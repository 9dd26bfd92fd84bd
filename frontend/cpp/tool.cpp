// Runs Clang in this process, on the caller's files and the headers that are built in. It looks for
// no toolchain, and sets no signal handler.
#include <clang/AST/ASTConsumer.h>
#include <clang/Basic/DiagnosticLex.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <clang/Tooling/Tooling.h>
#include <llvm/Support/VirtualFileSystem.h>
#include <llvm/TargetParser/Host.h>

#include <clang/Lex/Preprocessor.h>
#include "frontend/cpp/budget.hpp"
#include "frontend/cpp/headers.hpp"
#include "frontend/cpp/interpreter.hpp"
#include "frontend/support/error.hpp"
#include "frontend/support/remedy.hpp"

namespace fencil::cpp {
namespace {

namespace vfs = llvm::vfs;

/// A file system that asks the caller for each file once, when Clang first wants it. Any other path
/// is reported as a folder, so that the caller learns of every path at which a header was looked
/// for.
class Files : public vfs::ProxyFileSystem {
 public:
  Files(const Request& request, const llvm::IntrusiveRefCntPtr<vfs::InMemoryFileSystem>& known)
      : ProxyFileSystem(known), request_(request), known_(*known) {
    expect(!known_.setCurrentWorkingDirectory("/"), "a file system in memory has a root");
    for (const auto& [name, text] : built_in_headers())
      known_.addFile(std::string(kBuiltInFolder) + "/" + std::string(name), 0,
                     llvm::MemoryBuffer::getMemBuffer(text));
    known_.addFile(request.path, 0, llvm::MemoryBuffer::getMemBuffer(request.text));
  }

  llvm::ErrorOr<vfs::Status> status(const llvm::Twine& path) override {
    if (fetch(path)) return known_.status(path);
    return vfs::Status(path, {1, ++folders_}, {}, 0, 0, 0, llvm::sys::fs::file_type::directory_file,
                       llvm::sys::fs::all_read);
  }

  llvm::ErrorOr<std::unique_ptr<vfs::File>> openFileForRead(const llvm::Twine& path) override {
    if (!fetch(path)) return std::make_error_code(std::errc::no_such_file_or_directory);
    return known_.openFileForRead(path);
  }

 private:
  bool fetch(const llvm::Twine& path) {
    if (const auto known = known_.status(path)) return known->isRegularFile();
    const std::string name = path.str();
    const std::optional<std::string> text =
        name.starts_with(kBuiltInFolder) ? std::nullopt : request_.read(name);
    return text && known_.addFile(name, 0, llvm::MemoryBuffer::getMemBufferCopy(*text));
  }

  const Request& request_;
  vfs::InMemoryFileSystem& known_;
  uint64_t folders_ = 0;
};

class Consumer : public clang::ASTConsumer {
 public:
  Consumer(MakeRoom make_room, Translation& result) : make_room_(make_room), result_(result) {}
  void HandleTranslationUnit(clang::ASTContext& context) override {
    if (!context.getDiagnostics().hasErrorOccurred())
      result_ = Interpreter(context, make_room_).translate();
  }

 private:
  MakeRoom make_room_;
  Translation& result_;
};

class Action : public clang::ASTFrontendAction {
 public:
  Action(MakeRoom make_room, Translation& result) : make_room_(make_room), result_(result) {}
  bool BeginInvocation(clang::CompilerInstance& compiler) override {
    compiler.getPreprocessorOpts().DisablePragmaDebugCrash = true;
    return true;
  }

  bool BeginSourceFileAction(clang::CompilerInstance& compiler) override {
    // These pragmas print, or start a compiler of their own, so they are disabled. A Clang with
    // assertions would refuse to replace their handlers.
    if (LLVM_ENABLE_ABI_BREAKING_CHECKS) return true;
    for (const char* name : {"__debug", "module"})
      compiler.getPreprocessor().AddPragmaHandler("clang", new clang::EmptyPragmaHandler(name));
    return true;
  }

  void ExecuteAction() override { parse_within_budget(getCompilerInstance(), make_room_); }

  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& /*compiler*/,
                                                        llvm::StringRef /*file*/) override {
    return std::make_unique<Consumer>(make_room_, result_);
  }

 private:
  MakeRoom make_room_;
  Translation& result_;
};

std::vector<std::string> command_line(const Request& request) {
  // -fno-caret-diagnostics also keeps Clang from printing a count of errors.
  std::vector<std::string> words = {"clang",
                                    "-cc1",
                                    "-fsyntax-only",
                                    "-triple",
                                    llvm::sys::getProcessTriple(),
                                    "-std=c++20",
                                    "-fcxx-exceptions",
                                    "-fexceptions",
                                    "-fno-builtin",
                                    "-nostdsysteminc",
                                    "-nobuiltininc",
                                    "-fno-caret-diagnostics",
                                    "-ferror-limit",
                                    "8",
                                    "-Wno-everything",
                                    "-Werror=return-type",
                                    "-Werror=return-stack-address",
                                    "-Werror=c++11-narrowing",
                                    "-D__fencil__=1"};
  for (const std::string& define : request.defines) words.push_back("-D" + define);
  // The built-in headers come first, so that a folder with an installed fencil does not hide them.
  words.push_back("-I" + std::string(kBuiltInFolder));
  for (const std::string& folder : request.include_folders) words.push_back("-I" + folder);
  words.insert(words.end(), {"-x", "c++", request.path});
  return words;
}

void replace_all(std::string& text, const std::string& from, const std::string& to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
}

/// Clang knows the files by their paths in its own file system.
std::string with_users_paths(std::string text, const Request& request) {
  replace_all(text, request.path, request.name);
  replace_all(text, std::string(kBuiltInFolder) + "/", "");
  return text;
}

/// Keeps the parts of the first error, besides printing every diagnostic as Clang does.
class Printer : public clang::TextDiagnosticPrinter {
 public:
  using TextDiagnosticPrinter::TextDiagnosticPrinter;

  void HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                        const clang::Diagnostic& said) override {
    if (level >= clang::DiagnosticsEngine::Error && first_.cause.empty()) keep(said);
    lacks_header_ = lacks_header_ || said.getID() == clang::diag::err_pp_file_not_found;
    TextDiagnosticPrinter::HandleDiagnostic(level, said);
  }

  Diagnostic failure(std::string printed, const Request& request) const {
    Diagnostic failure = first_;
    if (failure.cause.empty()) return {.cause = "Clang has failed"};
    failure.place.file = with_users_paths(failure.place.file, request);
    while (printed.ends_with('\n')) printed.pop_back();
    failure.report = with_users_paths(std::move(printed), request);
    if (!lacks_header_) return failure;
    std::string headers;
    for (const auto& header : built_in_headers()) {
      if (!header.name.starts_with("fencil/")) headers += " <" + std::string(header.name) + ">";
    }
    failure.notes = {
        remedy(Remedy::GiveIncludeFolder),
        {"a stencil can do no input or output, and of the standard library it has only" + headers}};
    return failure;
  }

 private:
  void keep(const clang::Diagnostic& said) {
    llvm::SmallString<128> cause;
    said.FormatDiagnostic(cause);
    first_.cause = cause.str();
    if (!said.hasSourceManager() || said.getLocation().isInvalid()) return;
    const clang::SourceManager& sources = said.getSourceManager();
    const clang::PresumedLoc at = sources.getPresumedLoc(sources.getFileLoc(said.getLocation()));
    if (at.isValid())
      first_.place = {at.getFilename(), static_cast<int>(at.getLine()),
                      static_cast<int>(at.getColumn())};
  }

  Diagnostic first_;
  bool lacks_header_ = false;
};

Translation translate(const Request& request, MakeRoom make_room) {
  Translation result;
  std::string errors;
  llvm::raw_string_ostream stream(errors);
#if LLVM_VERSION_MAJOR < 21
  const auto options = llvm::makeIntrusiveRefCnt<clang::DiagnosticOptions>();
  Printer printer(stream, options.get());
#else
  const auto options = std::make_unique<clang::DiagnosticOptions>();
  Printer printer(stream, *options);
#endif
  options->ShowLineNumbers = false;
  options->TemplateBacktraceLimit = 4;
  const auto files = llvm::makeIntrusiveRefCnt<clang::FileManager>(
      clang::FileSystemOptions(),
      llvm::makeIntrusiveRefCnt<Files>(request,
                                       llvm::makeIntrusiveRefCnt<vfs::InMemoryFileSystem>()));
  clang::tooling::ToolInvocation invocation(
      command_line(request), std::make_unique<Action>(make_room, result), files.get());
  invocation.setDiagnosticConsumer(&printer);
  if (invocation.run() && printer.getNumErrors() == 0) return result;
  return {printer.failure(errors, request)};
}

}  // namespace
}  // namespace fencil::cpp

void fencil_translate_cpp(const fencil::cpp::Request& request, fencil::cpp::MakeRoom make_room,
                          fencil::cpp::Translation& result) noexcept {
  try {
    result = fencil::cpp::translate(request, make_room);
  } catch (const std::bad_alloc&) {
    result.failure.emplace().cause = "no room";  // Short enough to need no memory itself.
  } catch (const std::exception& failure) {
    result.failure = fencil::diagnostic_of(failure);
  }
}
