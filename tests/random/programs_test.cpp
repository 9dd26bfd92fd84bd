// Random programs give the same bits however they are run. FENCIL_TEST_SEEDS=FIRST:COUNT picks
// others.
#include <doctest/doctest.h>

#include "frontend/text/printer.hpp"
#include "tests/random/generator.hpp"
#include "tests/random/settings.hpp"
#include "tests/support/comparison.hpp"

namespace fencil::test {
namespace {

struct Setting {
  std::shared_ptr<const Topology> tables;
  std::shared_ptr<const Topology> lattice;
  bool triangles = true;

  explicit Setting(const std::shared_ptr<const Mesh>& mesh = nullptr, bool of_triangles = true)
      : tables(std::make_shared<Topology>(mesh, TopologyOptions{false})),
        lattice(std::make_shared<Topology>(mesh)),
        triangles(of_triangles) {}
};

struct Tally {
  uint64_t valid = 0;
  uint64_t colorized = 0;
};

void check_program(uint64_t seed, const Setting& setting, Tally& tally) {
  const bool on_mesh = setting.tables->mesh() != nullptr;
  const bool floats = seed % 3 != 0;
  const std::string text = random_program(seed, {on_mesh, setting.triangles, floats});
  INFO("seed ", seed, "\n", text);
  const Fencil plain = load(text, setting.tables);
  const Fencil colored = load(text, setting.lattice);
  std::mt19937_64 random(seed);
  const Arrays arguments = random_arguments(plain, random);

  const std::string printed = print(plain.program());
  const Fencil reread = load(printed, setting.tables);
  CHECK(print(reread.program()) == printed);

  Arrays expected;
  try {
    expected = run(plain, arguments, interpreter()).arrays;
  } catch (const Error&) {
    CHECK_THROWS_AS(run(colored, arguments, random_backend(random, true, false)), Error);
    return;
  }
  ++tally.valid;
  const auto agrees = [&](const Fencil& fencil, const Backend& backend, const Arrays& with) {
    INFO(backend.name);
    const Outcome outcome = run(fencil, arguments, backend);
    CHECK(first_difference(with, outcome.arrays) == "");
    return outcome.counters.colorized > 0;
  };
  agrees(reread, random_backend(random, false, floats), expected);
  tally.colorized += agrees(colored, random_backend(random, true, floats), expected);
  if (!floats) return;
  // Fusing and reordering change the last bits, but in the same way whatever the partition.
  const Backend first = random_backend(random, true, false);
  INFO(first.name);
  agrees(colored, random_backend(random, true, false), run(colored, arguments, first).arrays);
}

Tally check_programs(const std::vector<Setting>& settings, Seeds range) {
  Tally tally;
  for (uint64_t seed = range.first; seed < range.first + range.count; ++seed) {
    CHECK_NOTHROW_MESSAGE(check_program(seed, settings[seed % settings.size()], tally), "seed ",
                          seed);
  }
  return tally;
}

}  // namespace

TEST_SUITE("random") {
  TEST_CASE("random Cartesian programs") {
    const Seeds range = seeds(70);
    CHECK(check_programs({Setting()}, range).valid >= range.count / 2);
  }

  TEST_CASE("random programs on meshes") {
    std::vector<Setting> settings;
    for (const auto& [mesh, triangles] : test_meshes()) settings.emplace_back(mesh, triangles);
    const Seeds range = seeds(48);
    const Tally tally = check_programs(settings, range);
    CHECK(tally.valid >= range.count / 2);
    CHECK(tally.colorized >= range.count / 4);
  }
}

}  // namespace fencil::test
