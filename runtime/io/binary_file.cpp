#include "runtime/io/binary_file.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "frontend/support/error.hpp"

namespace fencil {

void swap_bytes(std::span<std::byte> bytes, int element_size) {
  for (auto at = bytes.begin(); at != bytes.end(); at += element_size)
    std::reverse(at, at + element_size);
}

void fail_with_errno(const char* verb, const std::filesystem::path& path) {
  const std::string reason = std::generic_category().message(errno);
  fail("cannot {} {}: {}", verb, path.string(), reason);
}

BinaryFile BinaryFile::for_reading(const std::filesystem::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) fail_with_errno("read", path);
  if (!S_ISREG(status.st_mode)) {
    fail("cannot read {}: it is {}", path.string(),
         S_ISDIR(status.st_mode) ? "a directory" : "not a regular file");
  }
  BinaryFile result;
  result.name_ = path.string();
  result.size_ = status.st_size;
  result.file_.reset(std::fopen(path.c_str(), "rbe"));
  if (!result.file_) fail_with_errno("read", path);
  return result;
}

BinaryFile BinaryFile::for_writing(const NamedPath& file) {
  BinaryFile result;
  result.name_ = file.name;
  result.file_.reset(std::fopen(file.path.c_str(), "wbe"));
  if (!result.file_) fail_with_errno("write", file.name);
  return result;
}

void BinaryFile::advance(int64_t bytes) {
  if (bytes < 0 || bytes > remaining()) {
    fail("{} is truncated: it ends after {} bytes", name_, size_);
  }
  position_ += bytes;
}

void BinaryFile::read(void* data, int64_t bytes) {
  advance(bytes);
  if (bytes == 0 || std::fread(data, bytes, 1, file_.get()) == 1) return;
  if (std::feof(file_.get()) != 0) fail("{} was truncated while it was read", name_);
  fail_with_errno("read", name_);
}

void BinaryFile::skip(int64_t bytes) {
  advance(bytes);
  if (fseeko(file_.get(), position_, SEEK_SET) != 0) fail_with_errno("read", name_);
}

void BinaryFile::seek(int64_t position) {
  position_ = 0;
  skip(position);
}

void BinaryFile::write(const void* data, int64_t bytes) {
  if (bytes > 0 && std::fwrite(data, bytes, 1, file_.get()) != 1) fail_with_errno("write", name_);
}

void BinaryFile::close() {
  if (std::fclose(file_.release()) != 0) fail_with_errno("write", name_);
}

}  // namespace fencil
