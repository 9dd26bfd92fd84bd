// Seeded random loops over time, with stencils, boundaries, sources and receivers.
#pragma once

#include "tests/random/settings.hpp"

namespace fencil::test {

struct TimeLoop {
  std::string text;
  int steps = 1;
  std::map<std::string, int64_t> extents;
  /// A cache that two of the fields overflow.
  int64_t cache_bytes = 0;
  /// Whether the fields are too large for the interpreter to be quick.
  bool is_wide = false;
};

/// A loop on Cartesian axes if `setting` has no mesh. A steady loop has no source or receiver,
/// and none of its bounds and offsets move.
TimeLoop random_time_loop(uint64_t seed, const TestMesh& setting, bool is_steady);

/// Meshes on which much lies between the seams.
std::vector<TestMesh> time_loop_meshes();

}  // namespace fencil::test
