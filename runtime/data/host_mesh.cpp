#include "runtime/data/host_mesh.hpp"

#include <cstring>

#include "frontend/support/error.hpp"
#include "frontend/support/hash.hpp"

namespace fencil {
namespace {

void put(std::string& letter, int32_t word) {
  letter.append(reinterpret_cast<const char*>(&word), sizeof word);
}

std::vector<int32_t> words_of(const std::string& letter) {
  std::vector<int32_t> words(letter.size() / sizeof(int32_t));
  std::memcpy(words.data(), letter.data(), letter.size());
  return words;
}

/// Returns, for each other rank, the numbers of this rank's elements in that rank's halo.
std::map<int, std::string> halos_of_others(const HostLocation& location, Communicator& ranks) {
  std::map<int, std::string> letters;
  for (const int32_t number : location.numbering.number) {
    if (const int owner = location.owners.rank_of(number); owner != ranks.rank())
      put(letters[owner], number);
  }
  return ranks.deliver(letters);
}

struct Census {
  int64_t count = 0;
  /// The sum of the hashes of the owned numbers. It reveals a missing number even where a duplicate
  /// makes the count right.
  uint64_t sum = 0;
  int64_t owned = 0;

  static void combine(std::byte* into, const std::byte* other) {
    std::array<Census, 2> both;
    std::memcpy(both.data(), into, sizeof(Census));
    std::memcpy(&both[1], other, sizeof(Census));
    both[0] = {std::max(both[0].count, both[1].count), both[0].sum + both[1].sum,
               both[0].owned + both[1].owned};
    std::memcpy(into, both.data(), sizeof(Census));
  }
};

int64_t count_elements(const std::string& name, const LocalElements& elements,
                       Communicator* ranks) {
  Census census;
  for (size_t n = 0; n < elements.numbers.size(); ++n) {
    census.count = std::max(census.count, elements.numbers[n] + int64_t{1});
    if (elements.owners[n] != (ranks ? ranks->rank() : 0)) continue;
    census.sum += mix(1, elements.numbers[n]);
    ++census.owned;
  }
  if (ranks) {
    ranks->agree("decomposed locations", std::hash<std::string>()(name));
    ranks->reduce(std::as_writable_bytes(std::span(&census, 1)), Census::combine);
  }
  if (census.owned == census.count) {
    // The ranks share the work of adding up what the sum has to be.
    const int64_t rank = ranks ? ranks->rank() : 0;
    Census expected;
    for (int64_t number = rank; number < census.count; number += ranks ? ranks->size() : 1)
      expected.sum += mix(1, number);
    if (ranks) ranks->reduce(std::as_writable_bytes(std::span(&expected, 1)), Census::combine);
    census.sum -= expected.sum;
  }
  if (census.owned != census.count || census.sum != 0) {
    fail("the ranks own {} elements of {}, which are not the numbers from 0 to {} once each",
         census.owned, name, census.count - 1);
  }
  return census.count;
}

}  // namespace

std::shared_ptr<const HostLocation> adopt_location(const std::string& name,
                                                   const LocalElements& elements,
                                                   Communicator* ranks) {
  const int64_t count = count_elements(name, elements, ranks);
  const int rank = ranks ? ranks->rank() : 0;
  auto made = std::make_shared<HostLocation>();
  HostLocation& location = *made;
  location.numbering = Numbering::of(elements.numbers, count);
  if (const int32_t twice = location.numbering.repeated_number(); twice >= 0)
    fail("this rank has element {} of {} twice", twice, name);
  location.owner_at = elements.owners;
  std::vector<int64_t> own;
  for (int32_t position = 0; position < std::ssize(elements.numbers); ++position) {
    if (elements.owners[position] != rank) continue;
    own.push_back(elements.numbers[position]);
    append(location.positions, {position, position + 1});
  }
  const auto rank_of = [&location](int64_t number) {
    const int32_t position = location.numbering.position[number];
    return position < 0 ? -1 : location.owner_at[position];
  };
  location.owners = {.rank_of = rank_of,
                     .numbers = runs_of(std::move(own)),
                     .positions = {0, std::ssize(elements.numbers)},
                     .encloses_ghosts = true,
                     .of_host = true};
  if (!ranks) return made;
  for (const auto& [peer, letter] : halos_of_others(location, *ranks)) {
    for (const int32_t number : words_of(letter)) {
      if (rank_of(number) != rank)
        fail("rank {} takes rank {} for the owner of element {} of {}, which it is not", peer, rank,
             number, name);
    }
  }
  return made;
}

std::vector<bool> find_cut_entries(const Table& table, const HostLocation& from,
                                   const HostLocation& to, const Numbering* order,
                                   Communicator& ranks) {
  const auto global = [&](int32_t entry) {
    return entry < 0 ? Table::kMissing : to.numbering.number[entry];
  };
  ranks.agree("widths of tables", table.width);
  std::map<int, std::string> replies;
  for (const auto& [peer, letter] : halos_of_others(from, ranks)) {
    for (const int32_t number : words_of(letter)) {
      put(replies[peer], number);
      for (const int32_t entry : table.row(from.numbering.position[number]))
        put(replies[peer], global(entry));
    }
  }
  std::vector<bool> cut((order ? order->storage_size() : table.rows()) * table.width);
  for (const auto& reply : ranks.deliver(replies)) {
    const std::vector<int32_t> words = words_of(reply.second);
    for (size_t at = 0; at < words.size(); at += 1 + table.width) {
      const int64_t row = from.numbering.position[words[at]];
      const int64_t first = (order ? order->position[row] : row) * table.width;
      for (int slot = 0; slot < table.width; ++slot)
        cut[first + slot] = global(table.row(row)[slot]) != words[at + 1 + slot];
    }
  }
  return cut;
}

}  // namespace fencil
