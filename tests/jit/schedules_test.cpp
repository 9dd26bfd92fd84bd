// What the scheduling step chooses for given bounds. No test here generates or runs any code.
#include <doctest/doctest.h>

#include "runtime/service/planned_fencil.hpp"
#include "tests/support/programs.hpp"

namespace fencil::test {
namespace {

using KernelKind = KernelSchedule::Kind;

struct ScheduleRequest {
  /// The extent of each axis that the mesh does not fix.
  std::map<std::string, int64_t> extents;
  int64_t cache_bytes = 1 << 20;
  int workers = 1;
  /// The value of each int64 scalar.
  int64_t scalar = 0;
  Contiguous contiguous = Contiguous::Vertical;
  std::string mesh;
};

ProgramSchedule schedule_of(const std::string& text, const ScheduleRequest& request) {
  const Fencil fencil = load(
      text, std::make_shared<Topology>(request.mesh.empty() ? nullptr : Mesh::open(request.mesh)));
  const Module& m = fencil.module();
  std::vector<Field> fields;
  for (FieldId id = 0; id < fencil.arguments(); ++id) {
    std::vector<int64_t> counts;
    for (const AxisId axis : m.fields[id].axes) {
      const std::optional<int64_t> fixed = fencil.fixed_extent(axis);
      counts.push_back(fixed ? *fixed : request.extents.at(m.axes[axis].name));
    }
    fields.push_back(fencil.allocate(id, counts, request.contiguous));
    if (counts.empty() && m.fields[id].dtype == DType::Int64)
      Scalar{DType::Int64, request.scalar}.store(fields.back().data);
  }
  CallOptions options;
  options.tuning.cache_bytes = request.cache_bytes;
  return PlannedFencil(fencil, fields, options).schedule(request.workers);
}

LoopSchedule only_loop(const std::string& text, const ScheduleRequest& request) {
  const ProgramSchedule schedule = schedule_of(text, request);
  REQUIRE(schedule.statements.size() == 1);
  REQUIRE(schedule.statements[0].value().loops.size() == 1);
  return schedule.statements[0]->loops[0];
}

constexpr const char* kCostlyStencil = R"(
  fencil f(u: float64[I, J], out: float64[I, J], n: int64) {
    t = sqrt(abs(u)) / (u % 3.0) % 0.1;
    out @ (I: 1 .. n, J: 1 .. hi(u, J) - 1) <- t[I - 1] + t[I + 1] * t[J + 1];
  })";

}  // namespace

