// The names that a program gives to its expressions, with `=`, with `let` and in definitions.
// Reports use them, since the nodes themselves know only their spans.
#pragma once

#include <map>
#include <string>

#include "frontend/support/source.hpp"

namespace fencil {

class ValueNames {
 public:
  struct Entry {
    std::string name;
    Span whole;
    /// The part of `whole` that gives the value, after its parameters and its `let`s.
    Span result;

    bool names(Span span) const { return span.begin == result.begin && span.end == result.end; }
  };

  void add(Entry entry);
  /// The innermost named expression around `span`, or null.
  const Entry* around(Span span) const;

 private:
  /// By the source and the start of the whole.
  std::map<std::pair<const Source*, uint32_t>, Entry> entries_;
};

}  // namespace fencil
