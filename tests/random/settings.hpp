// What random programs run on, and how.
#pragma once

#include <random>

#include "tests/random/generator.hpp"
#include "tests/support/programs.hpp"

namespace fencil::test {

struct Seeds {
  uint64_t first = 0;
  uint64_t count = 0;
};

/// From FENCIL_TEST_SEEDS=FIRST:COUNT, if that is set.
Seeds seeds(uint64_t usual_count);

Backend random_backend(std::mt19937_64& random, bool colorize, bool strict);
Arrays random_arguments(const Fencil& fencil, ProgramKind kind, std::mt19937_64& random);

struct TestMesh {
  /// Null for Cartesian programs.
  std::shared_ptr<const Mesh> mesh;
  bool triangles = true;
  std::optional<LookupTable> lookup;
  /// Whether fields keep the mesh's own numbering, as a host's arrays do.
  bool is_hosts = false;

  /// With the table of N, which follows no lattice.
  std::shared_ptr<const Topology> topology(bool colorize, Distribution distribution = {},
                                           int rings = 0) const;
};

/// A torus, a sphere, a limited area with a hole, hexagons, a cube of quads, and a user's lattice.
std::vector<TestMesh> test_meshes();
/// Meshes that are numbered along their lattices, for a host's arrays.
std::vector<TestMesh> hosts_meshes();

ProgramKind random_kind(const TestMesh& mesh, std::mt19937_64& random);

/// `fault_of` tells what is wrong with a program, if anything. Then the test fails, and shows a
/// shrunk one. Returns whether the program passed.
bool check_random_program(uint64_t seed, ProgramKind kind,
                          const std::function<std::string(const std::string&)>& fault_of);

}  // namespace fencil::test
