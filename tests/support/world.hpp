// The ranks that the tests run on. The suite `ranks` is for mpirun, and each rank runs all of it.
#pragma once

#include "runtime/data/distribution.hpp"

namespace fencil::test {

/// Null without mpirun.
inline std::shared_ptr<Communicator> world() {
  static const std::shared_ptr<Communicator> ranks = Communicator::of_launcher();
  return ranks;
}

inline Distribution always_distributed(bool blocks = false) {
  return {world(), Distribution::When::Always,
          blocks ? make_block_scheduler() : make_slab_scheduler()};
}

/// Over all ranks.
inline int64_t total(int64_t own) {
  int64_t sum = 0;
  for (const std::string& part : world()->all_gather(std::to_string(own))) sum += std::stoll(part);
  return sum;
}

}  // namespace fencil::test
