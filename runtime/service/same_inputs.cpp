#include "runtime/service/same_inputs.hpp"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <climits>
#include <system_error>

#include "frontend/support/descriptor.hpp"
#include "frontend/support/hash.hpp"
#include "runtime/io/file_names.hpp"

namespace fencil {
namespace {

constexpr int64_t kComparedChunk = int64_t{1} << 20;

uint64_t digest_of_text(const std::string& text) { return std::hash<std::string>()(text); }

[[noreturn]] void refuse_unreadable(const std::string& path) {
  fail("cannot read {}: {}", path, std::generic_category().message(errno));
}

bool is_on_local_disk(const std::string& path) {
  constexpr int64_t kZfs = 0x2fc12fc1;
  constexpr auto kLocal =
      std::to_array<int64_t>({EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, kZfs,
                              F2FS_SUPER_MAGIC, TMPFS_MAGIC, RAMFS_MAGIC, OVERLAYFS_SUPER_MAGIC});
  struct statfs system{};
  return statfs(path.c_str(), &system) != 0 || std::ranges::count(kLocal, system.f_type) > 0;
}

/// Returns a text that is equal on ranks that see one and the same file. Each node numbers the
/// device of a network file system in its own way, so the device counts only on a local disk.
std::string identity_of(const std::string& path, const struct stat& status) {
  std::string identity =
      fmt::format("{} {} {}.{} {}.{}", status.st_ino, status.st_size, status.st_mtim.tv_sec,
                  status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
  if (!is_on_local_disk(path)) return identity;
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), HOST_NAME_MAX);
  return fmt::format("{} {} {}", identity, status.st_dev, host.data());
}

/// The sum of the digests of every `step`th chunk, from the chunk `first` on.
uint64_t digest_of_chunks(const std::string& path, int64_t size, int64_t first, int64_t step) {
  const Descriptor file(path, O_RDONLY | O_NONBLOCK);
  if (!file.is_open()) refuse_unreadable(path);
  std::vector<std::byte> chunk(kComparedChunk);
  uint64_t sum = 0;
  for (int64_t at = first * kComparedChunk; at < size; at += step * kComparedChunk) {
    size_t filled = 0;
    for (ssize_t got = 1; got != 0 && filled < chunk.size(); filled += std::max<ssize_t>(got, 0)) {
      got = pread(file.number(), &chunk[filled], chunk.size() - filled, at + filled);
      if (got < 0 && errno != EINTR) refuse_unreadable(path);
    }
    sum += mix_bytes(at, std::span(chunk).first(filled));
  }
  return sum;
}

/// Returns the digest of this rank's file. Ranks that see the same copy each read a part.
/// Collective.
uint64_t digest_of_copy(Communicator& ranks, const std::string& path, int64_t size,
                        const std::string& identity) {
  const std::vector<std::string> copies = ranks.all_gather(identity);
  const std::vector<std::string> sums = ranks.all_gather(std::to_string(digest_of_chunks(
      path, size, std::count(copies.begin(), copies.begin() + ranks.rank(), identity),
      std::ranges::count(copies, identity))));
  uint64_t sum = 0;
  for (int rank = 0; rank < ranks.size(); ++rank)
    sum += copies[rank] == identity ? std::stoull(sums[rank]) : 0;
  return sum;
}

void compare_files(Communicator& ranks, const std::string& what, const std::string& shown,
                   const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) refuse_unreadable(path);
  const std::string identity = identity_of(path, status);
  if (ranks.all_have(what, digest_of_text(identity))) return;
  ranks.compare(what, shown, status.st_size);
  ranks.compare(what, shown, digest_of_copy(ranks, path, status.st_size, identity));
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
