#include "runtime/ranks/cores.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "frontend/support/hash.hpp"

namespace fencil {

int share_of_cores(Communicator& ranks) {
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), HOST_NAME_MAX);
  const std::string own = std::to_string(
      mix_bytes(mix_bytes(0, std::as_bytes(std::span(host))), std::as_bytes(std::span(&cores, 1))));
  return std::max(
      1, CPU_COUNT(&cores) / static_cast<int>(std::ranges::count(ranks.all_gather(own), own)));
}

}  // namespace fencil
