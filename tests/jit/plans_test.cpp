// What the planner chooses, and that its choices change no bit.
#include <doctest/doctest.h>

#include <algorithm>

#include "jit/code/host_target.hpp"
#include "tests/jit/subject.hpp"
#include "tests/support/files.hpp"
#include "tests/support/random_scheduler.hpp"
#include "tests/support/scramble.hpp"

namespace fencil::test {
namespace {

constexpr const char* kPlannedNabla2 = R"(
  fencil nabla2(vn: float64[Edge, K], a: float64[Cell, C2E], b: float64[Vertex, V2E], out: float64[Edge, K]) {
    div = sum(vn[C2E] * a);
    curl = sum(vn[V2E] * b);
    out <- div[E2C[1]] - div[E2C[0]] - (curl[E2V[1]] - curl[E2V[0]]);
  })";

}  // namespace

TEST_SUITE("jit") {
  TEST_CASE(
      "colorized kernels are vector code with no gather, also where the file's slots are "
      "irregular") {
    const std::shared_ptr<const Mesh> sphere = Mesh::open("icosahedral:R2B2");
    for (const auto& [mesh, contiguous] :
         {std::pair(sphere, Contiguous::Vertical), std::pair(sphere, Contiguous::Horizontal),
          std::pair(scramble(*sphere, 1), Contiguous::Vertical)}) {
      Subject subject(kPlannedNabla2, {{"K", 16}}, mesh);
      subject.backend.options.strict = false;
      subject.backend.contiguous = contiguous;
      const std::string code = subject.llvm();
      const std::string lattice = code.substr(0, code.find("define void @nabla2.0.seams"));
      CHECK(occurrences(lattice, "call <") > 10);
      CHECK(occurrences(lattice, "x double>, ptr") > 0);
      CHECK(occurrences(lattice, "x double> @llvm.masked.gather") == 0);
      CHECK(occurrences(lattice, "gather.float") == 0);
    }
  }

  TEST_CASE("weighted sums on a lattice get stages if their weights would crowd the registers") {
    const auto stages = [](Contiguous contiguous) {
      Subject subject(kPlannedNabla2, {{"K", 16}}, Mesh::open("torus:16x16"));
      subject.backend.options.strict = false;
      subject.backend.contiguous = contiguous;
      const std::string plan = subject.plan();
      return occurrences(plan.substr(0, plan.find("seams")), "stage");
    };
    CHECK(stages(Contiguous::Vertical) > 0);
    CHECK(stages(Contiguous::Horizontal) == 0);
  }

  TEST_CASE("a stage that is read under a condition on the level is computed only where needed") {
    for (const auto& [value, least, most] :
         std::initializer_list<std::tuple<const char*, int, int>>{
             {"if K > 0 then t + t[K - 1] else t", 0, 11},
             {"concat_where(K < 9, t[K + 1] * t[K + 2], u)", 1, 10},
             {"concat_where(K < 4, u, t[K - 2] - t[K - 3])", 1, 9}}) {
      const Fencil fencil = load(fmt::format(
          "fencil f(u: float64[I, K], o: float64[I, K]) {{ t = u % 3.0 % 0.7; o <- {}; }}", value));
      const Arrays arguments = random_arguments(fencil, {{"I", 5}, {"K", 12}}, 1);
      const std::vector<Field> fields = make_fields(fencil, arguments, {});
      const Program core = specialize(fencil, fields, {});
      Environment environment(*core.module, *fencil.topology(), fields, {});
      const Compilation compilation(core, environment, {});
      const Nest& nest = compilation.nest(0).nest;
      REQUIRE(nest.kernels.size() == 2);
      CHECK(nest.kernels[0].limits.at(core.module->vertical) == Halo{least, most});
      CHECK(first_difference(run(fencil, arguments, interpreter()).arrays,
                             run(fencil, arguments, {}).arrays) == "");
    }
  }

  TEST_CASE("each trait of the target is part of what names its code") {
    const Target plain{.triple = "x86_64-linux-gnu", .cpu = "x86-64"};
    std::set<std::string> names = {code_generator_identity(plain)};
    for (const TargetTraits& traits : std::vector<TargetTraits>{{.vector_bytes = 32},
                                                                {.vector_registers = 32},
                                                                {.line_bytes = 128},
                                                                {.has_cheap_masks = true},
                                                                {.has_fast_gathers = true},
                                                                {.has_fma = true}}) {
      Target other = plain;
      other.traits = traits;
      CHECK(names.insert(code_generator_identity(other)).second);
    }
  }

  TEST_CASE("a load from owned memory has no mask") {
    for (const int bits : {128, 256, 512}) {
      INFO(bits);
      Subject subject("fencil f(a: float64[I], b: float64[I]) { b <- a * a; }", {{"I", 9}});
      subject.backend.options.max_vector_bits = bits;
      CHECK(occurrences(subject.llvm(), "x double>, ptr") > 0);
      CHECK(occurrences(subject.llvm(), "masked.load") == 0);
    }
  }

  TEST_CASE("float32 runs at twice the width") {
    const int lanes = host_target().traits.lanes(8);
    CHECK(occurrences(Subject("fencil f(x: float64[I]) { x <- x * x; }", {{"I", 9}}).llvm(),
                      fmt::format("fmul <{} x double>", lanes)) == 1);
    CHECK(occurrences(Subject("fencil f(x: float32[I]) { x <- x * x; }", {{"I", 9}}).llvm(),
                      fmt::format("fmul <{} x float>", 2 * lanes)) == 1);
  }

  TEST_CASE("a cheap intermediate is inlined, and a costly one gets a rolling buffer") {
    const auto subject_of = [](const char* value) {
      return Subject(
          fmt::format("fencil f(u: float64[I, J], out: float64[I, J]) {{ t = {}; "
                      "out @ (I: 1 .. 39, J: 1 .. 29) <- t[I - 1] + t[I + 1] * t[J + 1]; }}",
                      value),
          {{"I", 40}, {"J", 30}});
    };
    CHECK(occurrences(subject_of("2.0 * u").plan(), "kernel") == 1);
    const Subject costly = subject_of("sqrt(abs(u)) / (u % 3.0) % 0.1");
    CHECK(occurrences(costly.plan(), "kernel") == 2);
    CHECK(occurrences(costly.plan(), "roll along I") == 1);
    CHECK(costly.check().stored == 0);
  }

  TEST_CASE("a costly intermediate that many tiles would repeat is stored") {
    Subject subject(R"(fencil f(h: float64[I, J], u: float64[I, J, K], out: float64[I, J, K]) {
                         out @ (I: 0 .. 19) <- (u[I + 1] - u) * (sqrt(abs(h)) % 0.3 % h % 0.2);
                       })",
                    {{"I", 20}, {"J", 30}, {"K", 24}});
    subject.backend.contiguous = Contiguous::Horizontal;
    CHECK(subject.check().stored == 0);
    subject.backend.options.tuning.cache_bytes = 1024;
    CHECK(subject.check().stored == 1);
  }

  TEST_CASE("statements become one loop unless one reads the other's target elsewhere") {
    const auto loops_of = [](const char* second) {
      const Subject subject(fmt::format("fencil f(a: int64[I], b: int64[I], c: int64[I]) {{ s = "
                                        "(I: 1 .. 30); b @ s <- a[I - 1] * 3; {} }}",
                                        second),
                            {{"I", 32}});
      subject.check();
      return occurrences(subject.plan(), "kernel");
    };
    CHECK(loops_of("c @ s <- b + a[I + 1];") == 1);
    CHECK(loops_of("c @ s <- b[I + 1];") == 2);
    CHECK(loops_of("a @ s <- b;") == 2);
    CHECK(loops_of("c <- b;") == 2);
  }

  TEST_CASE("in-place sweeps and a fold run as one wavefront") {
    Subject subject(R"(
      relaxed(u, f) = (u[I - 1] + u[I + 1] + u[J - 1] + u[J + 1] - f) / 4.0;
      fencil sweep(u: float64[I, J], f: float64[I, J], change: float64) {
        u <- with { (I: 1 .. 299 step 2, J: 1 .. 39 step 2): relaxed(u, f); (I: 2 .. 299 step 2, J: 2 .. 39 step 2): relaxed(u, f); };
        u <- with { (I: 1 .. 299 step 2, J: 2 .. 39 step 2): relaxed(u, f); (I: 2 .. 299 step 2, J: 1 .. 39 step 2): relaxed(u, f); };
        f @ (I: 2 .. 298) <- u[I + 2] - u[I - 2];
        change <- fold(plus, 0.0) { (I: 1 .. 299, J: 1 .. 39): relaxed(u, f) - u; };
      })",
                    {{"I", 300}, {"J", 40}});
    subject.backend.options.tuning.cache_bytes = 4096;
    for (const std::shared_ptr<Scheduler>& scheduler : std::vector<std::shared_ptr<Scheduler>>{
             nullptr, make_tbb_scheduler(2), std::make_shared<RandomScheduler>(5)}) {
      subject.backend.scheduler = scheduler;
      const Counters counters = subject.check(2);
      CHECK(counters.in_wavefronts == 8);
      CHECK(counters.copied == 0);
    }
  }

  TEST_CASE("through tables, statements share a pass if they read results only in their columns") {
    const auto in_wavefronts = [](const char* body, Contiguous contiguous = Contiguous::Vertical) {
      Subject subject(
          fmt::format(
              "fencil f(e: float64[Edge, K], a: float64[Cell, K], b: float64[Cell, K]) {{ {} }}",
              body),
          {{"K", 35}}, Mesh::open("torus:16x16"));
      subject.fencil = subject.fencil.on(
          std::make_shared<Topology>(Mesh::open("torus:16x16"), TopologyOptions{false}));
      subject.backend.contiguous = contiguous;
      subject.backend.options.tuning.cache_bytes = 4096;
      subject.backend.scheduler = make_tbb_scheduler(2);
      return subject.check(2).in_wavefronts / 2;
    };
    const char* columns = "a <- sum(e[C2E]); b @ (K: 1 .. 35) <- a[K - 1] + b[K - 1];";
    CHECK(in_wavefronts(columns) == 2);
    CHECK(in_wavefronts(columns, Contiguous::Horizontal) == 0);
    CHECK(in_wavefronts("{a, b @ (K: 1 .. 35)} <- {sum(e[C2E]) - a, a[K - 1]};") == 1);
    CHECK(in_wavefronts("a <- sum(e[C2E]); b <- sum(a[C2E2C]);") == 0);
    CHECK(in_wavefronts("a <- sum(b[C2E2C]); b @ (K: 0 .. 9) <- a;") == 0);
  }

  TEST_CASE("only a large output that is not read gets streaming stores") {
    const auto streams = [](const char* value, int64_t cache_bytes, int first = 8) {
      Subject subject(
          fmt::format("fencil f(a: float64[I, J], b: float64[I, J]) {{ b @ (J: {} .. 56) <- {}; }}",
                      first, value),
          {{"I", 64}, {"J", 64}});
      subject.backend.options.tuning.cache_bytes = cache_bytes;
      subject.check();
      return occurrences(subject.llvm(), "!nontemporal") > 0;
    };
    CHECK(streams("a[J + 1]", 256));
    CHECK_FALSE(streams("a[J + 1]", 0));
    CHECK_FALSE(streams("a + b", 256));
    CHECK(streams("concat_where(J >= 8, a, b)", 256));
    CHECK(streams("a[J + 1]", 256, 3) == host_target().traits.vector_fills_line());
  }

  TEST_CASE("several streamed outputs get every element, wherever their rows end") {
    for (const auto& [first, stop] : {std::pair(0, 64), {8, 56}, {16, 24}, {3, 2101}, {4, 2108}}) {
      Subject subject(
          fmt::format(R"(fencil f(a: float64[I, J], b: float64[I, J], c: float64[I, J]) {{
                                       t = a[J + 1] % 0.3 % 0.2 * a;
                                       {{b, c}} @ (J: {} .. {}) <- {{t + 1, t / a}};
                                     }})",
                      first, stop),
          {{"I", stop < 100 ? 128 : 4}, {"J", stop + 8}});
      subject.backend.options.tuning.cache_bytes = 256;
      subject.check();
      CHECK(occurrences(subject.llvm(), "!nontemporal") >= 2);
    }
  }

  TEST_CASE("a scan's operand has a stage only if it reads many columns") {
    const auto kernels = [](const char* operand) {
      Subject subject(
          fmt::format("fencil f(a: float64[I, K], b: float64[I, K], x: float64[I, K]) {{"
                      "x <- scan(fn(s, v) -> s / 2 + v, true, 0.0)({}); }}",
                      operand),
          {{"I", 37}, {"K", 21}});
      subject.backend.options.max_vector_bits = 256;
      subject.check();
      return subject.call()->compilation()->nest(0).nest.kernels.size();
    };
    CHECK(kernels("2 * a + 1") == 2);
    CHECK(kernels("a * b") == 2);
    CHECK(kernels("a * b + (if K > 0 then a[K - 1] else 0.0)") == 3);
  }

  TEST_CASE("arithmetic between scans runs across the columns if that saves transposing") {
    const Subject subject(R"(fencil f(a: float64[I, K], x: float64[I, K]) {
      down = scan(fn(s, v) -> {s[0] / 2 + v, s[1] * v, s[2] - v}, true, {0.0, 1.0, 0.0})(a);
      above = concat_where(K > 0, (down[2] * down[0])[K - 1], 0.0);
      x <- down[0] * down[1] + above;
    })",
                          {{"I", 37}, {"K", 21}});
    subject.check();
    const auto call = subject.call();
    const Nest& nest = call->compilation()->nest(0).nest;
    // The last kernel transposes the result alone, and none of the scan's three components.
    CHECK(nest.root().reads.size() == 1);
  }

  TEST_CASE("a field that is read at a scalar's index is prefetched there") {
    Subject subject(R"(fencil f(u: float64[T, I, J], o: float64[I, J]) {
                         for t in 0 .. 3 {
                           p = u[T = t] % 0.3 % 0.2 % 0.15 % 0.1;
                           o @ (I: 1 .. 39) <- o * p[I - 1] + p[I + 1];
                         }
                       })",
                    {{"T", 3}, {"I", 40}, {"J", 300}});
    subject.backend.options.tuning.cache_bytes = 4096;
    subject.check();
    const auto call = subject.call();
    const Nest& nest = call->compilation()->nest(0).nest;
    CHECK(std::ranges::any_of(nest.kernels[0].prefetches, [&](const Kernel::Prefetch& prefetch) {
      return nest.buffers[prefetch.buffer].field == 0 && prefetch.indices[0].word != kNone;
    }));
  }

  TEST_CASE("stages at the same positions share a kernel, also if one reads the other") {
    const Subject subject(R"(fencil f(u: float64[I, J], o: float64[I, J]) {
                               p = u % 0.3 % 0.2 % 0.15 % 0.1;
                               q = p % 0.09 % 0.08 % 0.07 % 0.06;
                               o @ (I: 1 .. 19) <- p[I - 1] * q[I + 1] + q[I - 1] * p[I + 1];
                             })",
                          {{"I", 20}, {"J", 30}});
    subject.check();
    const auto call = subject.call();
    const Nest& nest = call->compilation()->nest(0).nest;
    REQUIRE(nest.kernels.size() == 2);
    CHECK(nest.kernels[0].stores.size() == 2);
  }

  TEST_CASE("a lattice whose rows are padded gives the interpreter's bits") {
    const std::shared_ptr<const Mesh> mesh = Mesh::open("torus:128x6");
    CHECK(Topology(mesh).lattice()->pitch == 136);
    for (const Contiguous contiguous : {Contiguous::Vertical, Contiguous::Horizontal}) {
      Subject subject(kPlannedNabla2, {{"K", 3}}, mesh);
      subject.backend.contiguous = contiguous;
      CHECK(subject.check().colorized > 0);
    }
  }

  TEST_CASE("multiples and fractions of an index use no gather, in any memory") {
    for (const char* value :
         {"(a[K - 1] * a + a[K + 1])[K = 2 * index(K)]", "a[K = 3 * index(K) - 2]",
          "a[K = index(K) / 2] + a[K = (index(K) + 1) / 2]", "a[K = 40 - index(K)]",
          "if a > 0 then a[K = 4 * index(K) - 9] else 1"}) {
      INFO(value);
      Subject subject(
          fmt::format("fencil f(a: float64[I, K], b: float64[I, K]) {{ b @ (K: 1 .. 20) <- {}; }}",
                      value),
          {{"I", 3}, {"K", 56}});
      CHECK(occurrences(subject.llvm(), "gather") == 0);
      for (const auto memory : {Backend::Memory::Fenced, Backend::Memory::Hosts}) {
        subject.backend.memory = memory;
        for (uint64_t& seed = subject.backend.memory_seed = 0; seed < 4; ++seed) subject.check();
      }
    }
  }

  TEST_CASE("tiles with stages do not roll along the levels that share their tables") {
    const auto mesh = Mesh::open("torus:6x6");
    Subject subject(R"(fencil f(u: float64[Cell, K], out: float64[Cell, K]) {
                         out @ (K: 1 .. 20) <- sum((u / u[K - 1])[C2E2C]);
                       })",
                    {{"K", 20}}, mesh);
    subject.fencil =
        subject.fencil.on(std::make_shared<Topology>(mesh, TopologyOptions{.colorize = false}));
    subject.backend.contiguous = Contiguous::Horizontal;
    subject.check();
    CHECK(occurrences(subject.plan(), "kernel 1") == 1);
    CHECK(occurrences(subject.plan(), "tiles roll") == 0);
  }

  TEST_CASE("a field in blocks may choose the column that a scan runs in") {
    const auto mesh = Mesh::open("torus:6x6");
    Subject subject(R"(fencil f(u: float64[Cell, K], at: int32[Cell], out: float64[Cell, K]) {
                         out <- scan(plus, true, 0.0)(u)[Cell = at + 8];
                       })",
                    {{"K", 5}}, mesh);
    subject.fencil =
        subject.fencil.on(std::make_shared<Topology>(mesh, TopologyOptions{.colorize = false}));
    subject.backend.memory = Backend::Memory::Hosts;
    subject.backend.contiguous = Contiguous::Horizontal;
    for (uint64_t& seed = subject.backend.memory_seed = 0; seed < 16; ++seed) subject.check();
  }

  TEST_CASE("an index that varies as written may leave its field, even if it turns out constant") {
    const Subject subject(
        R"(fencil f(u: float64[Vertex, K], out: {float64, float64, float64}[Vertex, K]) {
             n = int64(9)[V2E[2]] - 11;
             out <- {u[K = n], u[K + n], u[Vertex = n]}; })",
        {{"K", 10}}, Mesh::open("torus:8x8"));
    subject.check();
  }

  TEST_CASE("a quotient of a negative index is truncated") {
    Subject(
        "fencil f(a: float64[K], b: float64[K]) { b <- if b < 99 then a[K = (index(K) - 5) / 2] "
        "else 0; }",
        {{"K", 20}})
        .check();
  }

  TEST_CASE("neighbors along the lanes share what they compute") {
    const Subject subject(R"(fencil f(a: float64[I, K], b: float64[I, K]) {
                               p = a[I - 1] / a[I + 1];
                               b @ (I: 1 .. 4, K: 1 .. 29) <- p[K - 1] + p + p[K + 1];
                             })",
                          {{"I", 5}, {"K", 30}});
    subject.check();
    // One is ahead of the loop.
    CHECK(occurrences(subject.llvm(), "fdiv") == 2);
  }

  TEST_CASE("scans use no gather in either layout") {
    Subject subject(R"(fencil f(a: float32[I, J, K], n: int16[I, J, K], x: float32[I, J, K]) {
                         down = scan(fn(s, v, w) -> s / 2 + v * w, true, 0.0)(a, n);
                         x <- scan(fn(s, v) -> v - s / 4, false, 1.0)(down) + a;
                       })",
                    {{"I", 5}, {"J", 37}, {"K", 21}});
    for (const Contiguous contiguous : {Contiguous::Vertical, Contiguous::Horizontal}) {
      subject.backend.contiguous = contiguous;
      subject.check();
      CHECK(occurrences(subject.llvm(), "gather") + occurrences(subject.llvm(), "scatter") == 0);
    }
  }

  TEST_CASE("with the horizontal contiguous, scans resume from one pass of levels to the next") {
    for (const int64_t levels : {10, 11, 23}) {
      Subject subject(R"(fencil f(a: float64[I, K], n: int64, x: float64[I, K]) {
        down = scan(fn(s, v) -> {s[0] / 2 + v, s[1] != (v > 0)}, true, {1.0, true}, (K: n .. hi(a, K)))(a);
        x @ (K: 1 .. hi(a, K)) <- scan(fn(s, d, v) -> (if d[1] then d[0] else v) - s / 4, false, 3.0)(down, a);
      })",
                      {{"I", 37}, {"K", levels}});
      subject.backend.contiguous = Contiguous::Horizontal;
      subject.check();
      CHECK(subject.call()->compilation()->nest(0).nest.runs_in_passes());
    }
  }

  TEST_CASE("where masks are costly, a host's rows are masked only at their ends") {
    const Fencil fencil = load("fencil f(u: float64[I], v: float64[I]) { v <- sqrt(u); }");
    const auto roots = [&](bool is_hosts) {
      const std::vector<Field> owned = {fencil.allocate(0, {999}, Contiguous::Vertical),
                                        fencil.allocate(1, {999}, Contiguous::Vertical)};
      std::vector<Field> fields = owned;
      if (is_hosts) fields[0].owner = nullptr;
      const Executable call(fencil, fields, make_sequential_scheduler());
      return occurrences(call.compilation()->code_text(CodeForm::LlvmIr), "> @llvm.sqrt");
    };
    CHECK(roots(true) - roots(false) == (host_target(512).traits.has_cheap_masks ? 0 : 1));
  }

  TEST_CASE("a long expression is split into kernels of bounded size") {
    std::string chain = "t = u;";
    for (int n = 0; n < 600; ++n) chain += fmt::format(" t = t * u[I + {}] + {};", n % 3, n);
    const Subject subject(
        "fencil f(u: int64[I], out: int64[I]) { " + chain + " out @ (I: 0 .. 48) <- t; }",
        {{"I", 50}});
    subject.check();
    CHECK(occurrences(subject.plan(), "kernel") >= 1200 / Tuning{}.kernel_limit);
  }

  TEST_CASE("autotuning changes no result, and is remembered beside the code") {
    const TemporaryFolder folder;
    Subject subject(kPlannedNabla2, {{"K", 4}}, Mesh::open("torus:6x6"));
    subject.backend.options.autotune = true;
    subject.backend.options.cache = std::make_shared<CodeCache>(DiskCache(folder.path()));
    // The plan, its code, and the tally of the folder.
    const auto files = [&] {
      return std::distance(std::filesystem::directory_iterator(folder.path()), {});
    };
    subject.check();
    CHECK(files() == 3);
    const std::string tally = read_text(folder.path() / "fencil-tally");
    subject.check();
    CHECK(read_text(folder.path() / "fencil-tally") == tally);
    subject.backend.contiguous = Contiguous::Horizontal;
    subject.check();
    CHECK(files() == 5);
  }
}

}  // namespace fencil::test
