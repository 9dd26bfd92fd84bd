// Reads a list of options. Every fault is a std::invalid_argument.
#pragma once

#include "runtime/service/assignments.hpp"
#include "runtime/service/executable.hpp"
#include "runtime/service/runtime_state.hpp"
#include "runtime/service/sources.hpp"

namespace fencil {

class Options {
 public:
  /// `known` are the names that the list may have.
  Options(const char* const* words, const std::vector<std::string>& known);

  std::optional<std::string> text(const std::string& name) const;
  /// Of an option that may be repeated.
  std::vector<std::string> all(const std::string& name) const;
  bool flag(const std::string& name, bool otherwise = false) const;
  std::optional<int64_t> count(const std::string& name) const;
  /// The position of the value among `choices`. The first is the default.
  int choice(const std::string& name, const std::vector<std::string>& choices) const;
  /// The values of `include`, as absolute paths, since the host may change its working directory.
  std::vector<std::string> include_folders() const;
  Contiguous layout() const {
    return static_cast<Contiguous>(choice("layout", {"vertical", "horizontal"}));
  }

 private:
  std::map<std::string, std::string> values_;
  Assignments given_;
};

/// The options of a module.
struct ModuleSettings {
  /// `path` is null for a text that came from no file.
  ModuleSettings(const char* const* words, const char* path);

  bool checks;
  bool is_file;
  ReadOptions reading;
};

/// The options of a call.
struct CallSettings {
  explicit CallSettings(const char* const* words);

  CallOptions options;
  std::optional<Derivative> derivative;
  Contiguous layout;
};

}  // namespace fencil
