// A table of names whose changes can be undone, so that an input need not copy it in case it fails.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace fencil::session {

struct Journal {
  /// How many trials are open. Without one, changes are not recorded.
  int trials = 0;
  /// For each change so far, what undoes it.
  std::vector<std::function<void()>> undo;
};

template <typename T>
class NameTable {
 public:
  /// Is told of each value that comes into the table or leaves it, also when a change is undone.
  using Listener = std::function<void(const std::string& name, const T& value, bool comes)>;

  explicit NameTable(Journal& journal, Listener listener = {})
      : journal_(journal), listener_(std::move(listener)) {}
  NameTable(const NameTable&) = delete;
  NameTable& operator=(const NameTable&) = delete;

  auto begin() const { return values_.begin(); }
  auto end() const { return values_.end(); }
  auto find(const std::string& name) const { return values_.find(name); }
  size_t size() const { return values_.size(); }
  bool contains(const std::string& name) const { return values_.contains(name); }
  const T& at(const std::string& name) const { return values_.at(name); }

  void set(const std::string& name, T value) { change(name, std::move(value)); }
  /// Returns whether the table had the name.
  bool erase(const std::string& name) {
    const bool had = contains(name);
    if (had) change(name, std::nullopt);
    return had;
  }

 private:
  /// The journal keeps the old value, and so the text or the memory that a job may still point
  /// into.
  void change(const std::string& name, std::optional<T> value) {
    std::optional<T> old = replace(name, std::move(value));
    if (journal_.trials > 0)
      journal_.undo.emplace_back([this, name, old = std::move(old)] { replace(name, old); });
  }

  std::optional<T> replace(const std::string& name, std::optional<T> value) {
    std::optional<T> old;
    if (const auto found = values_.find(name); found != values_.end()) {
      if (listener_) listener_(name, found->second, false);
      old = std::move(found->second);
      if (!value) values_.erase(found);
    }
    if (value && listener_) listener_(name, *value, true);
    if (value) values_.insert_or_assign(name, *std::move(value));
    return old;
  }

  Journal& journal_;
  Listener listener_;
  std::map<std::string, T> values_;
};

}  // namespace fencil::session
