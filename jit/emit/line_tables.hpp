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

/// The absolute path at which a debugger finds the source, or its name if the source is no file.
std::string path_of(const Source& source);

class LineTables {
 public:
  explicit LineTables(llvm::Module& module);
  LineTables(const LineTables&) = delete;
  LineTables& operator=(const LineTables&) = delete;
  ~LineTables();

  /// Gives each instruction the line of its span in `values`. An instruction with no entry gets the
  /// line of the next instruction that has one. The function itself gets the line of `whole`.
  void describe(llvm::Function& function, Span whole, const std::map<llvm::Value*, Span>& values);
  /// Must be called after the last function has been described.
  void finish();

 private:
  struct File {
    llvm::DIFile* entry = nullptr;
    std::vector<uint32_t> line_starts;
  };

  /// The file and line of a span. An empty span has line 0.
  std::pair<llvm::DIFile*, unsigned> locate(Span span);

  std::unique_ptr<llvm::DIBuilder> builder_;
  llvm::DIFile* nowhere_;
  std::map<const Source*, File> files_;
};

}  // namespace fencil
