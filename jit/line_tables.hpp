// DWARF that leads from a kernel's instructions to the lines of its fencil.
#pragma once

#include <map>
#include <memory>

#include "frontend/support/source.hpp"

namespace llvm {
class DIBuilder;
class DIFile;
class Function;
class Module;
class Value;
}  // namespace llvm

namespace fencil {

/// Where a debugger finds it: absolute, unless it is no file.
std::string path_of(const Source& source);

class LineTables {
 public:
  explicit LineTables(llvm::Module& module);
  LineTables(const LineTables&) = delete;
  LineTables& operator=(const LineTables&) = delete;
  ~LineTables();

  /// An instruction that is none of `values` gets the line of the next that is. The function's own
  /// line is `whole`.
  void describe(llvm::Function& function, Span whole, const std::map<llvm::Value*, Span>& values);
  /// After the last function.
  void finish();

 private:
  struct File {
    llvm::DIFile* entry = nullptr;
    std::vector<uint32_t> line_starts;
  };

  /// Line 0 for a span that is nowhere.
  std::pair<llvm::DIFile*, unsigned> locate(Span span);

  std::unique_ptr<llvm::DIBuilder> builder_;
  llvm::DIFile* nowhere_;
  std::map<const Source*, File> files_;
};

}  // namespace fencil
