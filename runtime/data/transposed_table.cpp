#include "runtime/data/transposed_table.hpp"

#include <cstring>

#include "frontend/elaborate/connectivities.hpp"

namespace fencil {
namespace {

/// The target, the row and the slot of one entry of the original.
using Link = std::array<int32_t, 3>;

std::vector<Link> sent_to_holders(Communicator& ranks, std::span<const Link> links, int64_t each) {
  std::map<int, std::string> letters;
  for (const Link& link : links) append_entries(letters[static_cast<int>(link[0] / each)], link);
  std::vector<Link> held;
  for (const auto& [sender, letter] : ranks.deliver(letters)) {
    const size_t before = held.size();
    held.resize(before + letter.size() / sizeof(Link));
    std::memcpy(&held[before], letter.data(), letter.size());
  }
  return held;
}

}  // namespace

TransposedTable::TransposedTable(const Table& original, std::span<const int32_t> numbers,
                                 int64_t targets, Communicator* ranks)
    : rows_(targets), ranks_(ranks) {
  std::vector<Link> links;
  links.reserve(original.entries.size());
  int32_t last_source = -1;
  for (int64_t row = 0; row < original.rows(); ++row) {
    last_source = std::max(last_source, numbers[row]);
    for (int slot = 0; slot < original.width && numbers[row] >= 0; ++slot) {
      const int32_t target = original.row(row)[slot];
      if (target >= 0 && target < targets) links.push_back({target, numbers[row], slot});
    }
  }
  const int64_t each = rows_per_rank(targets, ranks);
  if (ranks) links = sent_to_holders(*ranks, links, each);
  if (ranks) std::ranges::sort(links);
  const int64_t first = ranks ? std::min(each * ranks->rank(), targets) : 0;
  std::vector<int32_t> used(std::min(each, targets - first));
  for (const Link& link : links) ++used[link[0] - first];

  const auto greatest = [&](int64_t own) { return ranks ? ranks->greatest(own) : own; };
  const auto width = static_cast<int>(greatest(used.empty() ? 0 : std::ranges::max(used)));
  const auto first_gap =
      static_cast<int>(-greatest(used.empty() ? -width : -std::ranges::min(used)));
  shape_ = {std::max(width, 1), first_gap, greatest(last_source) + 1};
  if (original.width > elaboration::kWidestTranspose) shape_.width = original.width;
  if (shape_.width > elaboration::kWidestTranspose) return;

  sources_ =
      slots_ = {shape_.width, std::vector<int32_t>(used.size() * shape_.width, Table::kMissing)};
  std::ranges::fill(used, 0);
  for (const auto& [target, source, slot] : links) {
    const int32_t next = used[target - first]++;
    sources_.row(target - first)[next] = source;
    slots_.row(target - first)[next] = slot;
  }
}

Table TransposedTable::rows_in(const Table& table, std::span<const int32_t> elements) const {
  std::vector<int32_t> known(elements.begin(), elements.end());
  std::ranges::replace_if(known, [this](int32_t element) { return element >= rows_; }, -1);
  return ranks_ ? fetch_rows(*ranks_, table, rows_, known) : rows_of(table, known);
}

}  // namespace fencil
