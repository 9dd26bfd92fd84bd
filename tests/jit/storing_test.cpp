// Which values the planner stores in temporaries, and that storing them changes no result.
#include <doctest/doctest.h>

#include "tests/jit/subject.hpp"
#include "tests/random/settings.hpp"
#include "tests/support/comparison.hpp"

namespace fencil::test {
namespace {

struct StoringCase {
  std::string text;
  std::map<std::string, int64_t> extents;
  std::string mesh;
  int trip_cost = Tuning().trip_cost;
  Contiguous contiguous = Contiguous::Vertical;
  bool colorize = true;

  Fencil fencil() const {
    return load(text, std::make_shared<Topology>(mesh.empty() ? nullptr : Mesh::open(mesh),
                                                 TopologyOptions{colorize}));
  }
};

struct Stored {
  int statements = 0;
  int values = 0;
  std::set<FieldId> fields;
};

/// Runs the program, which must give the interpreter's bits.
Stored stored_by(const StoringCase& given) {
  const Fencil fencil = given.fencil();
  Stored stored;
  Backend backend;
  backend.contiguous = given.contiguous;
  backend.options.strict = true;
  backend.options.tuning.trip_cost = given.trip_cost;
  backend.options.observe = [&](std::string_view pass, const Program& program) {
    for (const Statement& statement : program.body) {
      if (pass != "store-values" || statement.stored.empty()) continue;
      ++stored.statements;
      stored.values += static_cast<int>(statement.stored.size());
      for (const FieldId target : targets_of(statement)) stored.fields.insert(target);
    }
  };
  const Arrays arguments = random_arguments(fencil, given.extents, 1);
  CHECK(first_difference(run(fencil, arguments, interpreter()).arrays,
                         run(fencil, arguments, backend).arrays) == "");
  return stored;
}

std::string repeated(const std::string& text, int times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

std::string on_grid(const std::string& body) {
  return "fencil f(u: float64[I, K], a: float64[I, K], b: float64[I, K], n: int64) {" + body + "}";
}

std::map<std::string, int64_t> grid_extents() { return {{"I", 64}, {"K", 20}}; }

constexpr const char* kCostly = "e = u % 0.3 % 0.2 % 0.15 % 0.1;";

}  // namespace

TEST_SUITE("jit") {
  TEST_CASE("a deep expression on a mesh is cut, and its parts take turns in two fields") {
    const auto applied = [](int times) {
      return stored_by({"fencil f(x: float64[Cell, K], out: float64[Cell, K]) { t = x;" +
                            repeated("t = sum(t[C2E2C]) * 0.25 - t;", times) + "out <- t; }",
                        {{"K", 2}},
                        "icosahedral:R2B0"});
    };
    CHECK(applied(1).statements == 0);
    const Stored deep = applied(7);
    CHECK(deep.statements > 2);
    CHECK(deep.fields.size() == 2);
  }

  TEST_CASE("a chain of offsets that no stage can follow is stored link by link") {
    for (const char* link : {"t = t[I = (3 * index(I) + 1) % 64] + t[I = 63 - index(I)] - t / 3;",
                             "t = u + (if I < 60 then t[I + n] + t[I + 2 * n] - t / 3 else 0);"}) {
      CHECK(stored_by({on_grid("t = u;" + repeated(link, 6) + "a <- t;"), grid_extents()})
                .statements > 0);
    }
  }

  TEST_CASE("a chain of offsets that nothing bounds computes each position once") {
    const auto size = [](int links) {
      const char* link = "t = if I < 60 then t[I + n] + t[I + 2 * n] - t / 3 + u else u;";
      Subject subject(on_grid("t = u;" + repeated(link, links) + "a <- t;"), grid_extents());
      subject.check();
      return subject.plan().size();
    };
    CHECK(size(8) < 10 * size(4));
  }

  TEST_CASE("an index that is computed from other indices is never stored") {
    CHECK(stored_by(
              {on_grid("t = u[K = index(K) / 2] + u[K = (index(K) + 1) / 2];"
                       "a <- t[I = index(I) / 2]; b @ (I: 0 .. 64 step 2) <- t[I = index(I) / 2];"),
               grid_extents(), "", 0})
              .values == 1);
  }

  TEST_CASE("a value that is gathered at a few places is not stored") {
    CHECK(stored_by({fmt::format("fencil f(u: float64[I, K], at: int64[R], a: float64[R, K]) {{ {} "
                                 "a <- e[I = at] + e[I = at + 1]; }}",
                                 kCostly),
                     {{"I", 64}, {"K", 20}, {"R", 3}}})
              .statements == 0);
  }

  TEST_CASE("a neighbor's column is not stored for a read at a level that follows the data") {
    const char* text = R"(fencil f(u: float64[Cell, K], at: int32[Edge, K], o: float64[Edge, K]) {
      left = u[E2C[0]];
      o @ (K: 8 .. 9) <- left[K + at % 2];
    })";
    CHECK(stored_by({.text = text,
                     .extents = {{"K", 12}},
                     .mesh = "icosahedral:R2B1",
                     .contiguous = Contiguous::Horizontal,
                     .colorize = false})
              .values == 0);
  }

