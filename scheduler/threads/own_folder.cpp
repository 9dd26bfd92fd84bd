#include "scheduler/threads/own_folder.hpp"

#include <dlfcn.h>

namespace fencil {

const std::filesystem::path& own_folder() {
  static const std::filesystem::path folder = [] {
    Dl_info self{};
    std::error_code ignored;
    dladdr(reinterpret_cast<void*>(&own_folder), &self);
    return std::filesystem::canonical(self.dli_fname ? self.dli_fname : "", ignored).parent_path();
  }();
  return folder;
}

namespace {

/// The loader's path may be relative, so it is resolved before the host can change its directory.
[[gnu::constructor]] void find_own_folder() { own_folder(); }

}  // namespace
}  // namespace fencil
