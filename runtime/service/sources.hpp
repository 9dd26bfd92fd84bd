// Turns a host's source into fencil text. C++ goes through Clang, unless the cache has a
// translation whose input files are all unchanged.
#pragma once

#include <functional>
#include "frontend/support/source.hpp"
#include "jit/code/disk_cache.hpp"

namespace fencil {

struct ReadOptions {
  enum class Language : uint8_t { Guess, Fen, Cpp };

  Language language = Language::Guess;
  /// "NAME" or "NAME=VALUE"
  std::vector<std::string> defines;
  /// Absolute paths of the folders that are searched for headers.
  std::vector<std::string> include_folders;
  /// If set, this is called with each path where a header is looked for, before the file is read.
  std::function<void(const std::string&)> on_look;
  /// The absolute path of the source. For a text with no file, it says where includes are looked
  /// for.
  std::filesystem::path path;
};

/// Returns `given` as fencil text, translated if it is C++. `cache` may be null. Throws Error.
std::shared_ptr<const Source> as_fencil_text(std::shared_ptr<const Source> given,
                                             const ReadOptions& options, const DiskCache* cache);

/// Whether both sources have the same text, made from the same files.
bool is_same_program(const Source& a, const Source& b);

}  // namespace fencil
