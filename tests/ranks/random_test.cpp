// Random programs give the bits of one process on any number of ranks, over several steps.
#include <doctest/doctest.h>

#include "tests/random/generator.hpp"
#include "tests/random/settings.hpp"
#include "tests/support/comparison.hpp"
#include "tests/support/world.hpp"

namespace fencil::test {
namespace {

constexpr int kSteps = 3;

struct Tally {
  uint64_t valid = 0;
  int64_t messages = 0;
  int64_t overlapped = 0;
};

void check_program(uint64_t seed, const TestMesh& setting, Tally& tally) {
  const std::string text =
      random_program(seed, {setting.mesh != nullptr, setting.triangles, seed % 3 != 0});
  std::mt19937_64 random(seed);
  const bool colorize = random() % 4 > 0;
  Backend backend = random() % 6 == 0 ? interpreter() : random_backend(random, colorize, false);
  backend.replicated = random() % 3 == 0 ? random() : 0;
  INFO("seed ", seed, ", ", backend.name, "\n", text);

  TopologyOptions options{backend.colorize};
  const Fencil alone = load(text, std::make_shared<Topology>(setting.mesh, options));
  options.distribution = always_distributed(random() % 2 == 0);
  const Fencil shared = load(text, std::make_shared<Topology>(setting.mesh, options));
  const Arrays arguments = random_arguments(alone, random);
  Arrays expected;
  try {
    expected = run(alone, arguments, backend, kSteps).arrays;
  } catch (const Error&) {
    CHECK_THROWS_AS(run(shared, arguments, backend, kSteps), RankFailure);
    return;
  }
  const Outcome outcome = run(shared, arguments, backend, kSteps);
  CHECK(first_difference(expected, outcome.arrays) == "");
  CHECK((outcome.distributed > 0 || backend.replicated != 0));
  tally = {tally.valid + 1, tally.messages + outcome.counters.messages,
           tally.overlapped + outcome.counters.overlapped};
}

void check_programs(const std::vector<TestMesh>& settings) {
  // Each rank also makes the run of one process, so many ranks get few programs.
  Seeds range = seeds(std::max(32 / world()->size(), 8));
  range.first += uint64_t{100'000} * world()->size();
  Tally tally;
  for (uint64_t seed = range.first; seed < range.first + range.count; ++seed)
    CHECK_NOTHROW_MESSAGE(check_program(seed, settings[seed % settings.size()], tally), "seed ",
                          seed);
  CHECK(tally.valid >= range.count / 2);
  CHECK(total(tally.messages) > 0);
  CHECK(total(tally.overlapped) > 0);
}

}  // namespace

TEST_SUITE("ranks" * doctest::skip(!world())) {
  TEST_CASE("random Cartesian programs on ranks") { check_programs({{}}); }
  TEST_CASE("random programs on meshes on ranks") { check_programs(test_meshes()); }
}

}  // namespace fencil::test
