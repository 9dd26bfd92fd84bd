// From what a host has given to fencil text. C++ goes through Clang, unless the cache has its
// translation and every file that went into that is still the same.
#pragma once

#include <functional>
#include "frontend/support/source.hpp"
#include "runtime/disk_cache.hpp"

namespace fencil {

struct ReadOptions {
  enum class Language : uint8_t { Guess, Fen, Cpp };

  Language language = Language::Guess;
  /// "NAME" or "NAME=VALUE"
  std::vector<std::string> defines;
  /// Absolute, like the next.
  std::vector<std::string> include_folders;
  /// If set, it learns of each path where a header is looked for, before that is read.
  std::function<void(const std::string&)> on_look;
  /// Where the source is, or for a text where its includes are looked for.
  std::filesystem::path path;
};

/// `cache` may be null. Throws Error.
std::shared_ptr<const Source> as_fencil_text(std::shared_ptr<const Source> given,
                                             const ReadOptions& options, const DiskCache* cache);

/// Whether the two have the same text, made of the same files.
bool is_same_program(const Source& a, const Source& b);

}  // namespace fencil
