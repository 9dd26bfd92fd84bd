// Random time loops give the same bits, and the same errors, whether their rounds run one by one or
// several at a time. Their bounds and time indices move. FENCIL_TEST_SEEDS=FIRST:COUNT picks
// others.
#include <doctest/doctest.h>

#include "tests/random/time_loops.hpp"
#include "tests/run/checks.hpp"
#include "tests/support/comparison.hpp"

namespace fencil::test {
namespace {

struct Ending {
  /// The fields are compared after an error too.
  Arrays arrays;
  std::string error;
  int64_t steps_done = 0;
  Counters counters;
};

Ending run_to_end(const Fencil& fencil, const Arrays& arguments, const Backend& backend,
                  int steps) {
  const std::vector<Field> fields = make_fields(fencil, arguments, backend);
  Executable call(fencil, fields,
                  backend.scheduler ? backend.scheduler : make_sequential_scheduler(),
                  backend.options);
  Ending ending;
  ending.error =
      refusal([&] { call.run(steps, [&](int64_t done) { CHECK(done == ++ending.steps_done); }); });
  for (FieldId id = 0; id < fencil.arguments(); ++id)
    ending.arrays[fencil.module().fields[id].name] = whole(fencil, fields[id]);
  ending.counters = call.counters();
  return ending;
}

void check_time_loops(const std::vector<TestMesh>& settings, uint64_t usual_count) {
  const Seeds range = seeds(usual_count);
  uint64_t blocked = 0;
  for (uint64_t seed = range.first; seed < range.first + range.count; ++seed) {
    const TestMesh& setting = settings[seed % settings.size()];
    const TimeLoop loop = random_time_loop(seed, setting, false);
    std::mt19937_64 random(seed);
    Backend backend = random_backend(random, setting.mesh != nullptr, true);
    backend.options.tuning.cache_bytes = loop.cache_bytes;
    Backend reference = loop.is_wide ? Backend{.options = backend.options} : interpreter();
    reference.options.tuning.time_blocking = TimeBlocking::Never;
    INFO("seed ", seed, ": ", backend.name, "\n", loop.text);
    const Fencil fencil = load(loop.text, setting.topology(true));
    const Arrays arguments = random_arguments(fencil, loop.extents, seed);
    const Ending expected = run_to_end(fencil, arguments, reference, loop.steps);
    const Ending found = run_to_end(fencil, arguments, backend, loop.steps);
    CHECK(expected.counters.in_time_blocks == 0);
    CHECK(found.error == expected.error);
    CHECK(found.steps_done == expected.steps_done);
    CHECK(first_difference(expected.arrays, found.arrays) == "");
    blocked += found.counters.in_time_blocks > 0;
  }
  MESSAGE("programs: ", range.count, ", in time blocks: ", blocked);
  CHECK(blocked >= range.count / 3);
}

}  // namespace

TEST_SUITE("random") {
  TEST_CASE("random time loops") { check_time_loops({{}}, 60); }
  TEST_CASE("random time loops on meshes") { check_time_loops(time_loop_meshes(), 40); }
}

}  // namespace fencil::test
