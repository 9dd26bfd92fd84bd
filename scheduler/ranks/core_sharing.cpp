#include "scheduler/ranks/core_sharing.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "scheduler/threads/cores.hpp"

namespace fencil {

int share_of_cores(Communicator& ranks) {
  const std::vector<int> cores = usable_cores();
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), HOST_NAME_MAX);
  std::string place = host.data();
  for (const int number : cores) place += " " + std::to_string(number);
  place = std::to_string(std::hash<std::string>()(place));
  return static_cast<int>(
      std::max<int64_t>(1, std::ssize(cores) / std::ranges::count(ranks.all_gather(place), place)));
}

}  // namespace fencil
