#include "runtime/io/record_appender.hpp"

#include <sys/file.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <ranges>

#include "frontend/support/error.hpp"
#include "runtime/io/binary_file.hpp"

namespace fencil {
namespace {

/// The number of records follows the file's signature.
constexpr int64_t kPlaceOfCount = 4;
constexpr int64_t kBytesAtOnce = int64_t{16} << 20;

void make_big_endian(std::span<std::byte> bytes, int element_size) {
  if constexpr (std::endian::native == std::endian::little) swap_bytes(bytes, element_size);
}

void write_at(const NamedPath& path, const Descriptor& file, int64_t position,
              std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = pwrite(file.number(), bytes.data(), bytes.size(), position);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) fail_with_errno("write", path.name);
    position += written;
    bytes = bytes.subspan(written);
  }
}

}  // namespace

void write_classic_values(const NamedPath& path, const Descriptor& file, int64_t position,
                          const LazyArray& values) {
  if (write_together(values, path.path, position, true)) return;
  const int size = size_of(values.dtype);
  for_each_part(Part::whole(values.shape), row_major(values.shape.size()),
                std::min(values.part_bytes, kBytesAtOnce) / size, [&](const Part& part) {
                  Array piece = values.read(part);
                  make_big_endian(piece.bytes, size);
                  write_at(path, file, position, piece.bytes);
                  position += std::ssize(piece.bytes);
                });
}

RecordAppender::RecordAppender(const std::filesystem::path& path)
    : path_(path), file_(path, O_RDWR) {
  if (!file_.is_open()) fail_with_errno("write", path);
  if (flock(file_.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    fail("cannot write {}: another program is writing it\nnote: give each run a file of its own",
         path.string());
  }
  const std::optional<ClassicRecords> found = check_classic_netcdf(path);
  if (!found) {
    fail(
        "cannot append to {0}: a kill could destroy a netCDF-4 file\nnote: convert it with "
        "`nccopy -k cdf5 {0} new.nc`, or write to another file",
        path.string());
  }
  records_ = *found;
}

void RecordAppender::write(const std::string& variable, const LazyArray& values) const {
  write_classic_values(path_, file_, records_.starts.at(variable) + records_.count * records_.bytes,
                       values);
}

void RecordAppender::commit() const {
  const int64_t count = records_.count + 1;
  const int64_t first = std::ranges::min(records_.starts | std::views::values);
  // This adds the padding of the last variable.
  if (ftruncate(file_.number(), first + count * records_.bytes) != 0 ||
      fdatasync(file_.number()) != 0)
    fail_with_errno("write", path_);
  auto digits = std::bit_cast<std::array<std::byte, sizeof count>>(count);
  make_big_endian(digits, sizeof count);
  write_at(path_, file_, kPlaceOfCount, std::span(digits).last(records_.count_bytes));
  if (fdatasync(file_.number()) != 0) fail_with_errno("write", path_);
}

}  // namespace fencil
