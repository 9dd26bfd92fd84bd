// Random programs give the same bits however they are run. FENCIL_TEST_SEEDS=FIRST:COUNT picks
// others.
#include <doctest/doctest.h>

#include <cstdlib>
#include <random>

#include "frontend/text/printer.hpp"
#include "tests/lattice/meshes.hpp"
#include "tests/random/generator.hpp"
#include "tests/support/comparison.hpp"
#include "tests/support/programs.hpp"
#include "tests/support/random_scheduler.hpp"
#include "tests/support/scramble.hpp"

namespace fencil::test {
namespace {

struct Seeds {
  uint64_t first = 0;
  uint64_t count = 0;
};

Seeds seeds(uint64_t usual_count) {
  const char* text = std::getenv("FENCIL_TEST_SEEDS");  // NOLINT(concurrency-mt-unsafe)
  if (!text) return {0, usual_count};
  char* colon = nullptr;
  const uint64_t first = std::strtoull(text, &colon, 10);
  return {first, *colon == ':' ? std::strtoull(colon + 1, nullptr, 10) : 1};
}

Backend random_backend(std::mt19937_64& random, bool colorize, bool strict) {
  Backend backend{.colorize = colorize,
                  .contiguous = random() % 2 ? Contiguous::Vertical : Contiguous::Horizontal};
  const uint64_t scheduler = random() % 4;
  if (scheduler == 1) backend.scheduler = make_tbb_scheduler(2);
  if (scheduler > 1) backend.scheduler = std::make_shared<RandomScheduler>(random());
  backend.options.strict = strict;
  // Narrower vectors may come without fused multiply-add, which is another kind of CPU.
  backend.options.max_vector_bits = 512 >> random() % (strict ? 3 : 2);
  backend.options.tuning.recompute_limit = std::array{0, 8, 80}[random() % 3];
  backend.options.tuning.kernel_limit = random() % 4 ? 256 : 12;
  backend.options.tuning.cache_bytes = std::array{0, 32, 1024}[random() % 3];
  backend.name =
      fmt::format("{}, {}, layout {}, scheduler {}, {} bits, recompute {}, kernel {}, cache {}",
                  colorize ? "colorized" : "tables", strict ? "strict" : "relaxed",
                  static_cast<int>(backend.contiguous), scheduler, backend.options.max_vector_bits,
                  backend.options.tuning.recompute_limit, backend.options.tuning.kernel_limit,
                  backend.options.tuning.cache_bytes);
  return backend;
}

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
  const auto extent = [&](int spread) {
    return static_cast<int64_t>(2 * kMargin + 2 + random() % spread);
  };
  const Arrays arguments = random_arguments(
      plain, {{"I", extent(70)}, {"J", extent(14)}, {"K", extent(on_mesh ? 6 : 14)}}, seed);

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
    const std::shared_ptr<const Mesh> sphere = Mesh::open("icosahedral:R3B1");
    const std::vector settings = {
        Setting(Mesh::open("torus:9x11")), Setting(scramble(*sphere, 1)),
        Setting(
            scramble(*mesh_of(plane(builtin("triangles"), 13, 13,
                                    [](int i, int j) { return i + j > 2 && (i != 6 || j != 7); })),
                     2)),
        Setting(scramble(*dual_of(*sphere), 3), false)};
    const Seeds range = seeds(48);
    const Tally tally = check_programs(settings, range);
    CHECK(tally.valid >= range.count / 2);
    CHECK(tally.colorized >= range.count / 4);
  }
}

}  // namespace fencil::test
