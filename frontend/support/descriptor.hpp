// The owner of a file descriptor.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <string>
#include <utility>

namespace fencil {

class Descriptor {
 public:
  /// Opens a file as openat() does. A failure leaves the descriptor closed, and sets errno.
  Descriptor(const std::filesystem::path& path, int flags, mode_t mode = 0, int folder = AT_FDCWD)
      : number_(openat(folder, path.c_str(), flags | O_CLOEXEC, mode)) {}
  /// Takes over what a system call has returned.
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ~Descriptor() {
    if (is_open()) close(number_);
  }

  bool is_open() const { return number_ >= 0; }
  int number() const { return number_; }
  /// A path that opens the same file again, even if the file was renamed or has no name.
  std::filesystem::path path() const { return "/proc/self/fd/" + std::to_string(number_); }

 private:
  int number_;
};

}  // namespace fencil
