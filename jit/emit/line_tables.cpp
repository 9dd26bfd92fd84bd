#include "jit/emit/line_tables.hpp"

#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/Module.h>

#include <algorithm>
#include <filesystem>

namespace fencil {

std::string path_of(const Source& source) {
  std::error_code error;
  const std::filesystem::path path = std::filesystem::canonical(source.name, error);
  return error ? source.name : path.string();
}

LineTables::LineTables(llvm::Module& module)
    : builder_(std::make_unique<llvm::DIBuilder>(module)),
      nowhere_(builder_->createFile("<fencil>", "")) {
  module.addModuleFlag(llvm::Module::Warning, "Debug Info Version", llvm::DEBUG_METADATA_VERSION);
  module.addModuleFlag(llvm::Module::Max, "Dwarf Version", 4);
  builder_->createCompileUnit(llvm::dwarf::DW_LANG_C, nowhere_, "fencil", true, "", 0);
}

LineTables::~LineTables() = default;

std::pair<llvm::DIFile*, unsigned> LineTables::locate(Span span) {
  if (!span) return {nowhere_, 0};
  span = span.original();
  File& file = files_[span.source];
  if (!file.entry) {
    file = {builder_->createFile(path_of(*span.source), ""), {0}};
    for (uint32_t at = 0; at < span.source->text.size(); ++at) {
      if (span.source->text[at] == '\n') file.line_starts.push_back(at + 1);
    }
  }
  return {file.entry, std::ranges::upper_bound(file.line_starts, span.begin) -
                          file.line_starts.begin() + span.source->first_line - 1};
}

void LineTables::describe(llvm::Function& function, Span whole,
                          const std::map<llvm::Value*, Span>& values) {
  const auto [own_file, own_line] = locate(whole);
  llvm::DISubprogram* entry = builder_->createFunction(
      own_file, function.getName(), {}, own_file, own_line,
      builder_->createSubroutineType(builder_->getOrCreateTypeArray({})), own_line,
      llvm::DINode::FlagZero, llvm::DISubprogram::SPFlagDefinition);
  function.setSubprogram(entry);
  // A debugger needs unwind tables to show the kernel's callers.
  function.setUWTableKind(llvm::UWTableKind::Async);
  for (llvm::BasicBlock& block : function) {
    Span span = whole;
    for (llvm::Instruction& instruction : llvm::reverse(block)) {
      if (values.contains(&instruction)) span = values.at(&instruction);
      const auto [file, line] = locate(span);
      llvm::DIScope* scope = entry;
      if (file != own_file) scope = builder_->createLexicalBlockFile(entry, file);
      instruction.setDebugLoc(llvm::DILocation::get(function.getContext(), line, 0, scope));
    }
  }
}

void LineTables::finish() { builder_->finalize(); }

}  // namespace fencil
