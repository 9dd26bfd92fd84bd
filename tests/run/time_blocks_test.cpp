// What runs do with time blocks and with bounds that move. tests/random compares their results.
#include <doctest/doctest.h>

#include "tests/run/checks.hpp"
#include "tests/support/comparison.hpp"

namespace fencil::test {
namespace {

Backend with_small_cache() {
  Backend backend;
  backend.options.strict = true;
  backend.options.tuning.cache_bytes = 128;
  return backend;
}

/// Runs a fencil of a, b, trace and n with the given block, and compares with the interpreter.
Counters counters_of_block(const std::string& block, const Backend& backend = {}) {
  const Fencil fencil = load(
      "fencil f(a: int64[I, J], b: int64[I, J], trace: int64[T], n: int64) {"
      "inner = (I: 1 .. hi(a, I) - 1, J: 1 .. hi(a, J) - 1);" +
      block + "}");
  const Arrays arguments = random_arguments(fencil, {{"I", 80}, {"J", 12}, {"T", 40}}, 1);
  const Outcome outcome = run(fencil, arguments, backend);
  CHECK(first_difference(run(fencil, arguments, interpreter()).arrays, outcome.arrays) == "");
  return outcome.counters;
}

std::string refusal_of_block(const std::string& block) {
  const Fencil fencil = load("fencil f(a: int64[I], b: int64[I]) {" + block + "}");
  return refusal([&] { run(fencil, random_arguments(fencil, {{"I", 20}}, 1), {}); });
}

}  // namespace

TEST_SUITE("run") {
  TEST_CASE("a statement keeps its schedule while a bound or an index moves") {
    for (const char* statement : {
             "trace @ (T: t .. t + 1) <- a[I = 5, J = 5];",
             "b <- b + trace[T = t];",
             "b @ (I: t + 1 .. t + 2) <- b[I - 1] + a;",
             "b @ (I: t .. 80) <- a * b;",
             "b @ (I: 0 .. 40 + t) <- a[I + t / 3];",
             "b <- concat_where(I < t, a, b);",
             "n <- fold(plus, n) { (I: t .. t + 20, J: 0 .. 12): a; };",
         }) {
      INFO(std::string(statement));
      CHECK(counters_of_block(fmt::format("for t in 0 .. 30 {{ {} }}", statement)).scheduled == 1);
    }
    // The tiles are chosen again each time that the size has doubled.
    CHECK(counters_of_block("for t in 1 .. 64 { b @ (I: 0 .. t) <- a + b; }").scheduled == 6);
  }

  TEST_CASE("a moving set gets a copy in just the rounds in which it overwrites what it reads") {
    const char* block = "for t in 0 .. 12 { a @ (I: t .. t + 2) <- a[I = 5] + 1; }";
    CHECK(counters_of_block(block).copied == 2 * 12);
  }

  TEST_CASE("a moving read is refused in the round in which it leaves its field") {
    for (const char* statement : {"b @ (I: t .. t + 1) <- a[I + 3];", "b <- a[I = t + 3];",
                                  "b @ (I: 0 .. 4) <- a[I + t];", "b @ (I: 16 - t .. 20) <- a;",
                                  "b @ (I: 0 .. 19) <- concat_where(I < t + 1, a[I + 3], 0);",
                                  "if (a[I = t + 3] > 0) { b <- a; }"}) {
      INFO(std::string(statement));
      check_holds(refusal_of_block(fmt::format("for t in 0 .. 19 {{ {} }}", statement)),
                  "in the round with t = 17");
    }
  }

  TEST_CASE("a stencil in place writes to a spare, and copies nothing first") {
    for (const char* block : {"for t in 0 .. 3 { a @ inner <- a[I - 1] + a[J + 1]; }",
                              "{a, b} @ inner <- {a[I - 1] + b, b[J + 1] - a};",
                              "a <- with { inner: a[I - 1] + a[J + 1]; default: 7; };",
                              "a @ (I: 1 .. n + 3) <- a[I - 1];"}) {
      INFO(std::string(block));
      CHECK(counters_of_block(block).copied == 0);
    }
  }

  TEST_CASE("each way to write a time loop runs in time blocks") {
    for (const auto& [block, statements] : std::initializer_list<std::pair<const char*, int>>{
             {"b @ inner <- a[I - 1] + a[I + 1]; a @ inner <- b[I - 1] - b[J + 1] + t;", 2},
             {"{a, b} @ inner <- {a[I - 1] + a[I + 1] - b, a};", 1},
             {"a @ inner <- a[I - 1] + a[I + 1] + t; trace @ (T: t .. t + 1) <- a[I = 9, J = 3];",
              2}}) {
      INFO(std::string(block));
      const std::string loop = fmt::format("for t in 0 .. 11 {{ {} }}", block);
      Backend backend = with_small_cache();
      CHECK(counters_of_block(loop, backend).in_time_blocks == 11 * statements);
      backend.options.tuning.time_blocking = TimeBlocking::Never;
      CHECK(counters_of_block(loop, backend).in_time_blocks == 0);
    }
  }

  TEST_CASE("the statements of one call share a pass over a large lattice") {
    const std::string text = R"(fencil f(a: int64[Cell], b: int64[Cell], c: int64[Cell],
                                         v: int64[Cell, C2E2C], w: int64[Cell, C2E2C]) {
      b <- sum(v * a[C2E2C] + w);
      c <- sum(v * b[C2E2C] + w);
      a <- sum(v * c[C2E2C] + w);
    })";
    const auto blocked = [&](const char* name, int64_t cache_bytes) {
      const Fencil fencil =
          load(text, std::make_shared<Topology>(Mesh::open(name), TopologyOptions{true}));
      const Arrays arguments = random_arguments(fencil, {}, 1);
      Backend backend;
      backend.options.tuning.cache_bytes = cache_bytes;
      const Outcome outcome = run(fencil, arguments, backend);
      backend.options.tuning.time_blocking = TimeBlocking::Never;
      CHECK(first_difference(run(fencil, arguments, backend).arrays, outcome.arrays) == "");
      return outcome.counters.in_time_blocks;
    };
    CHECK(blocked("torus:160x160", 64 << 10) == 3);
    // The fields fit the cache.
    CHECK(blocked("torus:160x160", 512 << 10) == 0);
    // The band around the seams would have too many of the points.
    CHECK(blocked("icosahedral:R2B3", 8 << 10) == 0);
  }

  TEST_CASE("a time block follows a temporary that grows between the runs of its loop") {
    const char* block = R"(for round in 0 .. 6 {
      temporary x: int64[I, J] @ (I: 0 .. 60 + 20 * (round / 5));
      temporary y: int64[I, J] @ (I: 0 .. 60 + 20 * (round / 5));
      {x, y} <- {a, b};
      for t in 0 .. 4 {
        y @ (I: 1 .. hi(x, I) - 1) <- x[I - 1] + x[I + 1];
        x @ (I: 1 .. hi(x, I) - 1) <- y[I - 1] + y[I + 1];
      }
      b @ (I: 0 .. hi(x, I)) <- x;
    })";
    CHECK(counters_of_block(block, with_small_cache()).in_time_blocks == 6 * 4 * 2);
  }

  TEST_CASE("a loop whose condition reads an element sees it after every round") {
    const char* block = R"(a <- 0;
      while (a[I = 40, J = 5] < 5) { a @ inner <- maximum(a[I - 1], a[I + 1]) + 1; n <- n + 1; })";
    CHECK(counters_of_block(block, with_small_cache()).in_time_blocks == 0);
  }

  TEST_CASE("a loop in time blocks stops after a whole round") {
    const Fencil fencil = load(R"(fencil f(a: int64[I, J], n: int64) {
      for t in 0 .. 1000000000000 {
        a @ (I: 1 .. 79) <- maximum(a[I - 1], a[I + 1]) * 0 + t;
        n <- t;
      }
    })");
    Backend backend = with_small_cache();
    int pauses = 0;
    backend.options.between_rounds = [&] {
      if (++pauses == 2) throw Interrupted(diagnose("stop"));
    };
    const std::vector<Field> fields =
        make_fields(fencil, random_arguments(fencil, {{"I", 80}, {"J", 12}}, 1), backend);
    Executable call(fencil, fields, make_sequential_scheduler(), backend.options);
    CHECK_THROWS_AS(call.run(), Interrupted);
    const int64_t last = fields[1].value().bits;
    CHECK(call.counters().in_time_blocks == last + 1);
    Array a = fields[0].to_array();
    CHECK(std::count(a.data<int64_t>() + 12, a.data<int64_t>() + 79 * 12, last) == 78 * 12);
  }
}

}  // namespace fencil::test
