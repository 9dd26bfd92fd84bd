// Reloading, compiling in the background, and many threads at once.
#include <atomic>
#include <cfenv>
#include <thread>

#include "tests/api/support.hpp"

namespace fencil::test {
namespace {

/// Both statements of one version agree, so a run that mixed two would show.
std::string version(int number) {
  const std::string n = std::to_string(number);
  return "fencil f(u: float64[I, J], s: float64) { u <- " + n +
         "; s <- fold(maximum, 0) { abs(u - " + n + "); }; }";
}

constexpr int kTraps = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;

/// Not every CPU can trap on floating-point exceptions.
bool has_traps() {
  std::feclearexcept(FE_ALL_EXCEPT);
  return feenableexcept(kTraps) >= 0 && fedisableexcept(kTraps) >= 0;
}

}  // namespace

TEST_SUITE("api") {
  TEST_CASE("options make a call compute a derivative") {
    const Module module = uncached().parse(
        "fencil f(t: float64[I], rate: float64, cost: float64) {"
        "t <- rate * t; cost <- sum(t * t, I); }");
    Numbers t = {1, 2};
    Numbers twin = {7, 7};
    const Call back = module.call("f", {"gradient=cost", "wrt=t,rate", "steps=2"});
    back.bind("t", view(t.data(), {2})).bind("t.gradient", view(twin.data(), {2}));
    back.set("rate", 2).run();
    CHECK(t == Numbers{4, 8});
    CHECK(twin == Numbers{32, 64});
    CHECK(back.scalar<double>("rate.gradient") == 160);

    const Call forth = module.call("f", {"jvp=cost", "wrt=t"});
    forth.bind("t", view(t.data(), {2})).bind("t.tangent", view(twin.data(), {2}));
    forth.set("rate", 0.5).run();
    CHECK(forth.scalar<double>("cost.tangent") == 320);
    check_fails(FENCIL_ERROR, "`t` is a field",
                [&] { module.call("f", {"gradient=t", "wrt=rate"}).parameters(); });
  }

  TEST_CASE("a host stops a loop after a whole round, and runs the call again") {
    const Runtime runtime = uncached();
    const Mesh mesh = runtime.mesh("icosahedral:R2B1");
    const Module module = runtime.parse(
        "fencil f(u: float64[Cell], v: float64[Cell], n: int64, last: int64) {"
        "while (n != last) { {u, v} <- {v + 1, u}; v <- v + 1; n <- n + 1; } }",
        mesh);
    // Beside an owned field, the host's array is copied.
    Numbers u(mesh.count("Cell"));
    const Call call = module.call();
    call.bind("u", view(u.data(), {std::ssize(u)})).bind("v", module.field("float64[Cell]"));
    struct Asked {
      fencil_call* call;
      int times = 0;
      double share = -1;
    } asked{call.get()};
    const auto at_third_time = [](void* context) {
      Asked& state = *static_cast<Asked*>(context);
      CHECK(fencil_call_run(state.call) == FENCIL_BAD_USAGE);
      CHECK(fencil_call_progress(state.call, &state.share) == FENCIL_OK);
      return static_cast<int>(++state.times == 3);
    };
    call.set("last", -1).stop_when(at_third_time, &asked);
    check_fails(FENCIL_INTERRUPTED, "between two rounds", [&] { call.run(); });
    const auto rounds = call.scalar<double>("n");
    CHECK(rounds > 0);
    CHECK(u == Numbers(u.size(), rounds));
    call.set("last", rounds + 3).stop_when(nullptr).run();
    CHECK(u == Numbers(u.size(), rounds + 3));
    CHECK(asked.times == 3);
    // A `while` does not know how far it has come.
    CHECK(asked.share == 0);
    CHECK(fencil_call_progress(call.get(), &asked.share) == FENCIL_BAD_USAGE);
  }

  TEST_CASE("progress counts the steps and the rounds of a loop") {
    const Runtime runtime = uncached();
    const Call call =
        runtime.parse("fencil f(n: float64) { for t in 0 .. 1000000000 { n <- n + 1; } }").call();
    std::pair<fencil_call*, double> asked(call.get(), 0);
    const auto once_begun = [](void* context) {
      auto& [own, share] = *static_cast<decltype(asked)*>(context);
      return static_cast<int>(fencil_call_progress(own, &share) != FENCIL_OK || share > 0);
    };
    call.set("n", 0).stop_when(once_begun, &asked);
    check_fails(FENCIL_INTERRUPTED, "between two rounds", [&] { call.run_steps(4); });
    CHECK(asked.second * 4e9 == doctest::Approx(call.scalar<double>("n")));
  }

  TEST_CASE("a reload reads the imports again, of a text too") {
    const TemporaryFolder folder;
    write_text(folder.path() / "outer.fen", "import \"inner.fen\";");
    write_text(folder.path() / "inner.fen", "answer = 1;");
    const std::string text = "import \"outer.fen\"; fencil f(s: int64) { s <- answer; }";
    check_fails(FENCIL_ERROR, "include=FOLDER", [&] { uncached().parse(text); });
    const Module module = uncached().parse(text, {}, {}, {"include=" + folder.path().string()});
    const Call call = module.call();
    call.run();
    CHECK(!module.reload(text));
    write_text(folder.path() / "inner.fen", "answer = 2;");
    CHECK(module.reload(text));
    write_text(folder.path() / "inner.fen", "answer = ;");
    check_fails(FENCIL_ERROR, "inner.fen:1:10", [&] { module.reload(text); });
    call.run();
    CHECK(call.scalar<int>("s") == 2);
  }

  TEST_CASE("a host's floating-point traps do not fire, and are on again afterwards" *
            doctest::skip(!has_traps())) {
    Numbers u(int64_t{1001} * 1001, 2);
    u.back() = 0;
    std::feclearexcept(FE_ALL_EXCEPT);
    REQUIRE(feenableexcept(kTraps) == 0);
    const Module module = uncached().parse("fencil f(u: float64[I, J]) { u <- u / u + 1 / inf; }");
    module.call().bind("u", view(u.data(), {1001, 1001})).run();
    CHECK(std::fetestexcept(kTraps) == 0);
    CHECK(fedisableexcept(kTraps) == kTraps);
    CHECK(u[0] == 1);
    CHECK(std::isnan(u.back()));
  }

  TEST_CASE("a reload reaches bound calls, and one that fails changes nothing") {
    const TemporaryFolder folder;
    const std::string path = folder.path() / "f.fen";
    write_text(path, version(1));
    const Module module = uncached().load(path);
    Numbers u(4);
    const Call call = module.call();
    call.bind("u", view(u.data(), {2, 2})).run();
    CHECK_FALSE(module.reload());
    write_text(path, version(2));
    CHECK(module.reload());
    call.run();
    CHECK(u[3] == 2);
    CHECK(call.statistic("memory_hits") == 1);

    for (const auto& [text, part] :
         {std::pair("fencil f(", "f.fen:1:"), std::pair("fencil g() {}", "has no fencil `f`"),
          std::pair("fencil f(u: float32[I, J]) {}", "declared as float32"),
          std::pair("fencil f(u: float64[I, J], v: int8) {}", "no argument for `v"),
          std::pair("fencil f(u: float64[I, J]) { u <- u[I + 1]; }", "but this needs")}) {
      write_text(path, text);
      check_fails(FENCIL_ERROR, part, [&] { module.reload(); });
      u[3] = 0;
      call.run();
      CHECK(u[3] == 2);
    }
    std::filesystem::remove(path);
    check_fails(FENCIL_ERROR, "cannot read", [&] { module.reload(); });
    call.clear();
    CHECK(module.reload("fencil f(n: int8, s: int8) { s <- n + 1; }"));
    call.set("n", 4).run();
    CHECK(call.scalar<int>("s") == 5);
  }

  TEST_CASE("a reload is tried on what is bound now") {
    const auto text = [](const std::string& type, const std::string& body) {
      return "fencil f(u: float64[I], n: int32, s: " + type + ") { u @ (I: 0 .. n) <- " + body +
             "; s <- 1; }";
    };
    const Module module = uncached().parse(text("int32", "1"));
    Numbers u(8);
    const Call call = module.call();
    call.bind("u", view(u.data(), {8}));
    check_fails(FENCIL_ERROR, "declared as float32",
                [&] { module.reload("fencil f(u: float32[I]) {}"); });
    check_fails(FENCIL_ERROR, "the index set needs", [&] { call.set("n", 100).run(); });
    call.set("n", 2).run();
    CHECK(module.reload(text("float64", "2")));
    call.set("n", 8).run();
    check_fails(FENCIL_ERROR, "but this needs",
                [&] { module.reload(text("float64", "u[I + 1]")); });

    // A parameter that is gone is not read again.
    int32_t n = 8;
    call.bind("n", view(&n, {})).freeze("n").run();
    CHECK(module.reload("fencil f(u: float64[I]) { u <- 3; }"));
    call.run();
    check_fails(FENCIL_ERROR, "no argument for `n", [&] { module.reload(text("int32", "4")); });
    CHECK(u[7] == 3);
  }

  TEST_CASE("compiling in the background") {
    const Module module = uncached().parse(version(3));
    Numbers u(6);
    Numbers other(6);
    const Call call = module.call();
    call.bind("u", view(u.data(), {2, 3})).compile_in_background();
    call.bind("u", view(other.data(), {2, 3}));
    while (call.is_compiling()) std::this_thread::yield();
    call.run();
    CHECK((u[5] == 0 && other[5] == 3));
    CHECK(call.statistic("compilations") + call.statistic("memory_hits") == 1);

    module.call().bind("u", view(u.data(), {1, 6})).compile_in_background();

    const Runtime runtime = uncached();
    const Call cells =
        runtime.parse("fencil f(c: float64[Cell]) { c <- 4; }", runtime.mesh("torus:3x3")).call();
    cells.bind("c", view(u.data(), {6})).compile_in_background();
    check_fails(FENCIL_ERROR, "which has 18", [&] { cells.run(); });
    // The failure belongs to arguments that are no longer bound.
    cells.compile_in_background();
    u.resize(18);
    cells.bind("c", view(u.data(), {18})).run();
    CHECK(u[17] == 4);
  }

  TEST_CASE("threads load, call and reload at once") {
    const TemporaryFolder folder;
    const Runtime runtime({"cache=" + folder.path().string(), "cache_bytes=40000"});
    const Mesh mesh = runtime.mesh("torus:8x8");
    const Module shared = runtime.parse(version(1));
    const Call common = shared.call();
    Numbers small(4);
    common.bind("u", view(small.data(), {2, 2}));
    constexpr int kVersions = 12;
    std::atomic<int> wrong = 0;
    std::atomic<bool> done = false;
    const auto caller = [&](int64_t rows) {
      Numbers u(rows * 200);
      const Call call = shared.call();
      call.bind("u", view(u.data(), {rows, 200})).compile_in_background();
      for (int seen = 0; seen < kVersions; seen = static_cast<int>(u[0])) {
        call.run();
        common.run();
        wrong += call.scalar<double>("s") != 0 || u[0] < seen || u[0] != u.back();
      }
    };
    const auto loader = [&] {
      do {
        const Call call = runtime.parse(kGradDiv, mesh).call();
        call.initialize({"vn=1", "w=2"}, {"K=4"}).run();
        wrong += call.scalar<double>("total") != 4 * 191 * 96;
      } while (!done);
    };
    std::array threads = {std::thread(caller, 3), std::thread(caller, 400), std::thread(loader),
                          std::thread(loader)};
    for (int number = 2; number <= kVersions; ++number) {
      CHECK(shared.reload(version(number)));
      CHECK_THROWS_AS(shared.reload("fencil f(u: int8) {}fencil g() { x <- 1; }"), Failure);
    }
    done = true;
    for (std::thread& thread : threads) thread.join();
    CHECK(wrong == 0);
  }
}

}  // namespace fencil::test
