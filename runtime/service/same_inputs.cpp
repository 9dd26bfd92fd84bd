#include "runtime/service/same_inputs.hpp"

#include <algorithm>

#include "runtime/io/file_identity.hpp"
#include "runtime/io/file_names.hpp"

namespace fencil {
namespace {

uint64_t digest_of_text(const std::string& text) { return std::hash<std::string>()(text); }

/// Returns the digest of this rank's file. Ranks that see the same copy each read a part.
/// Collective.
uint64_t digest_of_copy(Communicator& ranks, const std::string& path, const std::string& identity) {
  const std::vector<std::string> copies = ranks.all_gather(identity);
  const std::vector<std::string> sums = ranks.all_gather(std::to_string(
      digest_of_chunks(path, std::count(copies.begin(), copies.begin() + ranks.rank(), identity),
                       std::ranges::count(copies, identity))));
  uint64_t sum = 0;
  for (int rank = 0; rank < ranks.size(); ++rank)
    sum += copies[rank] == identity ? std::stoull(sums[rank]) : 0;
  return sum;
}

void compare_files(Communicator& ranks, const std::string& what, const std::string& shown,
                   const std::string& path) {
  const FileIdentity identity = identity_of_file(path);
  if (ranks.all_have(what, digest_of_text(identity.everywhere))) return;
  ranks.compare(what, shown, identity.size);
  ranks.compare(what, shown, digest_of_copy(ranks, path, identity.everywhere));
}

/// Splits a value into the file's path and the suffix that picks a variable.
std::pair<std::string, std::string> file_and_rest(const std::string& value) {
  const auto netcdf = as_netcdf(value);
  if (!netcdf) return {value, ""};
  const auto& [path, variable] = *netcdf;
  return {path, variable};
}

/// Compares the names in `list` across ranks. It sorts the list, so that all ranks go through it in
/// one order.
void compare_names(Communicator& ranks, const std::string& what, Assignments& list) {
  std::ranges::sort(list, {}, [](const auto& entry) {
    return std::pair(entry.first, std::filesystem::path(entry.second).filename());
  });
  std::string names;
  std::vector<std::string> shown;
  for (const auto& [name, value] : list) {
    names += name + "=";
    shown.push_back(name + "=" + value);
  }
  ranks.compare(what, join(shown, " "), digest_of_text(names));
}

}  // namespace

void require_same_text(Communicator* ranks, const std::string& what, const std::string& text) {
  if (ranks) ranks->compare(what, text, digest_of_text(text));
}

void require_same_file(Communicator* ranks, const std::string& what, const std::string& path) {
  if (!ranks) return;
  // A rank that has no file calls require_same_text() in place of this.
  ranks->compare(what, path, 0);
  compare_files(*ranks, what, path, path);
}

void require_same_values(Communicator* ranks, Assignments values, Assignments sizes) {
  if (!ranks) return;
  compare_names(*ranks, "sizes", sizes);
  for (const auto& [axis, extent] : sizes) require_same_text(ranks, "size of " + axis, extent);
  compare_names(*ranks, "inputs", values);
  for (const auto& [name, value] : values) {
    const std::string what = fmt::format("value for `{}`", name);
    if (!names_a_file(value)) {
      require_same_text(ranks, what, value);
      continue;
    }
    const auto [path, rest] = file_and_rest(value);
    ranks->compare(what, value, digest_of_text(":" + rest));
    compare_files(*ranks, what, value, path);
  }
}

void require_same_outputs(Communicator* ranks, Assignments files) {
  if (!ranks) return;
  compare_names(*ranks, "outputs", files);
  for (const auto& [name, value] : files) {
    const std::string what = fmt::format("output file for `{}`", name);
    if (ranks->all_have(what, digest_of_text(value))) continue;
    const auto [path, rest] = file_and_rest(value);
    const std::string place = std::filesystem::weakly_canonical(std::filesystem::absolute(path));
    ranks->compare(what, value, digest_of_text(place + ":" + rest));
  }
}

}  // namespace fencil
