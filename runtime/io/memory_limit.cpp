#include "runtime/io/memory_limit.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>

#include "frontend/support/error.hpp"

namespace fencil {
namespace {

constexpr double kGiB = 1 << 30;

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

}  // namespace

void require_memory(double bytes, std::string_view what) {
  if (bytes < kGiB / 16) return;  // Not worth reading the limits for.
  const double limit = memory_limit();
  if (bytes > limit) {
    throw MemoryError(
        fmt::format("error: {} needs {:.1f} GiB of memory, but there are only {:.1f} GiB", what,
                    bytes / kGiB, limit / kGiB));
  }
}

}  // namespace fencil
