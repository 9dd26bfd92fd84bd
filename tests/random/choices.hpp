// The random numbers behind a program. Each of its parts draws from a stream of its own, so one can
// be pruned while all others stay as they are.
//
// Numbers are drawn within braces, which fix their order, so a seed means the same with every
// compiler.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "frontend/support/hash.hpp"

namespace fencil::test {

class Choices {
 public:
  Choices(uint64_t seed, std::set<uint64_t> pruned)
      : stream_(mix(mix(3, seed), 4)), pruned_(std::move(pruned)) {}

  int below(size_t n) { return static_cast<int>((next() >> 16) % n); }
  bool chance(int percent) { return below(100) < percent; }
  template <typename T>
  T pick(const std::vector<T>& from) {
    return from[below(from.size())];
  }
  std::string word(const std::vector<std::string>& from) { return pick(from); }
  std::string number(int least, int most) {
    return std::to_string(least + below(most - least + 1));
  }

  /// `write` is told whether the part is pruned.
  template <typename Write>
  std::string part(Write write) {
    const uint64_t name = next();
    const uint64_t outer = std::exchange(stream_, name);
    if (!pruned_.contains(name)) parts.push_back(name);
    std::string text = write(pruned_.contains(name));
    stream_ = outer;
    return text;
  }

  /// Those that have been written and are not pruned, each before its own.
  std::vector<uint64_t> parts;

 private:
  uint64_t next() { return mix(mix(1, ++stream_), 2); }

  uint64_t stream_;
  std::set<uint64_t> pruned_;
};

/// Replaces each `$` of `form` by the next of `parts`.
inline std::string fill(const std::string& form, const std::vector<std::string>& parts) {
  std::string text;
  size_t next = 0;
  for (const char c : form) text += c == '$' ? parts.at(next++) : std::string(1, c);
  return text;
}

}  // namespace fencil::test
