// The text of the IR after each pass. check_answers() also runs every printed program of the suite
// "run".
#include "frontend/print/printer.hpp"

#include <doctest/doctest.h>

#include "frontend/color/lower.hpp"
#include "frontend/text/parser.hpp"
#include "runtime/engines/compiled/compiler.hpp"
#include "tests/run/checks.hpp"
#include "tests/support/files.hpp"
#include "tests/support/scramble.hpp"

namespace fencil::test {
namespace {

using TopologyPtr = std::shared_ptr<const Topology>;

TopologyPtr triangles() { return std::make_shared<Topology>(Mesh::open("torus:8x8")); }

std::map<std::string, std::string> text_by_pass(const std::string& text,
                                                const TopologyPtr& topology) {
  const Fencil fencil = load(text, topology);
  std::vector<Field> fields;
  for (FieldId id = 0; id < fencil.arguments(); ++id) {
    std::vector<int64_t> counts;
    for (const AxisId axis : fencil.module().fields[id].axes)
      counts.push_back(fencil.fixed_extent(axis).value_or(8));
    fields.push_back(fencil.allocate(id, counts));
  }
  const Program core = fencil.elaborated(true, {});
  Environment environment(*core.module, *topology, fields, check_arguments(fencil, fields));
  std::map<std::string, std::string> texts;
  const Compilation compilation(core, environment,
                                {.observe = [&](std::string_view pass, const Program& program) {
                                  texts[std::string(pass)] = print(program);
                                }});
  return texts;
}

void check_passes(const std::string& text) {
  const TopologyPtr regular = triangles();
  const auto scrambled = std::make_shared<Topology>(scramble(*Mesh::open("icosahedral:R2B1"), 1));
  const std::string printed = print(load(text, regular).program());
  CHECK(print(load(printed, regular).program()) == printed);

  for (const TopologyPtr& topology : {regular, TopologyPtr(scrambled)}) {
    const auto texts = text_by_pass(text, topology);
    CHECK(texts.size() == pass_names().size());
    for (const auto& entry : texts) {
      INFO(entry.first);
      INFO(entry.second);
      const auto read = [&] { parse(std::make_shared<Source>(Source{"pass.fen", entry.second})); };
      CHECK(refusal(read) == "no error");
    }
    // It is Cartesian by then, so it needs no mesh.
    if (topology == regular) CHECK(refusal([&] { load(texts.at("colorize")); }) == "no error");
  }
}

}  // namespace

TEST_SUITE("frontend") {
  TEST_CASE("the printer keeps the types of literals and the grouping of operators") {
    const std::string printed =
        print(load("fencil f(a: float32[I], b: int8[I]) { a <- a - (a - 0.1) * -(a / 3); b <- 5; }")
                  .program());
    check_holds(printed, "a <- a - (a - 0.1) * -(a / 3.0);");
    check_holds(printed, "b <- int8(5);");
  }

  TEST_CASE("a shared expression is printed once") {
    std::string text = "fencil f(x: float64[I]) { t = x;";
    for (int n = 0; n < 100; ++n) text += "t = t * t;";
    const std::string printed = print(load(text + "x <- t; }").program());
    CHECK(std::ranges::count(printed, '*') == 100);
  }

  TEST_CASE("colorization makes a function for each color, with a parameter for each color") {
    const std::string text = text_by_pass(R"(
        foo(a, b) = deref(shift(C2E, 1)(a)) * deref(b);
        bar(f, c) = deref(shift(E2C, 0)(f)) + deref(c);
        fencil f(x: float64[Edge], y: float64[Cell], z: float64[Edge], o: float64[Edge]) {
          o <- bar(lift(foo)(x, y), z);
        })",
                                          triangles())
                                 .at("colorize");
    check_holds(text, "foo_0(a_0, a_1, a_2, b_0, b_1) = a_2[J + 1] * b_0;");
    check_holds(text, "foo_1(a_0, a_1, a_2, b_0, b_1) = a_0[I + 1] * b_1;");
    for (const char color : {'0', '1', '2'}) {
      check_holds(text, fmt::format("bar_{}(f_0, f_1, c_0, c_1, c_2) =", color));
      check_holds(text, fmt::format("bar_{}(t, t2, z_0, z_1, z_2)", color));
    }
    check_holds(text, "t = foo_0(x_0, x_1, x_2, y_0, y_1);");
    check_holds(text, "t2 = foo_1(x_0, x_1, x_2, y_0, y_1);");
    for (const char* word : {"C2E", "E2C", "Edge", "Cell"})
      CHECK(text.find(word) == std::string::npos);
  }

  TEST_CASE("the colors of a function that is used on two locations share a name") {
    const std::string text = text_by_pass(R"(
        total(xs) = sum(xs);
        fencil f(x: float64[Edge], c: float64[Cell], v: float64[Vertex]) {
          v <- total(x[V2E]);
          c <- total(x[C2E]);
        })",
                                          triangles())
                                 .at("colorize");
    for (const char* name : {"total_0(", "total_v2_0(", "total_v2_1("}) check_holds(text, name);
  }

  TEST_CASE("reductions are expanded before shifts are split") {
    const auto texts =
        text_by_pass("fencil f(x: int32[Edge], o: int32[Cell]) { o <- sum(x[C2E]); }", triangles());
    check_holds(texts.at("core"), "o <- sum(x[C2E]);");
    check_holds(texts.at("expand-reductions"), "x[C2E[0]] + x[C2E[1]] + x[C2E[2]]");
  }

  TEST_CASE("an axis that only an unused temporary has is still declared") {
    const std::string text = print(load(R"(fencil f(o: int64[I]) {
      temporary t: float64[Band] @ (Band: 0 .. 4);
      o <- (index(Band) * index(I))[Band = 2];
    })")
                                       .program());
    CHECK(print(load(text).program()) == text);
  }

  TEST_CASE("the text after each pass parses") {
    check_passes(kNabla2);
    check_passes(read_text(FENCIL_SOURCE_DIR "/examples/nabla2.fen"));
  }

  TEST_CASE("the shared cases print and parse" * doctest::skip(!have_shared())) {
    REQUIRE_FALSE(std::filesystem::is_empty(shared_path("cases")));
    for (const auto& file : std::filesystem::directory_iterator(shared_path("cases"))) {
      INFO(file.path().string());
      check_passes(read_text(file.path()));
    }
  }
}

}  // namespace fencil::test
