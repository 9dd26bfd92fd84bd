// What random programs run on, and how.
#pragma once

#include <random>

#include "tests/support/programs.hpp"

namespace fencil::test {

struct Seeds {
  uint64_t first = 0;
  uint64_t count = 0;
};

/// From FENCIL_TEST_SEEDS=FIRST:COUNT, if that is set.
Seeds seeds(uint64_t usual_count);

Backend random_backend(std::mt19937_64& random, bool colorize, bool strict);
Arrays random_arguments(const Fencil& fencil, std::mt19937_64& random);

struct TestMesh {
  std::shared_ptr<const Mesh> mesh;
  bool triangles = true;
};

/// A torus, a sphere, a limited area with a hole, and hexagons.
std::vector<TestMesh> test_meshes();

}  // namespace fencil::test