  TEST_CASE("statements share a costly value, if they need it at the same points") {
    const auto values = [](const std::string& body) {
      return stored_by({on_grid(kCostly + body), grid_extents()}).values;
    };
    CHECK(values("a <- e + 1; b @ (K: 1 .. 20) <- e * 2;") == 1);
    CHECK(values("{a, b @ (K: 1 .. 20)} <- {e + 1, e * 2};") == 1);
    CHECK(values("a @ (K: 0 .. 1) <- e + 1; b @ (K: 1 .. 20) <- e * 2;") == 0);
    CHECK(values("a <- u * u; b @ (K: 1 .. 20) <- u * u + 1;") == 0);
    // The second statement sees other values of `u`.
    CHECK(values(fmt::format("a <- e; u @ (K: 2 .. 9) <- 1; {} b @ (K: 1 .. 20) <- e;", kCostly)) ==
          0);
  }

  TEST_CASE("a scan that gives a column and a surface value runs once") {
    const Stored stored = stored_by(
        {on_grid(std::string(kCostly) +
                 "s = scan(fn(above, x) -> {x - above[1], above[0] % 3.0 + x % 0.7}, true, "
                 "{0.0, 0.0})(e); {a, b @ (K: 19 .. 20)} <- {s[0], s[1]};"),
         grid_extents()});
    CHECK(stored.statements == 1);
    CHECK(stored.values == 2);
  }

  TEST_CASE("a stored value is missing wherever its fields would have made it missing") {
    for (const char* read : {"c[K + 1]", "c[K + n]", "c[K = int64(u)]", "(c + index(K))[K - 2]"}) {
      const std::string body = fmt::format(
          "c = maximum(int64(u), 5) * 3; a <- float(if u > 0 then {} else c); "
          "b @ (K: 1 .. 20) <- float(c);",
          read);
      CHECK(stored_by({on_grid(body), grid_extents(), "", 0}).statements > 0);
    }
  }

  TEST_CASE("an error in the bounds names the user's field, although the value is stored") {
    const Fencil fencil =
        load(on_grid(std::string(kCostly) + "a <- e; b @ (K: n .. 20) <- e[K + 1];"));
    Backend backend;
    backend.options.tuning.trip_cost = 0;
    CHECK_THROWS_WITH(run(fencil, random_arguments(fencil, grid_extents(), 1), backend),
                      doctest::Contains("`u` has K: 0 .. 20, but this needs K: 2 .. 21"));
  }

  TEST_CASE("nested lists are reduced from the inside") {
    const auto lowered = [](const std::string& value) {
      const Fencil fencil =
          StoringCase{"fencil f(x: float64[Cell], out: float64[Cell]) { out <- " + value + "; }",
                      {},
                      "icosahedral:R2B0"}
              .fencil();
      return run(fencil, random_arguments(fencil, {}, 1), interpreter()).arrays;
    };
    CHECK(first_difference(lowered("sum(sum(sum(x[E2C][V2E][C2V])))"),
                           lowered("sum(sum(sum(x[E2C])[V2E])[C2V])")) == "");
    // The order of a sum and a maximum matters.
    CHECK(first_difference(lowered("max_over(sum(x[E2C][C2E]))"),
                           lowered("sum(max_over(x[E2C])[C2E])")) != "");
  }

  TEST_CASE("a stored order of slots is right at the seams, though it reads no neighbor") {
    for (const TestMesh& mesh : test_meshes()) {
      const Fencil fencil =
          load(R"(fencil f(v: int64[Vertex, K], w: int64[Vertex], x: int64[Vertex]) {
        weighted = fn(a) -> sum(map_list(fn(y, s) -> y * s)(a[E2V], index(E2V)));
        x <- sum(weighted(w)[V2E]) * sum(weighted(v), Edge, K);
      })",
               mesh.topology(true));
      const Arrays arguments = random_arguments(fencil, {{"K", 10}}, 1);
      Backend backend;
      backend.contiguous = Contiguous::Horizontal;
      backend.options.tuning.trip_cost = 0;
      CHECK(first_difference(run(fencil, arguments, interpreter()).arrays,
                             run(fencil, arguments, backend).arrays) == "");
    }
  }
}

}  // namespace fencil::test
