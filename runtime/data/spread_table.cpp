#include "runtime/data/spread_table.hpp"

#include <cstring>

namespace fencil {

void append_entries(std::string& letter, std::span<const int32_t> entries) {
  letter.append(reinterpret_cast<const char*>(entries.data()), entries.size_bytes());
}

std::vector<int32_t> entries_in(const std::string& letter) {
  std::vector<int32_t> entries(letter.size() / sizeof(int32_t));
  std::memcpy(entries.data(), letter.data(), letter.size());
  return entries;
}

Table fetch_rows(Communicator& ranks, const Table& stretch, int64_t rows,
                 std::span<const int32_t> elements) {
  const int64_t each = rows_per_rank(rows, &ranks);
  const auto holder_of = [each](int32_t element) { return static_cast<int>(element / each); };
  std::map<int, std::string> letters;
  for (const int32_t element : elements) {
    if (element >= 0) append_entries(letters[holder_of(element)], {&element, 1});
  }
  letters = ranks.deliver(letters);
  for (auto& entry : letters) {
    for (const int32_t element : entries_in(std::exchange(entry.second, {})))
      append_entries(entry.second, stretch.row(element % each));
  }
  letters = ranks.deliver(letters);

  std::map<int, size_t> taken;
  Table table{stretch.width,
              std::vector<int32_t>(elements.size() * stretch.width, Table::kMissing)};
  for (int64_t n = 0; n < std::ssize(elements); ++n) {
    if (elements[n] < 0) continue;
    const int holder = holder_of(elements[n]);
    const std::span<int32_t> row = table.row(n);
    std::memcpy(row.data(), &letters.at(holder)[taken[holder]], row.size_bytes());
    taken[holder] += row.size_bytes();
  }
  return table;
}

SpreadTable::SpreadTable(TableFile file, Communicator& ranks)
    : file_(std::move(file)), ranks_(ranks) {
  stretch_ = file_.read(first_row(), std::min(rows_per_rank(rows(), &ranks), rows() - first_row()));
  const int32_t largest = stretch_.entries.empty() ? -1 : std::ranges::max(stretch_.entries);
  shape_ = {file_.width(), static_cast<int>(ranks.least(count_slots(stretch_).first_gap)),
            ranks.greatest(largest) + 1};
}

const Table& SpreadTable::whole() const {
  const std::scoped_lock lock(mutex_);
  if (!whole_) whole_ = file_.whole();
  return *whole_;
}

}  // namespace fencil