TEST_SUITE("jit") {
  TEST_CASE("a schedule is a value, which follows the scalars in its bounds") {
    ScheduleRequest request{.extents = {{"I", 40}, {"J", 30}}, .scalar = 39};
    const ProgramSchedule first = schedule_of(kCostlyStencil, request);
    CHECK(first == schedule_of(kCostlyStencil, request));
    request.scalar = 20;
    CHECK(first != schedule_of(kCostlyStencil, request));
    CHECK(only_loop(kCostlyStencil, request).domain.box == Box{2, {1, 1}, {20, 29}});
    request.scalar = 40;
    CHECK_THROWS_AS(schedule_of(kCostlyStencil, request), Error);
  }

  TEST_CASE("a buffered stage covers the halo, in a ring that fits the cache given") {
    ScheduleRequest request{.extents = {{"I", 20}, {"J", 16384}}, .scalar = 19};
    int64_t wider = INT64_MAX;
    for (const int64_t cache : {4 << 20, 256 << 10, 64 << 10}) {
      request.cache_bytes = cache;
      const LoopSchedule loop = only_loop(kCostlyStencil, request);
      REQUIRE(loop.kernels.size() == 2);
      const KernelSchedule& stage = loop.kernels[0];
      CHECK(stage.kind == KernelKind::Buffered);
      CHECK(stage.box == Box{2, {0, 1}, {20, 16384}});
      const BufferSchedule& ring = stage.buffers.at(0);
      CHECK(ring.ring_rows >= loop.tile.rows_per_step + 2);
      CHECK(ring.ring_rows < 20);
      CHECK(ring.bytes >= ring.ring_rows * loop.tile.extents[1] * 8);
      CHECK(ring.offset + ring.bytes <= loop.worker_bytes);
      CHECK(loop.worker_bytes <= cache);
      CHECK(loop.tile.extents[1] < std::exchange(wider, loop.tile.extents[1]));
    }
  }

  TEST_CASE("a ring holds only the rows that the next stage reads, however long the chain") {
    const LoopSchedule loop = only_loop(
        R"(smooth(u) = let e = exp(sin(u)) in e[I - 1] + e[I + 1];
           fencil f(u: float64[I, J], out: float64[I, J]) {
             out @ (I: 6 .. 58) <- smooth(smooth(smooth(smooth(smooth(smooth(u))))));
           })",
        {.extents = {{"I", 64}, {"J", 1024}}, .cache_bytes = 4 << 20});
    REQUIRE(loop.kernels.size() == 7);
    REQUIRE(loop.tile.rows_per_step == 1);
    CHECK(loop.kernels[0].box.extent(0) == 64);
    for (size_t k = 0; k + 1 < loop.kernels.size(); ++k)
      CHECK(loop.kernels[k].buffers.at(0).ring_rows == 4);
  }

  TEST_CASE("a scan writes over the scan before it, unless that is still needed") {
    const auto shares = [](const std::string& value) {
      const LoopSchedule loop =
          only_loop(fmt::format(R"(fencil f(u: float64[I, K], out: float64[I, K]) {{
                                     down = scan(plus, true, 0.0)(u);
                                     out @ (K: 1 .. 39) <- {};
                                   }})",
                                value),
                    {.extents = {{"I", 64}, {"K", 40}}, .contiguous = Contiguous::Horizontal});
      return loop.kernels.at(0).buffers.at(0).offset == loop.kernels.at(1).buffers.at(0).offset;
    };
    CHECK(shares("2.0 * scan(plus, false, 0.0)(down)"));
    CHECK_FALSE(shares("down * scan(plus, false, 0.0)(down)"));
    CHECK_FALSE(shares("2.0 * scan(plus, false, 0.0)(down * down[K = 7])"));
  }

  TEST_CASE("tiles of a scan along contiguous columns roll only for a halo") {
    const auto rolls = [](const std::string& operand) {
      return only_loop(fmt::format(R"(fencil f(u: float64[I, J, K], out: float64[I, J, K]) {{
                                        out @ (I: 1 .. 64) <- scan(plus, true, 0.0)({});
                                      }})",
                                   operand),
                       {.extents = {{"I", 64}, {"J", 64}, {"K", 40}}})
                 .rolled != kNone;
    };
    CHECK_FALSE(rolls("u"));
    CHECK(rolls("u - u[I - 1]"));
  }

  TEST_CASE("a sum reads a plain field in place, and a column's sum keeps one level") {
    const auto loop = [](const std::string& result, const std::string& value) {
      return schedule_of(
                 fmt::format("fencil f(u: float64[I, K], out: {}) {{ out <- {}; }}", result, value),
                 {.extents = {{"I", 64}, {"K", 40}}})
          .statements.at(0)
          .value()
          .loops.at(0);
    };
    CHECK(loop("float64[K]", "sum(u, I)").kernels[0].copied.size() == 1);
    CHECK(loop("float64[K]", "sum(u * u, I)").kernels[0].copied.empty());
    const LoopSchedule column = loop("float64[I]", "sum(u, K)");
    CHECK(column.kernels[0].summed);
    CHECK_FALSE(loop("float64[I]", "sum(u * u, K)").kernels[0].summed);
    CHECK(column.kernels[0].buffers[0].axes[0].stride == 0);
    CHECK(
        loop("float64[I]", "scan(plus, true, 0.0)(u)[K = 7]").kernels[0].buffers[0].axes[0].stride >
        0);
  }

  TEST_CASE("statements on a lattice pass rows on, unless one reads the other's neighbors") {
    const auto lengths = [](const std::string& body) {
      std::vector<int> all;
      for (const WavefrontSchedule& wave :
           schedule_of("fencil f(a: float64[Cell], b: float64[Cell], s: float64) {" + body + "}",
                       {.cache_bytes = 4096, .mesh = "icosahedral:R2B3"})
               .wavefronts)
        all.push_back(wave.statements());
      return all;
    };
    CHECK(lengths("a <- sum(b[C2E2C]); s <- fold(plus, 0) { a * a; };") == std::vector{2});
    CHECK(lengths("a <- sum(b[C2E2C]); s <- fold(plus, 0) { sum(a[C2E2C]); };") ==
          std::vector{1, 1});
    CHECK(lengths("a <- sum(b[C2E2C]); b <- a;") == std::vector{1});
  }

  TEST_CASE("a loop is cut for several workers only if it is large") {
    const auto rows = [](int64_t extent, int workers) {
      return only_loop("fencil f(a: float64[I, J]) { a <- a * a; }",
                       {.extents = {{"I", extent}, {"J", extent}}, .workers = workers})
          .tile.extents[0];
    };
    CHECK(rows(512, 1) == 512);
    CHECK(rows(512, 2) == 32);
    CHECK(rows(64, 2) == 64);
  }

  TEST_CASE("a stage is stored whole once small tiles would repeat it") {
    const auto stage = [](int64_t cache_bytes) {
      return only_loop(R"(fencil f(h: float64[I, J], u: float64[I, J, K], out: float64[I, J, K]) {
                            out @ (I: 0 .. 19) <- (u[I + 1] - u) * (sqrt(abs(h)) % 0.3 % h % 0.2);
                          })",
                       {.extents = {{"I", 20}, {"J", 30}, {"K", 24}},
                        .cache_bytes = cache_bytes,
                        .contiguous = Contiguous::Horizontal})
          .kernels.at(0);
    };
    CHECK(stage(1 << 20).kind == KernelKind::Buffered);
    const KernelSchedule stored = stage(1024);
    CHECK(stored.kind == KernelKind::Stored);
    CHECK(stored.stored_bounds() == Box{2, {0, 0}, {19, 30}});
    CHECK(stored.buffers.empty());
  }

  TEST_CASE("few points are shared among the workers only if each is costly") {
    const auto is_cut = [](const std::string& value) {
      const LoopSchedule loop = only_loop("fencil f(a: float64[I, K]) { a <- " + value + "; }",
                                          {.extents = {{"I", 256}, {"K", 32}}, .workers = 2});
      return loop.work.longest(0) < 256;
    };
    CHECK_FALSE(is_cut("2 * a"));
    CHECK(is_cut("exp(a) + sin(a)"));
  }

  TEST_CASE("a tile without stages is cut across its rows before it is cut along them") {
    const LoopSchedule loop = only_loop(
        R"(fencil f(a: float64[I, J, K], b: float64[I, J, K]) {
             b @ (I: 1 .. 7, J: 1 .. 95) <- a[I - 1] + a[I + 1] + a[J - 1] + a[J + 1];
           })",
        {.extents = {{"I", 8}, {"J", 96}, {"K", 384}}, .cache_bytes = 256 << 10});
    CHECK(loop.work.longest(1) < 24);
    CHECK(loop.work.longest(2) == 384);
  }

  TEST_CASE("no tile cuts a scan, however small the cache") {
    const LoopSchedule loop =
        only_loop("fencil f(a: float64[I, K]) { a <- scan(fn(s, v) -> s + v, true, 0.0)(a); }",
                  {.extents = {{"I", 512}, {"K", 300}}, .cache_bytes = 1024, .workers = 4});
    CHECK(loop.work.longest(0) < 512);
    CHECK_FALSE(loop.work.may_cut(1));
    CHECK(loop.work.longest(1) == 300);
  }

  TEST_CASE("the costliest statement of a wavefront prefetches for the others, if it reads all") {
    const auto wave = [](const char* first) {
      return schedule_of(
                 fmt::format(R"(fencil f(a: float64[I, J], b: float64[I, J], c: float64[I, J],
                                                 s: float64) {{
                                          inner = (I: 2 .. hi(a, I) - 2, J: 0 .. hi(a, J));
                                          b @ inner <- {}[I - 1] + a[I + 1];
                                          s <- fold(plus, 0.0) {{ inner: b[I + 1] * b * a; }};
                                        }})",
                             first),
                 {.extents = {{"I", 340}, {"J", 40}}, .cache_bytes = 4096, .workers = 2})
          .wavefronts.at(0);
    };
    const WavefrontSchedule served = wave("a");
    REQUIRE(served.prefetch_distances.size() == 2);
    CHECK(served.prefetch_distances[0] < served.shape.axes[kRows].step);
    CHECK(served.prefetch_distances[1] > served.shape.axes[kRows].step);
    CHECK(wave("c").prefetch_distances.empty());
  }

  TEST_CASE("the lags of a wavefront are multiples of the farthest read") {
    const auto waves = [](int distance, int64_t rows) {
      return schedule_of(fmt::format(R"(fencil f(a: float64[I, J], b: float64[I, J], s: float64) {{
                                          s <- s + 1;
                                          inner = (I: 20 .. hi(a, I) - 20);
                                          b @ inner <- a[I - 1] + a[I + 1];
                                          a @ inner <- b[I + {}];
                                          b @ inner <- a[I - 1];
                                        }})",
                                     distance),
                         {.extents = {{"I", rows}, {"J", 40}}, .cache_bytes = 4096, .workers = 2})
          .wavefronts;
    };
    const std::vector<WavefrontSchedule> found = waves(3, 340);
    REQUIRE(found.size() == 1);
    CHECK(found[0].first == 1);
    CHECK(found[0].statements() == 3);
    CHECK(found[0].shape.axes[kRows].start == 20);
    CHECK(found[0].shape.axes[kRows].stop == 320);
    CHECK(found[0].lags[1][kRows] == 3);
    CHECK(found[0].lags[2][kRows] == 6);
    CHECK(found[0].shape.slabs == 8);
    CHECK(waves(20, 340).empty());
    CHECK(waves(3, 50).empty());
    // Fewer rows still give each worker as many slabs.
    for (const int64_t rows : {100, 130, 200}) CHECK(waves(3, rows).at(0).shape.slabs % 2 == 0);
  }

  TEST_CASE("rounds run several at a time if their fields overflow the cache") {
    const auto blocks = [](const char* statements, int64_t side) {
      return schedule_of(fmt::format(R"(periodic I;
                                        fencil f(a: float64[I, J], b: float64[I, J], s: float64) {{
                                          for t in 0 .. 100 {{ {} }}
                                        }})",
                                     statements),
                         {.extents = {{"I", side}, {"J", side}}, .cache_bytes = 8192, .workers = 2})
          .time_blocks;
    };
    const char* leapfrog = "{a, b} <- {a[I - 2] + a[I + 1] - b, a};";
    const TimeBlockSchedule block = blocks(leapfrog, 600).at(0);
    CHECK(block.roles == std::vector{RoundRole::Sweep, RoundRole::Transfer});
    CHECK(block.rounds > 4);
    CHECK(block.lag[kRows] == 2 * (block.rounds - 1));
    CHECK(block.lag[kRows] <= block.shape.room());
    CHECK(block.shape.axes[kRows].wraps());
    CHECK(block.shape.slabs % 2 == 0);
    CHECK(blocks(leapfrog, 40).empty());
    // Each round needs all of the round before.
    CHECK(blocks("b <- a[I - 1] + a[I + 1]; s <- sum(b, I, J); a <- b / s;", 600).empty());
    CHECK(blocks("b <- a[I - 1] + a[I + 1]; a <- b - b[I = 0];", 600).empty());
    const char* now_and_then = "a <- a[I - 1] + a[I + 1]; if (t % 9 == 0) { s <- sum(a, I, J); }";
    CHECK(std::ranges::count(blocks(now_and_then, 600).at(0).roles, RoundRole::Barrier) == 1);
  }

  TEST_CASE("a time block on a lattice leaves a band around the seams, which widens with the lag") {
    const auto blocks = [](const char* mesh) {
      return schedule_of(R"(fencil f(a: float64[Cell, K], b: float64[Cell, K]) {
                              for t in 0 .. 100 { b <- sum(a[C2E2C]); a <- sum(b[C2E2C]); }
                            })",
                         {.extents = {{"K", 2}}, .cache_bytes = 16384, .mesh = mesh})
          .time_blocks;
    };
    const TimeBlockSchedule block = blocks("torus:200x150").at(0);
    CHECK(block.rounds > 2);
    CHECK(block.lag[kRows] == 2 * block.rounds - 1);
    REQUIRE(std::ssize(block.bands) > block.lag[kRows]);
    const auto widest = [&](int64_t lag) {
      return count(std::ranges::max(block.bands[lag], {}, [](const Stripe& stripe) {
                     return stripe.rows.size();
                   }).inner);
    };
    CHECK(widest(0) > 140);
    CHECK(widest(3) == widest(0) - 6);
    // Here the band would be most of the mesh.
    CHECK(blocks("icosahedral:R2B3").empty());
  }

  TEST_CASE("short rows of a fold's terms lie end to end") {
    const LoopSchedule loop =
        only_loop("fencil f(u: float64[I, K], s: float64) { s <- fold(plus, 0) { u * u; }; }",
                  {.extents = {{"I", 900}, {"K", 5}}});
    CHECK(loop.kernels.back().buffers.at(0).axes[0].stride == 5 * 8);
  }

  TEST_CASE("a time block cuts large planes into strips, and takes sources and receivers along") {
    const ProgramSchedule schedule = schedule_of(
        R"(
        periodic I, J, K;
        fencil f(u: float64[I, J, K], push: float64[T, P], trace: float64[T, P], at: int64[P], t: int64) {
          u <- u[I - 1] + u[I + 1] + u[J - 1] + u[K + 1];
          u <- u + sum(push[T = t], P, I = at, J = at, K = at);
          trace @ (T: t .. t + 1) <- u[I = at, J = at, K = at];
          t <- t + 1;
        })",
        {.extents = {{"I", 64}, {"J", 64}, {"K", 16}, {"T", 9}, {"P", 5}}, .cache_bytes = 8192});
    const TimeBlockSchedule& block = schedule.time_blocks.at(kNone);
    CHECK(block.roles == std::vector{RoundRole::Sweep, RoundRole::Transfer, RoundRole::Scatter,
                                     RoundRole::Sample, RoundRole::Ahead});
    CHECK(block.shape.axes[kColumns].axis != kNone);
    CHECK(block.shape.axes[kColumns].step < 64);
    // A source and a receiver add nothing to the lag.
    CHECK(block.lag == Lag{block.rounds - 1, block.rounds - 1});
  }

  TEST_CASE("only a statement that overwrites what it reads elsewhere has a copy") {
    const auto copies = [](const char* set) {
      return schedule_of(
                 fmt::format("fencil f(a: float64[I]) {{ a @ (I: {}) <- a[I - 1] + a[I + 1]; }}",
                             set),
                 {.extents = {{"I", 30}}})
          .statements[0]
          .value()
          .copies;
    };
    CHECK(copies("5 .. 10") == std::map<FieldId, Box>{{0, Box{1, {4}, {11}}}});
    CHECK(copies("5 .. 10 step 2").empty());
  }

  TEST_CASE("a sweep around a periodic axis has a copy only if its ends meet") {
    const auto copies = [](int64_t extent) {
      return schedule_of(R"(periodic I;
                            fencil f(a: float64[I]) {
                              a @ (I: 0 .. hi(a, I) step 2) <- a[I - 1] + a[I + 1];
                            })",
                         {.extents = {{"I", extent}}})
          .statements[0]
          .value()
          .copies;
    };
    CHECK(copies(30).empty());
    CHECK(copies(31) == std::map<FieldId, Box>{{0, Box{1, {0}, {31}}}});
  }

  TEST_CASE("a chain of stencils gets the same stages whether or not it wraps") {
    const auto kernels = [](const std::string& declaration) {
      const std::string text = declaration + R"(
          lap(t) = t[I - 1] + t[I + 1] + t[J - 1] + t[J + 1] - 4 * t;
          fencil f(u: float64[I, J], o: float64[I, J]) {
            o @ (I: 6 .. 90, J: 6 .. 90) <- lap(lap(lap(lap(lap(lap(u))))));
          })";
      return only_loop(text, {.extents = {{"I", 96}, {"J", 96}}}).kernels.size();
    };
    CHECK(kernels("") > 2);
    CHECK(kernels("periodic I, J;") == kernels(""));
  }

  TEST_CASE("a statement whose bounds an earlier one computes has no schedule before a run") {
    const ProgramSchedule schedule =
        schedule_of("fencil f(a: float64[I], n: int64) { n <- n + 1; a @ (I: 0 .. n) <- 1; }",
                    {.extents = {{"I", 9}}});
    CHECK(schedule.statements.at(0).has_value());
    CHECK_FALSE(schedule.statements.at(1).has_value());
  }

  TEST_CASE("two Laplacians on a lattice keep few rows of each stage, and seams repeat little") {
    const ProgramSchedule schedule = schedule_of(
        R"(lap(v, a, b) = let div = sum(v[C2E] * a) in let curl = sum(v[V2E] * b) in
             div[E2C[1]] - div[E2C[0]] - curl[E2V[1]] + curl[E2V[0]];
           fencil f(v: float64[Edge, K], a: float64[Cell, C2E], b: float64[Vertex, V2E],
                    out: float64[Edge, K]) { out <- lap(lap(v, a, b), a, b); })",
        {.extents = {{"K", 80}}, .cache_bytes = 512 << 10, .mesh = "torus:256x256"});
    const std::vector<LoopSchedule>& loops = schedule.statements.at(0).value().loops;
    REQUIRE(loops.size() == 2);
    REQUIRE(loops[0].kernels.size() > 2);
    // A joined stage that only its host reads needs no ring.
    std::multiset<int64_t> rings;
    for (const KernelSchedule& kernel : loops[0].kernels) {
      for (const BufferSchedule& buffer : kernel.buffers) rings.insert(buffer.ring_rows);
    }
    CHECK(rings.count(0) >= 3);
    CHECK(rings.count(0) + rings.count(2) == rings.size());
    const std::vector<std::vector<int64_t>>& starts = loops[1].lists->starts;
    REQUIRE(starts.back().size() > 4);
    for (const std::vector<int64_t>& stage : starts)
      CHECK((stage.empty() || stage.back() < 5 * starts.back().back() / 2));
  }

  TEST_CASE("on a mesh, the lattice and the chunks of the seams share the elements") {
    const char* text =
        R"(fencil f(vn: float64[Edge, K], w: float64[Cell, C2E], out: float64[Edge, K]) {
                            div = sum(vn[C2E] * w);
                            out <- div[E2C[1]] - div[E2C[0]];
                          })";
    const ScheduleRequest request{
        .extents = {{"K", 16}}, .cache_bytes = 1024, .mesh = "icosahedral:R2B2"};
    const ProgramSchedule schedule = schedule_of(text, request);
    CHECK(schedule == schedule_of(text, request));
    const StatementSchedule& statement = schedule.statements.at(0).value();
    REQUIRE(statement.loops.size() == 2);
    CHECK(statement.loops[0].domain.is_on_lattice());
    CHECK(statement.elements == 1920);
    const std::vector<int64_t>& chunks = statement.loops[1].lists->starts.back();
    CHECK(chunks.size() > 2);
    CHECK(chunks.back() == 1920 - statement.colorized);
  }
}

}  // namespace fencil::test
