#include "runtime/run/swapped_fields.hpp"

#include <algorithm>

#include "runtime/data/field_copy.hpp"
#include "runtime/run/observer.hpp"

namespace fencil {

void SwappedFields::swap(FieldId a, FieldId b) {
  std::swap(hosts_.try_emplace(a, a).first->second, hosts_.try_emplace(b, b).first->second);
  environment_.swap(a, b);
}

bool SwappedFields::restore() {
  bool has_moved = false;
  for (const auto& [id, host] : hosts_) {
    if (host == id || environment_.module().fields[id].role != FieldRole::Parameter) continue;
    const FieldId guest =
        std::ranges::find(hosts_, id, &std::pair<const FieldId, FieldId>::second)->first;
    swap_values(id, guest);
    swap(id, guest);
    has_moved = true;
  }
  return has_moved;
}

void SwappedFields::swap_values(FieldId a, FieldId b) {
  constexpr int64_t kElementsPerTile = 1 << 16;
  const ObservedActivity scope(environment_.observer, Activity::Copy);
  const Field& first = environment_.field(a);
  const Field& second = environment_.field(b);
  for (const Field* field : {&first, &second}) {
    if (field->distributed) field->distributed->note_write();
  }
  Work work{first.slice()};
  if (work.bounds.empty()) return;
  const int outermost = first.order()[0];
  work.tile[outermost] =
      1 + kElementsPerTile / (work.bounds.volume() / work.bounds.extent(outermost));
  threads_->run(work, [&](const Box& tile, int /*worker*/) { swap_box(first, second, tile); });
}

}  // namespace fencil
