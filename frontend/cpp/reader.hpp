// The boundary of libfencil_clang, which turns C++ into fencil text. It is a library of its own so
// that only those who load C++ pay for Clang.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "frontend/support/diagnostic.hpp"

namespace fencil::cpp {

struct Request {
  /// An absolute path, which need not exist, and what messages call it.
  std::string path;
  std::string name;
  std::string text;
  /// "NAME" or "NAME=VALUE".
  std::vector<std::string> defines;
  std::vector<std::string> include_folders;
  /// Every other file is asked for here. Nothing if there is none. It must not throw.
  std::function<std::optional<std::string>(const std::string& path)> read;
};

/// The text from `offset` on was made of these bytes of a file.
struct Origin {
  uint32_t offset = 0;
  uint32_t file = 0;
  uint32_t begin = 0;
  uint32_t end = 0;
};

struct Translation {
  /// Its report has all that Clang has said, and its place and cause are those of the first error.
  std::optional<Diagnostic> failure;
  std::string text;
  /// The paths that the origins refer to.
  std::vector<std::string> files;
  std::vector<Origin> origins;
};

}  // namespace fencil::cpp

/// It needs a deep stack.
extern "C" [[gnu::visibility("default")]] void fencil_translate_cpp(
    const fencil::cpp::Request& request, fencil::cpp::Translation& result) noexcept;
