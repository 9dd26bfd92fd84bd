#include "runtime/io/output_files.hpp"

#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <random>
#include <tuple>

#include "frontend/support/error.hpp"
#include "runtime/io/binary_file.hpp"
#include "runtime/io/file_names.hpp"

namespace fencil {
namespace {

namespace fs = std::filesystem;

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

/// Whether another program has locked the file for writing. HDF5 uses flock(), and others fcntl().
bool is_locked(const fs::path& path) {
  const Descriptor file(path, O_RDONLY);
  struct flock range{.l_type = F_RDLCK, .l_whence = SEEK_SET};
  return (flock(file.number(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK) ||
         (fcntl(file.number(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK);
}

/// Returns a text that changes whenever the file is written or replaced.
std::string version_of(const fs::path& path) {
  struct stat status{};
  stat(path.c_str(), &status);
  return fmt::format("{} {} {}.{}", status.st_ino, status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec);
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
  if (is_locked(path)) {
    fail("cannot write {}: it is locked by a program that is writing it\nnote: close it there",
         shown.string());
  }
  return true;
}

fs::path hidden_name_in(const fs::path& folder) {
  std::random_device random;
  return folder / fmt::format(".fencil-{:08x}{:08x}", random(), random());
}

void flush(const Descriptor& file, const fs::path& target) {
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
  for (const Draft& draft : written_) {
    if (!draft.name.empty()) unlink(draft.name.c_str());
  }
}

void OutputFiles::check_writable(const fs::path& target, Old old) {
  OutputFiles().start(target, old);
}

const OutputFiles::Draft& OutputFiles::start(const fs::path& target, Old old) {
  const fs::path resolved = resolve(target);
  for (const Draft& draft : written_) {
    if (draft.target == resolved) fail("two outputs would be written to {}", target.string());
  }
  // A replacement stays private until it has the old file's permissions; a new file gets the
  // umask's.
  const mode_t mode = check_replaceable(resolved, target) ? 0600 : 0666;
  if (old == Old::Discarded && is_netcdf_file(resolved))
    fail("writing {} would destroy a netCDF file\nnote: write to another file", target.string());
  const auto revised = old == Old::Revised ? std::optional(version_of(resolved)) : std::nullopt;
  if (drafts_ == Drafts::Nameless) {
    Descriptor file(resolved.parent_path(), O_WRONLY | O_TMPFILE, mode);
    if (file.is_open() && Descriptor(file.path(), O_RDWR).is_open())
      return written_.emplace_back(Draft{std::move(file), resolved, {}, revised});
  }
  const fs::path name = hidden_name_in(resolved.parent_path());
  Descriptor file(name, O_WRONLY | O_CREAT | O_EXCL, mode);
  if (!file.is_open()) fail_with_errno("write", target);
  return written_.emplace_back(Draft{std::move(file), resolved, name, revised});
}

void OutputFiles::write(const fs::path& target, const std::function<void(const NamedPath&)>& writer,
                        Old old) {
  const Draft& draft = start(target, old);
  const std::string path = draft.name.empty() ? draft.file.path() : draft.name;
  writer({path, target.string()});
}

void OutputFiles::write_bytes(const fs::path& target, std::string_view bytes) {
  write(target, [&](const NamedPath& draft) {
    BinaryFile file = BinaryFile::for_writing(draft);
    file.write(bytes.data(), std::ssize(bytes));
    file.close();
  });
}

void OutputFiles::commit() {
  for (const Draft& draft : written_) {
    check_replaceable(draft.target, draft.target);
    flush(draft.file, draft.target);
  }
  // A name takes room on the disk, so all drafts are named before the first target is replaced.
  for (Draft& draft : written_) {
    if (!draft.name.empty()) continue;
    const fs::path name = hidden_name_in(draft.target.parent_path());
    if (linkat(AT_FDCWD, draft.file.path().c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0)
      fail_with_errno("write", draft.target);
    draft.name = name;
  }
  for (const Draft& draft : written_) {
    if (draft.revised && draft.revised != version_of(draft.target)) {
      fail(
          "cannot write {}: another program has written it in the meantime\nnote: give each run a "
          "file of its own",
          draft.target.string());
    }
  }
  for (const Draft& draft : written_) {
    if (rename(draft.name.c_str(), draft.target.c_str()) != 0)
      fail_with_errno("write", draft.target);
  }
  for (const Draft& draft : written_) {
    // The files are in place, so a folder that cannot be flushed is no failure.
    const Descriptor folder(draft.target.parent_path(), O_RDONLY | O_DIRECTORY);
    if (folder.is_open()) fsync(folder.number());
  }
  written_.clear();
}

}  // namespace fencil
