// A file of bytes. Every failure is an Error that names the file and the system's reason.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

#include "runtime/io/named_path.hpp"

namespace fencil {

class BinaryFile {
 public:
  /// Opens a regular file.
  static BinaryFile for_reading(const std::filesystem::path& path);
  static BinaryFile for_writing(const NamedPath& file);

  const std::string& name() const { return name_; }
  /// The size in bytes of a file that is being read.
  int64_t size() const { return size_; }
  int64_t remaining() const { return size_ - position_; }

  /// read() and skip() report the file as truncated if fewer than `bytes` remain.
  void read(void* data, int64_t bytes);
  void skip(int64_t bytes);
  /// Moves to `position`, in bytes from the start.
  void seek(int64_t position);

  void write(const void* data, int64_t bytes);
  /// Closes the file. Written bytes are not known to have arrived until this returns.
  void close();

 private:
  struct Closer {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  void advance(int64_t bytes);

  std::unique_ptr<std::FILE, Closer> file_;
  std::string name_;
  int64_t size_ = 0;
  int64_t position_ = 0;
};

/// Turns each element from one byte order to the other.
void swap_bytes(std::span<std::byte> bytes, int element_size);

/// Throws "cannot <verb> <path>: <reason>", with the reason from errno.
[[noreturn]] void fail_with_errno(const char* verb, const std::filesystem::path& path);

}  // namespace fencil
