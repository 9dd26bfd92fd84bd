// What the language has for the sake of GT4Py's programs.
#include <doctest/doctest.h>

#include "frontend/print/printer.hpp"
#include "tests/run/checks.hpp"

namespace fencil::test {
namespace {

std::string text_of(const std::string& body) {
  return "down(x) = scan(fn(total, x) -> total + x, true, 0.0, inferred)(x);\n"
         "up(x) = scan(fn(total, x) -> total + x, false, 0.0, inferred)(x);\n"
         "fencil f(x: float64[K], two: int32, o: float64[K], p: float64[K]) {\n" +
         body + "\n}";
}

Arrays arguments() {
  return {{"x", vector_of({1, 2, 4, 8, 16})},
          {"two", array_of(DType::Int32, {}, {2})},
          {"o", vector_of({9, 9, 9, 9, 9})},
          {"p", vector_of({9, 9, 9, 9, 9, 9})}};
}

void gives(const std::string& body, const Numbers& o, const Numbers& p = {9, 9, 9, 9, 9, 9}) {
  check_answers(text_of(body), arguments(), {{"o", o}, {"p", p}});
}

void refused(const std::string& body, const std::string& part) {
  for (const Backend& backend : all_backends())
    check_holds(refusal([&] { run(text_of(body), arguments(), backend); }), part);
}

}  // namespace

TEST_SUITE("run") {
  TEST_CASE("an inferred scan covers the levels at which it is read") {
    gives("o <- down(x);", {1, 3, 7, 15, 31});
    gives("o @ (K: two .. 4) <- down(x);", {9, 9, 4, 12, 9});
    gives("o @ (K: 1 .. two + 1) <- up(x);", {9, 6, 4, 9, 9});
    gives("o @ (K: 2 .. 4) <- down(x)[K - 1];", {9, 9, 2, 6, 9});
    gives("s = down(x); o @ (K: 2 .. 4) <- s[K - 1] + s[K + 1];", {9, 9, 16, 36, 9});
    gives("o <- down(x)[K = two];", {4, 4, 4, 4, 4});
    gives("o @ (K: 2 .. 4) <- up(down(x)[K - 1]);", {9, 9, 8, 6, 9});
    gives("o @ (K: 1 .. 4) <- down(1.0);", {9, 1, 2, 3, 9});
    gives("o @ (K: 4 .. two) <- down(x[K + 100]);", {9, 9, 9, 9, 9});
  }

  TEST_CASE("a branch of concat_where gives a scan only its own side") {
    gives("o <- concat_where(K >= two, down(x), 0.0);", {0, 0, 4, 12, 28});
    gives("o <- concat_where(K < two, 0.0, down(x[K - 2]));", {0, 0, 1, 3, 7});
    gives("o <- concat_where(K == two, 0.0, down(x));", {1, 3, 0, 15, 31});
    // The empty side adds nothing to the union.
    gives("s = down(x); o @ (K: 3 .. 5) <- concat_where(K < two, s[K - 1], s);", {9, 9, 9, 8, 24});
    gives("s = down(x); o @ (K: 2 .. 4) <- if two == 2 then s else s[K - 2];", {9, 9, 7, 15, 9});
    gives("s = down(x); o @ (K: 2 .. 4) <- if 2 == 2 then s else s[K - 2];", {9, 9, 4, 12, 9});
  }

  TEST_CASE("each application of an inferred scan has a range of its own") {
    gives("o <- concat_where(K < two, down(x), down(x));", {1, 3, 4, 12, 28});
    gives("s = down(x); o <- concat_where(K < two, s, s);", {1, 3, 7, 15, 31});
    gives("s = down(x); {o @ (K: 1 .. 2), p @ (K: 3 .. 4)} <- {s, s};", {9, 2, 9, 9, 9},
          {9, 9, 9, 14, 9, 9});
    gives("s = down(x); o @ (K: 1 .. 2) <- s; p @ (K: 3 .. 4) <- s;", {9, 2, 9, 9, 9},
          {9, 9, 9, 8, 9, 9});
  }

  TEST_CASE("an inferred scan that is read at a level from data covers its fields") {
    gives("o @ (K: 3 .. 5) <- down(x)[K = int64(x) / 8];", {9, 9, 9, 3, 7});
    refused("o <- down(1.0)[K = int64(x)];", "reads no field that has levels");
    refused("p <- down(x);", "`x` has K: 0 .. 5, but this needs K: 0 .. 6");
    refused("o <- inferred();", "`inferred` can only be the range of a scan");
  }

  TEST_CASE("a temporary is assigned in parts and in branches") {
    gives("temporary t: float64; t @ (K: 1 .. 3) <- x; o <- t;", {kNan, 2, 4, kNan, kNan});
    gives("temporary t: float64; t <- x; t @ (K: 1 .. 5) <- t[K - 1]; o <- t;", {1, 1, 2, 4, 8});
    gives("temporary t: float64; t <- o; o <- x; o <- o + t;", {10, 11, 13, 17, 25});
    gives("temporary t: float64; t @ (K: 2 .. 5) <- down(x); o @ (K: 4 .. 5) <- t;",
          {9, 9, 9, 9, 28});
    gives("temporary t: {float64, int8}; {t[1], o} <- {3, x}; t[0] <- o; o <- t[0] * t[1];",
          {3, 6, 12, 24, 48});
    for (const auto& [test, first] : {std::pair("==", 2.0), std::pair("!=", -9.0)}) {
      const std::string text =
          text_of(fmt::format("temporary t: float64; t <- -o; if (two {} 2) {{ o <- x + 1; t <- o; "
                              "o <- 0; }} o <- t[K = 0];",
                              test));
      for (const std::string& form : {text, print(load(text).program())}) {
        for (const Backend& backend : all_backends())
          CHECK(to_doubles(run(form, arguments(), backend).arrays.at("o")) == Numbers(5, first));
      }
    }
    refused("temporary t: float32; t <- x;", "the temporary is float32, which cannot hold");
    refused("temporary t: float64; t = x;", "`t` is a temporary already");
    refused("temporary t: float64; t <- with { default: x; };", "cannot assign a temporary");
    refused("if (two == 2) { temporary t: float64; } o <- t;", "`t` is not defined");
  }

  TEST_CASE("targets with different bounds share a set, and each is checked") {
    gives("{o, p} @ (K: 1 .. 5) <- {x, p[K + 1] + x};", {9, 2, 4, 8, 16}, {9, 11, 13, 17, 25, 9});
    refused("{p, o} @ (K: 0 .. 6) <- {1, 2};",
            "`o` has K: 0 .. 5, but the index set needs K: 0 .. 6");
    gives("{o, p} <- {if true then o else x, if false then p else 1.0};", {9, 9, 9, 9, 9},
          Numbers(6, 1));
  }

  TEST_CASE("wrapping_cast keeps the low bits") {
    const auto wraps = [](const std::string& value, const std::string& type, double wanted) {
      // As a constant, and as data.
      for (const char* zero : {"0", "two - 2"}) {
        gives(fmt::format("v = {}; o <- float64(wrapping_cast(v + cast_({}, v), {}));", value, zero,
                          type),
              Numbers(5, wanted));
      }
    };
    wraps("int64(2147483648)", "int32", -2147483648.0);
    wraps("int32(-1)", "uint8", 255);
    wraps("int32(-129)", "int8", 127);
    wraps("uint16(40000)", "int16", -25536);
    wraps("uint64(18446744073709551615)", "int64", -1);
    wraps("uint64(18446744073709551615)", "uint32", 4294967295.0);
    wraps("int8(-1)", "uint64", 18446744073709551615.0);
    wraps("float64(300.5)", "uint8", 255);
  }
}

}  // namespace fencil::test
