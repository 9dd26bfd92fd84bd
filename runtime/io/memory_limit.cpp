#include "runtime/io/memory_limit.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <string>

#include "frontend/support/error.hpp"

namespace fencil {
namespace {

constexpr double kGiB = 1 << 30;
/// A request for fewer bytes than this is not worth reading the limits for.
constexpr int64_t kNoticed = int64_t{64} << 20;

std::atomic<int64_t> claimed_bytes = 0;

double limited_by_file(double limit, const std::string& path) {
  double value = 0;
  return std::ifstream(path) >> value ? std::min(limit, value) : limit;
}

double limited_by_control_groups(double limit) {
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool unified = line.starts_with("0::");
    if (!unified && line.find(":memory:") == std::string::npos) continue;
    for (std::string group = line.substr(std::min(line.find('/'), line.size()));;
         group.resize(group.rfind('/'))) {
      limit = limited_by_file(limit,
                              unified ? "/sys/fs/cgroup" + group + "/memory.max"
                                      : "/sys/fs/cgroup/memory" + group + "/memory.limit_in_bytes");
      if (group.empty()) break;
    }
  }
  return limit;
}

/// The process's resident bytes, without the pages of files, which the system can take back.
int64_t resident_private_bytes() {
  int64_t mapped = 0;
  int64_t resident = 0;
  int64_t of_files = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident >> of_files;
  return (resident - of_files) * sysconf(_SC_PAGESIZE);
}

void check_room(double bytes, std::string_view what) {
  const double limit = memory_limit();
  // Take the larger number and not the sum, since claims that have been touched are in both.
  const auto held = static_cast<double>(std::max(claimed_bytes.load(), resident_private_bytes()));
  if (bytes + held <= limit) return;
  throw MemoryError(diagnose(fmt::format(
      "{} needs {:.2f} GiB of memory, but there are only {:.2f} GiB{}", what, bytes / kGiB,
      limit / kGiB, bytes > limit ? "" : fmt::format(", and {:.2f} GiB are taken", held / kGiB))));
}

}  // namespace

double memory_limit() {
  double limit = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit value{};
    if (getrlimit(resource, &value) == 0 && value.rlim_cur != RLIM_INFINITY) {
      limit = std::min(limit, static_cast<double>(value.rlim_cur));
    }
  }
  return limited_by_control_groups(limit);
}

void require_memory(double bytes, std::string_view what) {
  if (bytes >= kNoticed) check_room(bytes, what);
}

std::shared_ptr<void> claim_memory(int64_t bytes, std::string_view what) {
  // Many small claims add up.
  if (bytes >= kNoticed - claimed_bytes % kNoticed) check_room(static_cast<double>(bytes), what);
  claimed_bytes += bytes;
  return {nullptr, [bytes](void*) { claimed_bytes -= bytes; }};
}

}  // namespace fencil
