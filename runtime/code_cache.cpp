#include "runtime/code_cache.hpp"

#include <algorithm>

#include "jit/fingerprint.hpp"

namespace fencil {

CodeOrigin CodeCache::load(Compilation& compilation, Scheduler& scheduler, Communicator* ranks) {
  const std::string key = compilation.fingerprint();
  std::unique_lock lock(mutex_);
  std::erase_if(loaded_, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<LoadedCode> code = loaded_.contains(key) ? loaded_[key].lock() : nullptr;
  lock.unlock();

  int server = 0;
  if (ranks) {
    const std::string wish = code ? "" : key;
    const std::vector<std::string> wishes = ranks->all_gather(wish);
    server =
        code ? ranks->rank() : static_cast<int>(std::ranges::find(wishes, wish) - wishes.begin());
  }
  CodeOrigin origin = code ? CodeOrigin::Memory : CodeOrigin::OtherRank;
  std::optional<std::vector<std::string>> objects;
  if (!code && (!ranks || server == ranks->rank())) {
    const DiskCache* folder = build_identity().empty() ? nullptr : disk();
    if (folder) objects = folder->find(key);
    origin = objects ? CodeOrigin::Disk : CodeOrigin::Generated;
    compilation.laps.mark("cache");
    if (!objects) {
      objects = compilation.generate(scheduler);
      compilation.laps.mark("generate");
    }
    if (folder && origin == CodeOrigin::Generated) folder->store(key, *objects);
  }
  if (ranks) objects = split_parts(ranks->broadcast(server, objects ? join_parts(*objects) : ""));
  compilation.laps.mark("cache");
  if (!code) code = std::make_shared<LoadedCode>(*objects, compilation.has_symbols());
  compilation.link(code);
  compilation.laps.mark("link");
  lock.lock();
  loaded_[key] = code;
  return origin;
}

}  // namespace fencil
