#include "jit/code/code_cache.hpp"

#include <algorithm>

#include "jit/code/fingerprint.hpp"

namespace fencil {

CodeCache::CodeCache(std::optional<DiskCache> disk, std::string why_no_disk)
    : disk_(std::move(disk)) {
  if (!disk_) {
    why_no_disk_ = std::move(why_no_disk);
  } else if (build_identity().empty()) {
    why_no_disk_ =
        "The disk cache is not used, because this build of fencil has no identifier to tell its "
        "code from another build's. Link fencil with --build-id.";
  }
}

std::string CodeCache::disk_problem() const {
  return disk_for_code() ? disk_->problem() : why_no_disk_;
}

CodeReceipt CodeCache::load(const CodeRequest& request, Communicator* ranks, Laps& laps) {
  const std::string& key = request.fingerprint;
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
  CodeReceipt receipt{code ? CodeOrigin::Memory : CodeOrigin::OtherRank};
  std::optional<std::vector<std::string>> objects;
  if (!code && (!ranks || server == ranks->rank())) {
    const DiskCache* folder = disk_for_code();
    if (folder) objects = folder->find(key);
    receipt.origin = objects ? CodeOrigin::Disk : CodeOrigin::Generated;
    laps.mark("cache");
    if (!objects) {
      objects = request.generate();
      laps.mark("generate");
      receipt.disk_problem = folder ? folder->store(key, *objects) : why_no_disk_;
    }
  }
  if (ranks) objects = split_parts(ranks->broadcast(server, objects ? join_parts(*objects) : ""));
  laps.mark("cache");
  if (!code) code = std::make_shared<LoadedCode>(*objects, request.symbols);
  request.link(code);
  laps.mark("link");
  lock.lock();
  loaded_[key] = code;
  return receipt;
}

}  // namespace fencil
