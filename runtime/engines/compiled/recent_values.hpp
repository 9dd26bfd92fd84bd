// Keeps large values that schedules share, so that a new schedule finds those of the old ones.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

namespace fencil {

/// Keeps each value that somebody else still holds. Of the others it keeps the most recently used:
/// `kSpare` of them, and one more for each value that is held.
template <typename Key, typename Value, size_t kSpare = 8>
class RecentValues {
 public:
  /// Returns the value for `key`, and calls `make` if there is none.
  template <typename Make>
  std::shared_ptr<const Value> get(Key key, const Make& make) {
    auto found = entries_.find(key);
    if (found == entries_.end()) {
      drop_oldest();
      found = entries_.emplace(std::move(key), Entry{std::make_shared<const Value>(make())}).first;
    }
    found->second.last_use = ++uses_;
    return found->second.value;
  }

 private:
  struct Entry {
    std::shared_ptr<const Value> value;
    int64_t last_use = 0;
  };

  void drop_oldest() {
    std::vector<typename std::map<Key, Entry>::iterator> idle;
    for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
      if (entry->second.value.use_count() == 1) idle.push_back(entry);
    }
    std::ranges::sort(idle, std::greater(), [](auto entry) { return entry->second.last_use; });
    for (size_t n = kSpare + entries_.size() - idle.size(); n < idle.size(); ++n)
      entries_.erase(idle[n]);
  }

  std::map<Key, Entry> entries_;
  int64_t uses_ = 0;
};

}  // namespace fencil
