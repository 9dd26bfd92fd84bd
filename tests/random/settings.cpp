#include "tests/random/settings.hpp"

#include <doctest/doctest.h>

#include <cstdlib>

#include "runtime/mesh/lattice/host_numbering.hpp"
#include "tests/lattice/meshes.hpp"
#include "tests/random/generator.hpp"
#include "tests/support/comparison.hpp"
#include "tests/support/random_scheduler.hpp"
#include "tests/support/scramble.hpp"

namespace fencil::test {
namespace {

std::shared_ptr<const Mesh> numbered_by_row(const Mesh& mesh) {
  PerLocation<NumberRange> all;
  for (const Location location : kLocations) all[location] = {0, mesh.count(location)};
  const auto old = number_along(discover_lattice(mesh).lattice.value(), all).value();
  std::map<std::string, Table> tables;
  for (const BaseConnectivity& link : kBaseConnectivities) {
    const std::vector<int32_t>& targets = old[link.target];
    Table& table = tables[link.name] = mesh.table(link.name);
    for (int64_t element = 0; element < table.rows(); ++element) {
      std::ranges::transform(
          mesh.table(link.name).row(old[link.source][element]), table.row(element).begin(),
          [&](int32_t to) {
            return to < 0 ? to
                          : static_cast<int32_t>(std::ranges::find(targets, to) - targets.begin());
          });
    }
  }
  return Mesh::from_tables(std::move(tables));
}

}  // namespace

Seeds seeds(uint64_t usual_count) {
  const char* text = std::getenv("FENCIL_TEST_SEEDS");  // NOLINT(concurrency-mt-unsafe)
  if (!text) return {0, usual_count};
  char* colon = nullptr;
  const uint64_t first = std::strtoull(text, &colon, 10);
  const uint64_t count = *colon == ':' ? std::strtoull(colon + 1, nullptr, 10) : 1;
  REQUIRE_MESSAGE(count > 0, "FENCIL_TEST_SEEDS picks no program");
  return {first, count};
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
  backend.options.poison = true;
  backend.memory = static_cast<Backend::Memory>(random() % 3);
  backend.memory_seed = random();
  backend.options.tuning.trip_cost = std::array{0, 1, 40}[random() % 3];
  // The programs' sets are small, and seldom have only one index along an axis.
  backend.options.narrow_limit = std::array{1, 3, 6}[random() % 3];
  backend.options.least_narrow_points = 0;
  backend.options.tuning.time_blocking = TimeBlocking::WherePossible;
  backend.name = fmt::format(
      "{}, {}, layout {}, scheduler {}, {} bits, recompute {}, kernel {}, cache {}, memory {}, "
      "narrow {}, trip {}",
      colorize ? "colorized" : "tables", strict ? "strict" : "relaxed",
      static_cast<int>(backend.contiguous), scheduler, backend.options.max_vector_bits,
      backend.options.tuning.recompute_limit, backend.options.tuning.kernel_limit,
      backend.options.tuning.cache_bytes, static_cast<int>(backend.memory),
      *backend.options.narrow_limit, backend.options.tuning.trip_cost);
  return backend;
}

Arrays random_arguments(const Fencil& fencil, ProgramKind kind, std::mt19937_64& random) {
  const auto extent = [&](int spread) {
    return static_cast<int64_t>(2 * kMargin + 2 + random() % spread);
  };
  std::map<std::string, int64_t> extents = {{"I", extent(4)}, {"J", extent(4)}, {"K", extent(4)}};
  if (kind.large && !kind.on_mesh)
    extents = {{"I", extent(70)}, {"J", extent(14)}, {"K", extent(14)}};
  // One axis is long enough for several vectors and tiles.
  if (!kind.large && !kind.on_mesh) extents[std::array{"I", "J", "K"}[random() % 3]] = extent(40);
  // Only a long column has a middle between its ends.
  if (kind.on_mesh && !kind.large && random() % 8 == 0) extents["K"] += 14;
  Arrays arrays = random_arguments(fencil, extents, random());
  // Programs read it only under a guard.
  if (const auto top = arrays.find("top"); top != arrays.end()) {
    top->second.shape = {2};
    top->second.bytes.resize(2 * size_of(top->second.dtype));
  }
  return arrays;
}

std::vector<TestMesh> test_meshes() {
  const std::shared_ptr<const Mesh> sphere = Mesh::open("icosahedral:R3B1");
  const LookupTable kagome = example_lattice("kagome");
  const auto keep = [](int i, int j) { return i + j > 2 && (i != 6 || j != 7); };
  return {{Mesh::open("torus:9x11")},
          {scramble(*sphere, 1)},
          {scramble(*mesh_of(plane(builtin("triangles"), 13, 13, keep)), 2)},
          {scramble(*dual_of(*sphere), 3), false},
          {scramble(*mesh_of(box({6, 6, 6})), 4), false},
          {mesh_of(torus(kagome, 7, 8)), false, kagome}};
}

std::vector<TestMesh> hosts_meshes() {
  const auto keep = [](int i, int j) { return i + j > 2; };
  const auto area = scramble(*mesh_of(plane(builtin("triangles"), 15, 15, keep)), 2);
  return {{.mesh = Mesh::open("torus:12x9"), .is_hosts = true},
          {.mesh = numbered_by_row(*Mesh::open("torus:16x9")), .is_hosts = true},
          {.mesh = numbered_by_row(*area), .is_hosts = true}};
}

std::shared_ptr<const Topology> TestMesh::topology(bool colorize, Distribution distribution,
                                                   int rings) const {
  TopologyOptions options{colorize && !is_hosts, colorize ? lookup : std::nullopt};
  options.colorize_in_place = colorize && is_hosts;
  options.distribution = std::move(distribution);
  options.rings = rings;
  const int64_t cells = mesh ? mesh->count(Location::Cell) : 0;
  Table table{2};
  for (int64_t n = 0; n < 2 * cells; ++n)
    table.entries.push_back(n % 7 == 0 ? -1 : static_cast<int32_t>(n * n % cells));
  if (mesh) options.tables["N"] = std::move(table);
  return std::make_shared<Topology>(mesh, options);
}

ProgramKind random_kind(const TestMesh& mesh, std::mt19937_64& random) {
  const bool floats = random() % 3 != 0;
  return {mesh.mesh != nullptr, mesh.triangles, floats, floats && random() % 8 == 0,
          random() % 40 == 0};
}

bool check_random_program(uint64_t seed, ProgramKind kind,
                          const std::function<std::string(const std::string&)>& fault_of) {
  const auto fault_or_throw = [&](const std::string& text) {
    try {
      return fault_of(text);
    } catch (const std::exception& error) {
      return std::string("thrown: ") + error.what();
    }
  };
  const std::string whole = random_program(seed, kind);
  INFO("seed ", seed, "\n", whole);
  const std::string fault = fault_or_throw(whole);
  if (fault.empty()) return true;
  // What comes before the colon names the kind of fault.
  const std::string shrunk = shrunk_program(seed, kind, [&](const std::string& text) {
    return fault_or_throw(text).starts_with(fault.substr(0, fault.find(':')));
  });
  FAIL_CHECK(fault_or_throw(shrunk), "\nshrunk:\n", shrunk);
  return false;
}

}  // namespace fencil::test
