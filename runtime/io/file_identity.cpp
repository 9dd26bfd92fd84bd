#include "runtime/io/file_identity.hpp"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <vector>

#include "frontend/support/error.hpp"
#include "frontend/support/hash.hpp"
#include "runtime/io/binary_file.hpp"

namespace fencil {

FileIdentity identity_of_file(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) fail_with_errno("read", path);
  struct statfs system{.f_type = EXT4_SUPER_MAGIC};
  statfs(path.c_str(), &system);
  FileIdentity identity{.size = status.st_size,
                        .stamp = fmt::format("{} {}.{}", status.st_size, status.st_mtim.tv_sec,
                                             status.st_mtim.tv_nsec),
                        .is_on_nfs = system.f_type == NFS_SUPER_MAGIC};
  identity.everywhere = fmt::format("{} {} {}.{}", status.st_ino, identity.stamp,
                                    status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
  // Each node numbers the device of a network file system in its own way, so the device counts only
  // on a local disk.
  constexpr int64_t kZfs = 0x2fc12fc1;
  constexpr auto kLocal =
      std::to_array<int64_t>({EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, kZfs,
                              F2FS_SUPER_MAGIC, TMPFS_MAGIC, RAMFS_MAGIC, OVERLAYFS_SUPER_MAGIC});
  if (std::ranges::count(kLocal, system.f_type) == 0) return identity;
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), HOST_NAME_MAX);
  identity.everywhere += fmt::format(" {} {}", status.st_dev, host.data());
  return identity;
}

uint64_t digest_of_chunks(const std::string& path, int64_t first, int64_t step) {
  constexpr int64_t kChunkBytes = int64_t{1} << 20;
  BinaryFile file = BinaryFile::for_reading(path);
  std::vector<uint64_t> words;
  uint64_t sum = 0;
  for (int64_t at = first * kChunkBytes; at < file.size(); at += step * kChunkBytes) {
    const int64_t bytes = std::min(kChunkBytes, file.size() - at);
    words.assign((bytes + 7) / 8, 0);
    file.seek(at);
    file.read(words.data(), bytes);
    uint64_t digest = mix(at, bytes);
    for (const uint64_t word : words) digest = mix(digest, word);
    sum += digest;
  }
  return sum;
}

}  // namespace fencil
