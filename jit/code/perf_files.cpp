#include "jit/code/perf_files.hpp"

#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <mutex>

#include "frontend/support/laps.hpp"

namespace fencil {
namespace {

constexpr uint32_t kDumpMagic = 0x4A695444;
constexpr uint32_t kCodeRecord = 0;
constexpr uint32_t kLinesRecord = 2;
#if defined(__aarch64__)
constexpr uint32_t kElfMachine = EM_AARCH64;
#else
constexpr uint32_t kElfMachine = EM_X86_64;
#endif

template <typename... Numbers>
std::string packed(Numbers... numbers) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&numbers), sizeof numbers), ...);
  return bytes;
}

std::string record(uint32_t kind, const std::string& body) {
  constexpr size_t kHead = 16;
  return packed(kind, static_cast<uint32_t>(kHead + body.size()), ticks()) + body;
}

void append_to(int file, const std::string& bytes) {
  if (file >= 0) std::ignore = write(file, bytes.data(), bytes.size());
}

int open_map() {
  // The name is predictable, so another user may have put a link or a pipe there.
  const int file = open(fmt::format("/tmp/perf-{}.map", getpid()).c_str(),
                        O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
  struct stat status{};
  if (file < 0 || (fstat(file, &status) == 0 && status.st_uid == geteuid() && status.st_nlink == 1))
    return file;
  close(file);
  return -1;
}

int open_dump() {
  const char* parent = secure_getenv("JITDUMPDIR");
  std::string folder = fmt::format("{}/fencil-jit-XXXXXX", parent && *parent ? parent : "/tmp");
  if (!mkdtemp(folder.data())) return -1;
  const int file = open(fmt::format("{}/jit-{}.dump", folder, getpid()).c_str(),
                        O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  // The version, the size of this header, the machine, padding, the process, the time, no flags.
  append_to(file, packed(kDumpMagic, 1U, 40U, kElfMachine, 0U, getpid(), ticks(), uint64_t{0}));
  // perf finds the dump by this mapping.
  if (file >= 0)
    std::ignore = mmap(nullptr, sysconf(_SC_PAGESIZE), PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0);
  return file;
}

}  // namespace

void tell_perf(const PerfSymbol& symbol) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  static const int map = open_map();
  static const int dump = open_dump();
  static uint64_t count = 0;
  append_to(map, fmt::format("{:x} {:x} {}\n", symbol.address, symbol.code.size(), symbol.name));
  std::string lines = packed(symbol.address, uint64_t{symbol.lines.size()});
  for (const auto& [address, number, file] : symbol.lines)
    lines += packed(address, number, 0U) + file + '\0';
  if (!symbol.lines.empty()) append_to(dump, record(kLinesRecord, lines));
  append_to(dump, record(kCodeRecord, packed(getpid(), gettid(), symbol.address, symbol.address,
                                             uint64_t{symbol.code.size()}, count++) +
                                          symbol.name + '\0' + std::string(symbol.code)));
}

}  // namespace fencil
