// Finds the machine code for a fingerprint: in this process, on disk or on another rank. Code that
// is found nowhere is generated.
#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "frontend/support/laps.hpp"
#include "jit/code/disk_cache.hpp"
#include "jit/code/loaded_code.hpp"
#include "scheduler/ranks/communicator.hpp"

namespace fencil {

enum class CodeOrigin : uint8_t { None, Generated, Disk, Memory, OtherRank };

/// What the cache needs from whoever wants code.
struct CodeRequest {
  std::string fingerprint;
  /// Whether the code is announced to perf and gdb.
  bool symbols = false;
  /// Makes the objects. It is called only if no cache has them.
  std::function<std::vector<std::string>()> generate;
  /// Takes the code and looks up its kernels. If this throws, the cache does not keep the code.
  std::function<void(std::shared_ptr<LoadedCode>)> link;
};

struct CodeReceipt {
  CodeOrigin origin = CodeOrigin::None;
  /// If the code was generated and could not be kept on disk, this says why.
  std::string disk_problem;
};

/// Safe to share between threads.
class CodeCache {
 public:
  /// With no `disk`, `why_no_disk` is the answer of disk_problem().
  explicit CodeCache(std::optional<DiskCache> disk = std::nullopt,
                     std::string why_no_disk = "The disk cache is turned off.");

  /// Collective if there are `ranks`: the first rank with each kind of CPU serves the others. The
  /// time of each step is added to `laps`.
  CodeReceipt load(const CodeRequest& request, Communicator* ranks, Laps& laps);

  /// Null if the disk cache is turned off.
  const DiskCache* disk() const { return disk_ ? &*disk_ : nullptr; }
  /// Why new code cannot be kept on disk now, or an empty text if it can.
  std::string disk_problem() const;

 private:
  const DiskCache* disk_for_code() const { return why_no_disk_.empty() ? disk() : nullptr; }

  std::optional<DiskCache> disk_;
  /// Empty if code may go to `disk_`.
  std::string why_no_disk_;
  std::mutex mutex_;
  /// The code that has been loaded, by fingerprint. It lives while a call or a module holds it.
  std::map<std::string, std::weak_ptr<LoadedCode>> loaded_;
};

}  // namespace fencil
