#include "runtime/io/netcdf_handle.hpp"

#include <dlfcn.h>
#include <netcdf_mem.h>
#include <pthread.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <thread>
#include <utility>

#include "frontend/support/error.hpp"
#include "runtime/io/binary_file.hpp"
#include "runtime/io/memory_limit.hpp"

namespace fencil {
namespace {

/// The netCDF type of each DType, in the order of DType.
constexpr std::array<nc_type, 11> kTypes = {NC_BYTE,   NC_BYTE,  NC_SHORT,  NC_INT,
                                            NC_INT64,  NC_UBYTE, NC_USHORT, NC_UINT,
                                            NC_UINT64, NC_FLOAT, NC_DOUBLE};

std::mutex library_mutex;

/// If a fork has left a thread behind inside the library, HDF5's exit handler would wait for that
/// thread forever. The latest handler runs first, so the one added here ends the child in time.
void spare_child_the_exit_handlers() {
  if (const std::unique_lock unused(library_mutex, std::try_to_lock); unused) return;
  on_exit(
      [](int status, void* /*argument*/) {
        std::fflush(nullptr);
        _exit(status);
      },
      nullptr);
}

[[gnu::constructor]] void watch_library_at_forks() {
  pthread_atfork(nullptr, nullptr, spare_child_the_exit_handlers);
}

/// Stops HDF5 from printing a trace for every attribute that netCDF looks for in vain. The setting
/// is per thread, and netCDF changes it only for its first. netCDF may be built without HDF5.
void silence_hdf5() {
  using SetHandler = int (*)(int64_t stack, void* handler, void* data);
  if (void* symbol = dlsym(RTLD_DEFAULT, "H5Eset_auto2")) {
    reinterpret_cast<SetHandler>(symbol)(0, nullptr, nullptr);
  }
}

/// Waits until the clock tick of the file's last change has ended. A file's time advances in ticks,
/// a whole second on some file systems, so another write within that tick would leave no trace.
void wait_for_next_tick(const Descriptor& file) {
  using std::chrono::nanoseconds;
  using std::chrono::seconds;
  struct stat status{};
  timespec now{};
  timespec resolution{};
  if (fstat(file.number(), &status) != 0) return;
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  clock_getres(CLOCK_REALTIME_COARSE, &resolution);
  if (std::abs(now.tv_sec - status.st_ctim.tv_sec) > 1) return;
  const nanoseconds age = seconds(now.tv_sec - status.st_ctim.tv_sec) +
                          nanoseconds(now.tv_nsec - status.st_ctim.tv_nsec);
  const nanoseconds tick =
      nanoseconds(resolution.tv_nsec) + seconds(status.st_ctim.tv_nsec == 0 ? 1 : 0);
  std::this_thread::sleep_for(std::min(tick, tick - age));
}

}  // namespace

NetcdfHandle::Fingerprint NetcdfHandle::fingerprint() const {
  std::string head(1 << 14, '\0');
  head.resize(std::max<ssize_t>(pread(opened_->number(), head.data(), head.size(), 0), 0));
  struct stat status{};
  fstat(opened_->number(), &status);
  std::error_code ignored;
  return {.contents = fmt::format("{}{} {}.{}", head, status.st_size, status.st_mtim.tv_sec,
                                  status.st_mtim.tv_nsec),
          .entry = fmt::format("{} {} {} {} {}", status.st_nlink, status.st_mode, status.st_uid,
                               status.st_gid,
                               std::filesystem::read_symlink(opened_->path(), ignored).string()),
          .changed = {status.st_ctim.tv_sec, status.st_ctim.tv_nsec}};
}

NetcdfHandle::NetcdfHandle(const NamedPath& named, std::optional<int> format)
    : path_(named.path),
      name_(named.name),
      writing_(format.has_value()),
      in_memory_((format.value_or(0) & NC_NETCDF4) != 0) {
  // The library takes "scheme://..." and "file:..." for URLs. A path with a canonical folder is
  // neither. The last link is not followed, since it may lead to a file with no name.
  std::error_code error;
  auto local = std::filesystem::weakly_canonical(
                   std::filesystem::absolute(path_, error).parent_path(), error) /
               path_.filename();
  check(error.value(), "");
  // The library removes a file that it fails to create, even a device.
  const auto status = std::filesystem::status(local, error);
  if (std::filesystem::exists(status) && !std::filesystem::is_regular_file(status)) {
    fail("cannot {} {}: it is not a regular file", writing_ ? "write" : "read", name_);
  }
  if (!writing_) {
    wait_for_next_tick(opened_.emplace(local, O_RDONLY));
    fingerprint_ = fingerprint();
    // netCDF-C turns each backslash into a slash for HDF5, so such a file goes by its descriptor.
    if (local.native().find('\\') != std::string::npos) local = opened_->path();
  }
  int id = 0;
  if (in_memory_) {
    // netCDF-C cannot open a file for writing that it once created in memory. So the file starts as
    // an empty one on disk, for which there is known to be room.
    std::string empty = std::filesystem::temp_directory_path() / "fencil-XXXXXX";
    const int file = mkostemp(empty.data(), O_CLOEXEC);
    check(file < 0 ? errno : 0, "");
    const std::unique_ptr<char, int (*)(const char*)> remover(empty.data(), &unlink);
    const int room = posix_fallocate(file, 0, 1 << 13);
    ::close(file);
    check(room, "");
    {
      const auto lock = enter_library();
      check(nc_create(empty.c_str(), NC_CLOBBER | *format, &id), "");
      check(nc_close(id), "");
    }
    open_image(empty);
    return;
  }
  size_t buffer_bytes = 1 << 18;
  const auto lock = enter_library();
  if (format) {
    check(nc__create(local.c_str(), NC_CLOBBER | *format, 0, &buffer_bytes, &id), "");
  } else {
    check(nc__open(local.c_str(), NC_NOWRITE, &buffer_bytes, &id), "");
  }
  id_ = id;
}

NetcdfHandle::NetcdfHandle(const NamedPath& named, const CopyOf& copy)
    : path_(named.path), name_(named.name), writing_(true), in_memory_(true) {
  open_image(copy.original);
}

void NetcdfHandle::open_image(const std::filesystem::path& original) {
  BinaryFile from = BinaryFile::for_reading(original);
  require_memory(static_cast<double>(from.size()), "a copy of " + from.name());
  std::unique_ptr<void, decltype(&std::free)> image(std::malloc(from.size()), &std::free);
  if (!image) throw std::bad_alloc();
  from.read(image.get(), from.size());
  NC_memio handed{static_cast<size_t>(from.size()), image.release(), 0};
  int id = 0;
  {
    const auto lock = enter_library();
    check(nc_open_memio("copy", NC_WRITE, &handed, &id), "");
    id_ = id;
    nc_redef(id);
  }
}

NetcdfHandle::~NetcdfHandle() {
  const auto lock = enter_library();
  if (id_) nc_close(*id_);
}

void NetcdfHandle::check_unchanged() const {
  if (!opened_) return;
  const Fingerprint now = fingerprint();
  if (now.contents != fingerprint_.contents ||
      (now.changed != fingerprint_.changed && now.entry == fingerprint_.entry))
    fail("{} has changed since it was opened\nnote: open it again", name_);
}

void NetcdfHandle::read(std::string_view subject, int id, const Part& part, void* values) const {
  // The library reads zeros past the end of a file that has shrunk, and keeps old blocks in a
  // cache.
  check_unchanged();
  const Slab slab(part);
  call(subject, nc_get_vara, id, slab.start.data(), slab.count.data(), values);
  check_unchanged();
}

int NetcdfHandle::format() const {
  int format = 0;
  call("", nc_inq_format, &format);
  return format;
}

bool NetcdfHandle::is_netcdf4() const {
  return format() == NC_FORMAT_NETCDF4 || format() == NC_FORMAT_NETCDF4_CLASSIC;
}

void NetcdfHandle::close() {
  // nc_close alone drops an error from the last buffer of a classic file.
  call("", nc_sync);
  const auto lock = enter_library();
  const int id = *std::exchange(id_, std::nullopt);
  if (!in_memory_) return check(nc_close(id), "");
  NC_memio image{};
  check(nc_close_memio(id, &image), "");
  const std::unique_ptr<void, decltype(&std::free)> owner(image.memory, &std::free);
  BinaryFile file = BinaryFile::for_writing({path_, name_});
  file.write(image.memory, static_cast<int64_t>(image.size));
  file.close();
}

std::unique_lock<std::mutex> NetcdfHandle::enter_library() {
  std::unique_lock lock(library_mutex);
  thread_local bool silenced = false;
  if (!std::exchange(silenced, true)) silence_hdf5();
  return lock;
}

void NetcdfHandle::check(int status, std::string_view subject) const {
  if (status == NC_NOERR) return;
  if (status == NC_ENOTNC) fail("{} is not a netCDF file", name_);
  fail("cannot {} {}{}: {}{}", writing_ ? "write" : "read",
       subject.empty() ? "" : fmt::format("`{}` in ", subject), name_, nc_strerror(status),
       status == NC_EHDFERR && !writing_
           ? "\nnote: the file is truncated or damaged, or another program is writing it"
           : "");
}

nc_type netcdf_type_of(DType dtype) { return kTypes[static_cast<size_t>(dtype)]; }

std::optional<DType> dtype_of_netcdf(nc_type type) {
  for (size_t i = static_cast<size_t>(DType::Int8); i < kTypes.size(); ++i) {
    if (kTypes[i] == type) return static_cast<DType>(i);
  }
  return std::nullopt;
}

}  // namespace fencil
