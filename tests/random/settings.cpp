#include "tests/random/settings.hpp"

#include <cstdlib>

#include "tests/lattice/meshes.hpp"
#include "tests/random/generator.hpp"
#include "tests/support/comparison.hpp"
#include "tests/support/random_scheduler.hpp"
#include "tests/support/scramble.hpp"

namespace fencil::test {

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

Arrays random_arguments(const Fencil& fencil, std::mt19937_64& random) {
  const auto extent = [&](int spread) {
    return static_cast<int64_t>(2 * kMargin + 2 + random() % spread);
  };
  const std::map<std::string, int64_t> extents = {
      {"I", extent(70)}, {"J", extent(14)}, {"K", extent(fencil.topology()->mesh() ? 6 : 14)}};
  return random_arguments(fencil, extents, random());
}

std::vector<TestMesh> test_meshes() {
  const std::shared_ptr<const Mesh> sphere = Mesh::open("icosahedral:R3B1");
  const auto keep = [](int i, int j) { return i + j > 2 && (i != 6 || j != 7); };
  return {{Mesh::open("torus:9x11")},
          {scramble(*sphere, 1)},
          {scramble(*mesh_of(plane(builtin("triangles"), 13, 13, keep)), 2)},
          {scramble(*dual_of(*sphere), 3), false}};
}

}  // namespace fencil::test
