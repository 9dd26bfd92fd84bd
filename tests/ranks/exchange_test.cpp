// What travels between ranks: counted, and compared with the run of one process.
#include <doctest/doctest.h>

#include <set>

#include "jit/code/host_target.hpp"
#include "tests/run/checks.hpp"
#include "tests/support/comparison.hpp"
#include "tests/support/scramble.hpp"
#include "tests/support/world.hpp"

namespace fencil::test {
namespace {

/// A multiple of every number of ranks that the tests run on.
constexpr int64_t kRows = 144;
constexpr int64_t kColumns = 36;

struct Sent {
  int64_t messages = 0;
  int64_t values = 0;
  bool operator==(const Sent&) const = default;
};

[[maybe_unused]] doctest::String toString(const Sent& sent) {
  return fmt::format("{} messages, {} values", sent.messages, sent.values).c_str();
}

Sent sent_by_all(const Counters& counters) {
  return {total(counters.messages), total(counters.message_bytes) / 8};
}

struct Setup {
  int steps = 1;
  int64_t rows = kRows;
  bool blocks = false;
  std::shared_ptr<const Mesh> mesh;
  Backend backend;
};

Outcome compared(const std::string& text, const Setup& setup) {
  TopologyOptions options{setup.backend.colorize};
  const Fencil alone = load(text, std::make_shared<Topology>(setup.mesh, options));
  options.distribution = always_distributed(setup.blocks);
  const Arrays arguments =
      random_arguments(alone, {{"I", setup.rows}, {"J", kColumns}, {"K", 5}}, 1);
  const Outcome outcome = run(load(text, std::make_shared<Topology>(setup.mesh, options)),
                              arguments, setup.backend, setup.steps);
  INFO(text);
  CHECK(outcome.distributed > 0);
  CHECK(first_difference(run(alone, arguments, setup.backend, setup.steps).arrays,
                         outcome.arrays) == "");
  return outcome;
}

/// Of statements on u, v, w and s.
Sent sent(const std::string& body, const Setup& setup = {}) {
  return sent_by_all(
      compared("fencil f(u: float64[I, J], v: float64[I, J], w: float64[I, J], s: float64) {"
               "n = hi(u, I); m = hi(u, J);" +
                   body + "}",
               setup)
          .counters);
}

bool ranks_form_a_square() { return world() && (world()->size() == 4 || world()->size() == 9); }

int64_t borders() { return world()->size() - 1; }

/// One row across each border between slabs, so many times.
Sent rows(int64_t messages, int64_t count) {
  return {messages * borders(), count * kColumns * borders()};
}

/// The edges that another rank's cells touch, counted from the tables.
int64_t foreign_edges(const Topology& topology) {
  const Table& edges = topology.mesh()->table("C2E");
  std::set<std::pair<int32_t, int32_t>> pairs;
  for (int32_t cell = 0; cell < edges.rows(); ++cell) {
    const int32_t rank = topology.owners("Cell")->rank_of(cell);
    for (const int32_t edge : edges.row(cell)) {
      if (topology.owners("Edge")->rank_of(edge) != rank) pairs.emplace(rank, edge);
    }
  }
  return std::ssize(pairs);
}

std::shared_ptr<const Topology> distributed(const std::shared_ptr<const Mesh>& mesh,
                                            bool colorize = true) {
  return std::make_shared<Topology>(
      mesh, TopologyOptions{.colorize = colorize, .distribution = always_distributed()});
}

}  // namespace

TEST_SUITE("ranks" * doctest::skip(!world())) {
  TEST_CASE("a loop on small slices exchanges deep ghosts, and so less often") {
    const std::string loop = R"(for t in 0 .. 24 {
      v @ (I: 1 .. n - 1) <- u[I - 1] + u[I + 1];
      u @ (I: 1 .. n - 1) <- v[I - 1] - v[I + 1];
    })";
    Setup one_by_one;
    one_by_one.backend.options.tuning.time_blocking = TimeBlocking::Never;
    CHECK(sent(loop, one_by_one) == rows(2 * 48, 2 * 48));
    // Ghosts that are deeper than a slice come from more ranks than the next.
    CHECK(sent(loop).messages <= 2 * 48 * borders() / 4);
  }

  TEST_CASE("deep ghosts leave room in the halo for far reads of a constant field") {
    // Only below a `let_here` does a chain of moves stay in one statement.
    const std::string text = R"(fencil f(c: float64[Cell], d: float64[Cell], w: float64[Vertex]) {
      for t in 0 .. 20 {
        d <- c + sum(let_here(w, fn(own) -> sum(sum(own * w[C2V])[V2C]))[C2V]);
        c <- d / 2;
      }
    })";
    TopologyOptions options;
    const auto mesh = Mesh::open("icosahedral:R2B3");
    const Fencil alone = load(text, std::make_shared<Topology>(mesh, options));
    options.distribution = always_distributed(false);
    options.rings = 8;
    Backend backend;
    backend.options.tuning.time_blocking = TimeBlocking::WherePossible;
    const Arrays arguments = random_arguments(alone, {}, 1);
    const Outcome outcome =
        run(load(text, std::make_shared<Topology>(mesh, options)), arguments, backend);
    CHECK(outcome.counters.deep_exchanges > 0);
    CHECK(first_difference(run(alone, arguments, backend).arrays, outcome.arrays) == "");
  }

  TEST_CASE("pointwise statements and shifts within a slab send nothing") {
    CHECK(sent("v <- u + w; w @ (J: 1 .. m) <- v[J - 1]; s <- fold(plus, s) { w; };", {3}) ==
          Sent{});
  }

  TEST_CASE("a vertical bound that moves in every step does not go through the mesh again") {
    const std::string text = R"(
      fencil f(x: float64[Edge, K], w: float64[Cell, C2E], o: float64[Edge, K], n: int64) {
        n <- n + 1;
        d = sum(x[C2E, K - 1] * w);
        o @ (K: n - 1 .. 5) <- d[E2C[1]] - d[E2C[0]];
        x <- x + o;
      })";
    for (const bool colorize : {false, true}) {
      Setup setup{.steps = 2, .mesh = Mesh::open("icosahedral:R2B2")};
      setup.backend.colorize = colorize;
      setup.backend.options.narrow_limit = 0;
      const int64_t visited = compared(text, setup).counters.visited;
      CHECK(total(visited) > 0);
      setup.steps = 3;
      CHECK(compared(text, setup).counters.visited == visited);
    }
  }

  TEST_CASE("shifts compose, and only the side that is read is sent") {
    CHECK(sent("t = u[I + 1] * u; v @ (I: 0 .. n - 3) <- t[I + 2];") == rows(1, 3));
    CHECK(sent("v @ (I: 1 .. n - 1) <- u[I + 1] + u[I - 1];") == rows(2, 2));
    CHECK(sent("v @ (I: 0 .. n - 1, J: 0 .. 1) <- u[I + 1, J + 4];") == Sent{borders(), borders()});
  }

  TEST_CASE("the fields of one statement share a message") {
    CHECK(sent("v @ (I: 0 .. n - 2) <- u[I + 1] + w[I + 2] + w[I + 1];") == rows(1, 3));
  }

  TEST_CASE("a ghost is sent again only after it has been written") {
    const std::string reads = "v @ (I: 0 .. n - 1) <- u[I + 1];";
    CHECK(sent(reads, {5}) == rows(1, 1));
    CHECK(sent(reads + "u <- u + v;", {5}) == rows(5, 5));
    CHECK(sent(reads + "u @ (I: 0 .. 1) <- u + 1;", {5}) == rows(1, 1));
    CHECK(sent(reads + "u @ (J: 0 .. 1) <- u + v;", {5}) ==
          Sent{5 * borders(), (kColumns + 4) * borders()});
    CHECK(sent(reads + "w @ (I: 0 .. n - 2) <- u[I + 2] - u[I + 1];", {5}) == rows(2, 2));
    CHECK(sent("u @ (I: 0 .. n - 1) <- u[I + 1] + u;", {5}) == rows(5, 5));
  }

  TEST_CASE("absolute indices fetch single rows") {
    CHECK(sent("v <- u[I = 0];") == rows(1, 1));
    CHECK(sent("u @ (I: 0 .. 1) <- u[I = n - 2]; u @ (I: n - 1 .. n) <- u[I = 1];") ==
          Sent{2, 2 * kColumns});
    CHECK(sent("v <- u[I = (index(I) + 1) % n];") ==
          Sent{borders() + 1, (borders() + 1) * kColumns});
    CHECK(sent("s <- u[I = 0, J = 3];") == Sent{borders(), borders()});
    CHECK(sent("v <- concat_where(I < 1, u[I = n - 1], u);") == Sent{1, kColumns});
  }

  TEST_CASE("an index that depends on data fetches the whole field") {
    CHECK(sent("v <- u[I = int64(abs(w) * 10)];") == rows(world()->size(), kRows));
  }

  TEST_CASE("an element of a distributed field can steer a statement") {
    CHECK(sent("k = int64(abs(u[I = n - 1, J = 0])) % 3; j = int64(abs(w[I = k, J = 1])) % 4;"
               "v @ (I: j .. n - 3) <- u[I + k];"
               "if (v[I = 7, J = 2] > 0) { u <- u + 1; } else { u <- u - v; }",
               {4})
              .messages > 0);
  }

  TEST_CASE("halos wider than a slice, and ranks with no rows") {
    for (const int64_t count : {1, 2, 7, 11}) {
      for (const bool blocks : {false, true}) {
        sent(
            "v @ (I: 0 .. n - 6) <- u[I + 6] + u[I + 1]; u @ (I: 5 .. n) <- v[I - 5] - u[I - 1];"
            "s <- fold(plus, s) { (I: 1 .. n): u[I - 1] * v; (J: 0 .. 2, I: 0 .. 1): w; };",
            {3, count, blocks});
      }
    }
  }

  TEST_CASE("blocks fetch corners only where they are read" *
            doctest::skip(!ranks_form_a_square())) {
    const int64_t side = world()->size() == 4 ? 2 : 3;
    const Setup setup{.blocks = true};
    const Sent star = sent(
        "v @ (I: 1 .. n - 1, J: 1 .. m - 1) <- u[I + 1] + u[I - 1] + u[J + 1] + u[J - 1];", setup);
    CHECK(star == Sent{4 * side * (side - 1), 2 * (side - 1) * (kRows + kColumns - 4)});
    const Sent corner = sent("v @ (I: 0 .. n - 1, J: 0 .. m - 1) <- u[I + 1, J + 1];", setup);
    CHECK(corner.messages == 2 * side * (side - 1) + (side - 1) * (side - 1));
  }

  TEST_CASE("fields that are cut along different axes, and multigrid transfers") {
    compared(
        "fencil f(u: float64[I, J], t: float64[J, I], row: float64[J], k: float64[K]) {"
        "t <- u + row; u <- t * k[K = 1]; row <- u[I = 3]; k <- k + t[I = 0, J = 1]; }",
        {2});
    compared(
        "fencil f(u: float64[I, J], c: float64[I, J]) {"
        "c @ (I: 0 .. hi(u, I) / 2) <- u[I = 2 * index(I)] + u[I = 2 * index(I) + 1];"
        "u <- u + c[I = index(I) / 2]; }",
        {2});
  }

  TEST_CASE("all but the border is computed while the messages travel") {
    const Counters counters =
        compared(
            "fencil f(u: float64[I, J]) { u @ (I: 2 .. hi(u, I) - 1) <- u[I - 2] + u[I + 1]; }", {})
            .counters;
    CHECK(total(counters.overlapped) == (kRows - 3 - 3 * borders()) * kColumns);
  }

  TEST_CASE("statements with no exchange between them still form a wavefront") {
    Setup setup;
    setup.rows = 4 * kRows;
    setup.backend.options.tuning.cache_bytes = 1024;
    const Outcome outcome = compared(
        "fencil f(u: float64[I, J], v: float64[I, J], s: float64) {"
        "v @ (J: 1 .. 9) <- u[J - 1]; u @ (J: 0 .. 8) <- v[J + 1] * u; s <- fold(plus, 0) { u; }; "
        "}",
        setup);
    CHECK(outcome.counters.in_wavefronts == 3);
  }

  TEST_CASE("every fold has the bits of one process") {
    for (const bool blocks : {false, true}) {
      compared(
          "fencil f(u: float64[I, J], x: float32[J, K], n: int64[I], k: float64[K], a: float64, b: "
          "float32,"
          " c: int64, d: float64, e: bool) {"
          "a <- fold(plus, a) { u * exp(20 * u); k; (I: 3 .. 9 step 2): u[J = 0]; };"
          "b <- fold(plus, 1) { x / 3; }; c <- fold(multiplies, 3) { 2 * n + 1; };"
          "d <- fold(maximum, -1) { if u > 12.5 then -nan else u; (I: 0 .. 1, J: 0 .. 1): nan; };"
          "e <- fold(or_, false) { u > 12.5; }; }",
          {2, kRows, blocks});
    }
  }

  TEST_CASE("on a mesh, exactly the neighbors that other ranks own are sent") {
    const std::string text =
        "fencil f(e: float64[Edge, K], c: float64[Cell, K]) { c <- sum(e[C2E]); }";
    const std::shared_ptr<const Mesh> mesh = scramble(*Mesh::open("icosahedral:R2B3"), 1);
    for (const bool colorize : {true, false}) {
      const Outcome outcome =
          compared(text, {.steps = 2, .mesh = mesh, .backend = {.colorize = colorize}});
      const int64_t foreign = foreign_edges(*distributed(mesh, colorize));
      CHECK(sent_by_all(outcome.counters).values == 5 * foreign);
      // BoxPartition in the file's scrambled order would need most edges from elsewhere.
      CHECK(foreign < mesh->count(Location::Edge) / 10);
      CHECK(total(outcome.counters.assigned) == 2 * mesh->count(Location::Cell));
      CHECK((total(outcome.counters.colorized) > mesh->count(Location::Cell)) == colorize);
      CHECK(total(outcome.counters.overlapped) > 0);
    }
  }

  TEST_CASE("long chains of neighbors reach past the elements that were moved") {
    const std::string text =
        "d(p) = sum(p[V2E2V]) / 4 - p;"
        "fencil f(p: float64[Vertex, K]) { p <- d(d(d(d(d(d(d(d(d(d(p)))))))))); }";
    for (const char* mesh : {"icosahedral:R2B4", "torus:80x30"})
      compared(text, {.steps = 2, .mesh = Mesh::open(mesh)});
  }

  TEST_CASE("a field that takes a freed field's address has its own ghosts") {
    const std::shared_ptr<const Topology> topology = distributed(Mesh::open("torus:18x4"));
    const Fencil cells =
        load("fencil f(a: float64[Cell], b: float64[Edge]) { b <- sum(a[E2C]); }", topology);
    const Fencil edges =
        load("fencil f(a: float64[Edge], b: float64[Cell]) { b <- sum(a[C2E]); }", topology);
    for (int round = 0; round < 3; ++round) {
      run(cells, random_arguments(cells, {}, round), {});
      CHECK(sent_by_all(run(edges, random_arguments(edges, {}, round), {}).counters).values ==
            foreign_edges(*topology));
    }
  }

  TEST_CASE("calls that share a field share its ghosts") {
    const Fencil fencil =
        load("fencil f(u: float64[I, J], v: float64[I, J]) { v @ (I: 1 .. hi(u, I)) <- u[I - 1]; }",
             distributed(nullptr));
    const Arrays arrays = random_arguments(fencil, {{"I", kRows}, {"J", kColumns}}, 1);
    const std::vector<Field> fields = make_fields(fencil, arrays, {});
    Executable first(fencil, fields, make_sequential_scheduler());
    Executable second(fencil, fields, make_sequential_scheduler());
    CHECK(total(first.code_origin() == CodeOrigin::Generated ? 1 : 0) == 1);
    first.run();
    second.run();
    CHECK(sent_by_all(second.counters()) == Sent{});
    fields[0].assign(arrays.at("v"));
    second.run();
    CHECK(sent_by_all(second.counters()) == rows(1, 1));
  }

  TEST_CASE("one rank compiles for each kind of CPU") {
    const Fencil fencil =
        load("fencil f(u: int32[I, J]) { u @ (I: 1 .. 9) <- u[I - 1] * 3; }", distributed(nullptr));
    const Arrays arrays = random_arguments(fencil, {{"I", 9}, {"J", 40}}, 1);
    const std::vector<Field> fields = make_fields(fencil, arrays, {});
    CallOptions options;
    options.max_vector_bits = world()->rank() % 2 == 0 ? 512 : 128;
    Executable call(fencil, fields, make_sequential_scheduler(), options);
    CHECK((call.code_origin() == CodeOrigin::Generated) ==
          (world()->rank() < (host_target().features != host_target(128).features ? 2 : 1)));
    call.run();
    CHECK(whole(fencil, fields[0]).data<int32_t>()[359] == 3 * arrays.at("u").data<int32_t>()[319]);
  }

  TEST_CASE("a failure on one rank is an error on all, and the ranks stay usable") {
    const bool odd_one = world()->rank() == 1;
    const auto fails = [&](const std::string& text, const Backend& backend, double n,
                           const char* part) {
      const Fencil fencil = load(text, distributed(nullptr));
      Arrays arrays = random_arguments(fencil, {{"I", kRows}}, 1);
      arrays["n"] = array_of(DType::Int32, {}, {n});
      CHECK_THROWS_WITH_AS(run(fencil, arrays, backend, 2), doctest::Contains(part), RankFailure);
    };
    const std::string head = "fencil f(u: float64[I], n: int32, s: float64) {";
    const std::string shifts = head + "u @ (I: 0 .. 9) <- u[I + n]; }";
    fails(shifts, {}, odd_one ? 2 : 1, "do not have the same values");
    fails(shifts, {}, 1000, "but this needs");
    fails(odd_one ? head + "u <- u; }" : shifts, {}, 1, "do not have the same program");
    Backend checked = interpreter();
    checked.options.check = true;
    fails(head +
              "s <- fold(plus, 0) { if index(I) > 0 then u[I + n] else u; };"
              "u <- u[I = 0]; if (s > 0) { u <- u[I = 143]; } }",
          checked, 1, "[I = 143]");
    CHECK(sent("v <- u[I = 0];") == rows(1, 1));
  }
}

}  // namespace fencil::test
