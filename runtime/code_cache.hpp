// Finds the machine code for a compilation: loaded already, on disk, on another rank, or nowhere
// yet.
#pragma once

#include "runtime/disk_cache.hpp"
#include "runtime/exec/compiler.hpp"

namespace fencil {

enum class CodeOrigin : uint8_t { None, Generated, Disk, Memory, OtherRank };

/// Safe to share between threads.
class CodeCache {
 public:
  explicit CodeCache(std::optional<DiskCache> disk = std::nullopt) : disk_(std::move(disk)) {}

  /// Collective if there are `ranks`: the first with each kind of CPU serves the others.
  CodeOrigin load(Compilation& compilation, Scheduler& scheduler, Communicator* ranks);

  /// Null if there is none.
  const DiskCache* disk() const { return disk_ ? &*disk_ : nullptr; }

 private:
  std::optional<DiskCache> disk_;
  std::mutex mutex_;
  /// By fingerprint. Code lives for as long as a call or a module has it.
  std::map<std::string, std::weak_ptr<LoadedCode>> loaded_;
};

}  // namespace fencil
