// Random programs give the bits of one process on any number of ranks, over several steps.
#include <doctest/doctest.h>

#include "tests/random/derivatives.hpp"
#include "tests/random/time_loops.hpp"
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

std::string fault_of(const std::string& text, ProgramKind kind, const TestMesh& setting,
                     std::mt19937_64 random, Tally& tally) {
  const bool colorize = random() % 4 > 0;
  Backend backend = random() % 6 == 0 ? interpreter() : random_backend(random, colorize, false);
  backend.replicated = random() % 3 == 0 ? random() : 0;
  Fencil alone = load(text, setting.topology(backend.colorize));
  const bool blocks = random() % 2 == 0;
  const auto sliced =
      setting.topology(backend.colorize, always_distributed(blocks), 1 + random() % 4);
  Fencil shared = load(text, backend.replicated == 0 ? sliced : sliced->whole());
  Arrays arguments = random_arguments(alone, kind, random);
  if (const Derivative derivative = random_derivative(alone, random);
      !derivative.outputs.empty() && random() % 3 == 0) {
    alone = alone.differentiated(derivative);
    shared = shared.differentiated(derivative);
    arguments = with_twins(alone, std::move(arguments), random);
  }
  Arrays expected;
  try {
    expected = run(alone, arguments, backend, kSteps).arrays;
  } catch (const Error& error) {
    try {
      run(shared, arguments, backend, kSteps);
    } catch (const RankFailure& failure) {
      if (cause_of(failure.what()) == cause_of(error.what())) return {};
      return fmt::format("refused: by one process with\n{}\nbut by the ranks with\n{}",
                         error.what(), failure.what());
    }
    return std::string("refused: only by one process: ") + error.what();
  }
  const Outcome outcome = run(shared, arguments, backend, kSteps);
  tally = {tally.valid + 1, tally.messages + outcome.counters.messages,
           tally.overlapped + outcome.counters.overlapped};
  if (outcome.distributed == 0 && backend.replicated == 0) return "whole: nothing is distributed";
  const std::string difference = first_difference(expected, outcome.arrays);
  // The ranks have to shrink in step.
  if (total(difference.empty() ? outcome.padding_hit : 1) == 0) return {};
  return fmt::format("differs: {} ({})", difference, backend.name);
}

void check_programs(const std::vector<TestMesh>& settings) {
  // Each rank also makes the run of one process, so many ranks get few programs.
  Seeds range = seeds(std::max(120 / world()->size(), 24));
  range.first += uint64_t{1'000'000} * world()->size();
  Tally tally;
  for (uint64_t seed = range.first; seed < range.first + range.count; ++seed) {
    std::mt19937_64 random(seed);
    const TestMesh& setting = settings[random() % settings.size()];
    const ProgramKind kind = random_kind(setting, random);
    // The runs that shrink a program do not count.
    Tally next = tally;
    const auto fault = [&](const std::string& text) {
      return fault_of(text, kind, setting, random, next);
    };
    if (check_random_program(seed, kind, fault)) tally = next;
  }
  if (world()->rank() == 0) MESSAGE("programs: ", range.count, ", valid: ", tally.valid);
  CHECK(tally.valid >= range.count / 2);
  CHECK(total(tally.messages) > 0);
  CHECK(total(tally.overlapped) > 0);
}

void check_loops_on_ranks(const std::vector<TestMesh>& settings) {
  Seeds range = seeds(std::max(80 / world()->size(), 20));
  range.first += uint64_t{1'000'000} * world()->size();
  int64_t deep_exchanges = 0;
  for (uint64_t seed = range.first; seed < range.first + range.count; ++seed) {
    const TestMesh& setting = settings[seed % settings.size()];
    const TimeLoop loop = random_time_loop(seed, setting, seed % 5 > 0);
    std::mt19937_64 random(seed);
    Backend backend = random_backend(random, random() % 4 > 0, true);
    backend.options.tuning.cache_bytes = loop.cache_bytes / world()->size();
    const Fencil shared =
        load(loop.text, setting.topology(backend.colorize, always_distributed(random() % 2 == 0),
                                         8 + seed % 3 * 8));
    const Fencil alone = load(loop.text, setting.topology(backend.colorize));
    INFO("seed ", seed, ": ", backend.name, "\n", loop.text);
    const Arrays arguments = random_arguments(alone, loop.extents, seed);
    Backend reference = {.options = backend.options};
    reference.options.tuning.time_blocking = TimeBlocking::Never;
    Outcome expected;
    try {
      expected = run(alone, arguments, reference, loop.steps);
    } catch (const Error&) {
      CHECK_THROWS_AS(run(shared, arguments, backend, loop.steps), RankFailure);
      continue;
    }
    const Outcome found = run(shared, arguments, backend, loop.steps);
    CHECK(first_difference(expected.arrays, found.arrays) == "");
    deep_exchanges += found.counters.deep_exchanges > 0;
  }
  if (world()->rank() == 0) MESSAGE("loops: ", range.count, ", with deep ghosts: ", deep_exchanges);
  CHECK(std::cmp_greater_equal(deep_exchanges, range.count / 5));
}

}  // namespace

TEST_SUITE("ranks" * doctest::skip(!world())) {
  TEST_CASE("random Cartesian programs on ranks") { check_programs({{}}); }
  TEST_CASE("random programs on meshes on ranks") { check_programs(test_meshes()); }
  TEST_CASE("random time loops on ranks") { check_loops_on_ranks({{}}); }
  TEST_CASE("random time loops on meshes on ranks") { check_loops_on_ranks(time_loop_meshes()); }
}

}  // namespace fencil::test
