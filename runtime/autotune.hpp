// Finds the fastest plan for a call by trying some, and remembers it with its code.
//
// A plan never changes results, so this is safe whatever the timings say.
#pragma once

#include "runtime/call.hpp"
#include "runtime/disk_cache.hpp"

namespace fencil {

class Autotuner {
 public:
  /// Searches unless the cache has an answer. The arguments are not changed.
  Autotuner(const Fencil& fencil, const std::vector<Field>& arguments,
            std::shared_ptr<Scheduler> scheduler, const CallOptions& options);

  const Tuning& tuning() const { return tuning_; }
  /// From the cache if they are there; otherwise they are generated and put there.
  std::vector<std::string> objects_for(const Compilation& compilation) const;

 private:
  std::shared_ptr<Scheduler> scheduler_;
  DiskCache cache_;
  std::string key_;
  Tuning tuning_;
  /// The tuning, the digest of the code, and the objects.
  std::vector<std::string> entry_;
};

}  // namespace fencil
