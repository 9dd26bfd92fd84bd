#include "runtime/data/spread_table.hpp"

#include <cstring>

namespace fencil {
namespace {

void append(std::string& letter, std::span<const int32_t> entries) {
  letter.append(reinterpret_cast<const char*>(entries.data()), entries.size_bytes());
}

std::vector<int32_t> entries_in(const std::string& letter) {
  std::vector<int32_t> entries(letter.size() / sizeof(int32_t));
  std::memcpy(entries.data(), letter.data(), letter.size());
  return entries;
}

}  // namespace

SpreadTable::SpreadTable(TableFile file, Communicator& ranks)
    : file_(std::move(file)), ranks_(ranks), rows_per_rank_(rows() / ranks.size() + 1) {
  const int64_t first = std::min(rows_per_rank_ * ranks.rank(), rows());
  stretch_ = file_.read(first, std::min(rows_per_rank_, rows() - first));
  const int32_t largest = stretch_.entries.empty() ? -1 : std::ranges::max(stretch_.entries);
  shape_ = {file_.width(), static_cast<int>(ranks.least(count_slots(stretch_).first_gap)),
            ranks.greatest(largest) + 1};
}

Table SpreadTable::rows(std::span<const int32_t> elements) const {
  const auto holder_of = [this](int32_t element) {
    return static_cast<int>(element / rows_per_rank_);
  };
  std::map<int, std::string> letters;
  for (const int32_t element : elements) {
    if (element >= 0) append(letters[holder_of(element)], {&element, 1});
  }
  letters = ranks_.deliver(letters);
  for (auto& entry : letters) {
    for (const int32_t element : entries_in(std::exchange(entry.second, {})))
      append(entry.second, stretch_.row(element % rows_per_rank_));
  }
  letters = ranks_.deliver(letters);

  std::map<int, size_t> taken;
  Table table{shape_.width, std::vector<int32_t>(elements.size() * shape_.width, Table::kMissing)};
  for (int64_t n = 0; n < std::ssize(elements); ++n) {
    if (elements[n] < 0) continue;
    const int holder = holder_of(elements[n]);
    const std::span<int32_t> row = table.row(n);
    std::memcpy(row.data(), &letters.at(holder)[taken[holder]], row.size_bytes());
    taken[holder] += row.size_bytes();
  }
  return table;
}

const Table& SpreadTable::whole() const {
  const std::scoped_lock lock(mutex_);
  if (!whole_) whole_ = file_.whole();
  return *whole_;
}

}  // namespace fencil
