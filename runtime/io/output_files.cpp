#include "runtime/io/output_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <tuple>

#include "frontend/support/error.hpp"
#include "runtime/io/binary_file.hpp"

namespace fencil {
namespace {

namespace fs = std::filesystem;

class Descriptor {
 public:
  Descriptor(const fs::path& path, int flags, mode_t mode = 0)
      : number_(open(path.c_str(), flags | O_CLOEXEC, mode)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (is_open()) close(number_);
  }

  bool is_open() const { return number_ >= 0; }
  int number() const { return number_; }

 private:
  int number_;
};

/// The file that writing to `target` would change. It need not exist.
fs::path resolve(const fs::path& target) {
  if (target.empty()) fail("an output file has no name");
  constexpr int kMostLinks = 40;
  std::error_code error;
  fs::path path = fs::absolute(target, error);
  for (int links = 0; links < kMostLinks && fs::is_symlink(path, error); ++links) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  const fs::path folder = fs::canonical(path.parent_path(), error);
  if (error) fail("cannot write {}: {}", target.string(), error.message());
  return folder / path.filename();
}

/// Whether `path` exists. Throws Error if it does and must not be replaced.
bool check_replaceable(const fs::path& path, const fs::path& shown) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) {
    if (errno != ENOENT) fail_with_errno("write", shown);
    return false;
  }
  if (!S_ISREG(status.st_mode)) {
    fail("cannot write {}: it is {}", shown.string(),
         S_ISDIR(status.st_mode) ? "a directory" : "not a regular file");
  }
  if (faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0) fail_with_errno("write", shown);
  return true;
}

void flush(const fs::path& temporary, const fs::path& target) {
  const Descriptor file(temporary, O_RDWR);
  if (!file.is_open()) fail_with_errno("write", target);
  struct stat old{};
  if (stat(target.c_str(), &old) == 0) {
    // Only root may give a file away, and some file systems have no owners or permissions.
    if (fchown(file.number(), old.st_uid, old.st_gid) != 0) {
      std::ignore = fchown(file.number(), static_cast<uid_t>(-1), old.st_gid);
    }
    std::ignore = fchmod(file.number(), old.st_mode & 0777);
  }
  if (fsync(file.number()) != 0 && errno != EINVAL) fail_with_errno("write", target);
}

}  // namespace

OutputFiles::~OutputFiles() {
  for (const Staged& file : staged_) unlink(file.temporary.c_str());
}

void OutputFiles::check_writable(const fs::path& target) { OutputFiles().stage(target); }

fs::path OutputFiles::stage(const fs::path& target) {
  const fs::path resolved = resolve(target);
  for (const Staged& file : staged_) {
    if (file.target == resolved) fail("two outputs would be written to {}", target.string());
  }
  // A replacement stays private until it has the old file's permissions; a new file gets the
  // umask's.
  const mode_t mode = check_replaceable(resolved, target) ? 0600 : 0666;
  std::random_device random;
  for (;;) {
    fs::path temporary =
        resolved.parent_path() / fmt::format(".fencil-{:08x}{:08x}{}", random(), random(),
                                             target.extension().string().substr(0, 16));
    const Descriptor file(temporary, O_WRONLY | O_CREAT | O_EXCL, mode);
    if (file.is_open()) {
      staged_.push_back({temporary, resolved});
      return temporary;
    }
    if (errno != EEXIST) fail_with_errno("write", target);
  }
}

void OutputFiles::commit() {
  for (const Staged& file : staged_) {
    check_replaceable(file.target, file.target);
    flush(file.temporary, file.target);
  }
  for (const Staged& file : staged_) {
    if (rename(file.temporary.c_str(), file.target.c_str()) != 0) {
      fail_with_errno("write", file.target);
    }
  }
  for (const Staged& file : staged_) {
    // The files are in place, so a folder that cannot be flushed is no failure.
    const Descriptor folder(file.target.parent_path(), O_RDONLY | O_DIRECTORY);
    if (folder.is_open()) fsync(folder.number());
  }
  staged_.clear();
}

}  // namespace fencil
