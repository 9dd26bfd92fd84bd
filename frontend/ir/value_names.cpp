#include "frontend/ir/value_names.hpp"

namespace fencil {

void ValueNames::add(Entry entry) {
  if (!entry.whole) return;
  // A generator has names of its own, and numbers each value that a user's variable takes.
  if (!entry.whole.source->origins.empty()) {
    if (entry.name.starts_with("__")) return;
    const size_t last = entry.name.find_last_not_of("0123456789");
    if (last > 0 && last + 1 < entry.name.size() && entry.name[last] == '_') entry.name.erase(last);
  }
  entries_.try_emplace({entry.whole.source, entry.whole.begin}, std::move(entry));
}

const ValueNames::Entry* ValueNames::around(Span span) const {
  for (auto each = entries_.upper_bound({span.source, span.begin}); each != entries_.begin();) {
    const Entry& entry = (--each)->second;
    if (entry.whole.source != span.source) break;
    if (span.end <= entry.whole.end) return &entry;
  }
  return nullptr;
}

}  // namespace fencil
