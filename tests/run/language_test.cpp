// What each form of the language computes, on a column of five levels and on three cells.
#include <doctest/doctest.h>

#include <cmath>
#include <numbers>

#include "tests/run/checks.hpp"

namespace fencil::test {
namespace {

constexpr double kInf = std::numeric_limits<double>::infinity();

std::string column_text(const std::string& body, DType dtype = DType::Float64) {
  return fmt::format("fencil f(x: float64[K], n: int32[K], o: {}[K]) {{ {} }}", name_of(dtype),
                     body);
}

Arrays column_arguments(DType dtype = DType::Float64) {
  return {{"x", vector_of({1, 2, 3, 4, 5})},
          {"n", vector_of({-2, -1, 0, 1, 2}, DType::Int32)},
          {"o", vector_of({9, 9, 9, 9, 9}, dtype)}};
}

void column(const std::string& body, const Numbers& wanted, DType dtype = DType::Float64) {
  check_answers(column_text(body, dtype), column_arguments(dtype), {{"o", wanted}});
}

void column_refused(const std::string& body, const std::string& part) {
  for (const Backend& backend : all_backends())
    check_holds(refusal([&] { run(column_text(body), column_arguments(), backend); }), part);
}

void folded(const std::string& fold, double wanted) {
  check_answers("fencil f(x: float64[K], o: float64) { o <- " + fold + "; }",
                {{"x", vector_of({1, 2, 3, 4, 5})}, {"o", array_of(DType::Float64, {}, {9})}},
                {{"o", {wanted}}});
}

/// Cell 0 has two neighbors and then a gap, cell 1 has the gap between its two, and cell 2 has
/// none.
Tables three_cells() { return {{"N", {3, {1, 2, -1, 0, -1, 2, -1, -1, -1}}}}; }

std::string cells_text(const std::string& body, bool sparse = false) {
  return fmt::format(
      "connectivity N: Cell -> Cell;\n"
      "fencil f(x: float64[Cell], w: float64[Cell, N], o: float64[Cell{}]) {{\n{}\n}}",
      sparse ? ", N" : "", body);
}

Arrays cells_arguments(bool sparse = false) {
  return {{"x", vector_of({1, 2, 3})},
          {"w", array_of(DType::Float64, {3, 3}, {1, 2, 3, 4, 5, 6, 7, 8, 9})},
          {"o", sparse ? Array::zeros(DType::Float64, {3, 3}) : vector_of({0, 0, 0})}};
}

void cells(const std::string& body, const Numbers& wanted) {
  const bool sparse = wanted.size() == 9;
  check_answers(cells_text(body, sparse), cells_arguments(sparse), {{"o", wanted}}, three_cells());
}

}  // namespace

TEST_SUITE("run") {
  TEST_CASE("operators bind as the manual says") {
    column("o <- -x % 2 + 2 * x - +1;", {2, 3, 6, 7, 10});
    column("o <- not x > 2 and x > 1 or x == 5;", {0, 1, 0, 0, 1});
    column("o <- 1 + if x > 2 then 10 else 20 + 1;", {22, 22, 11, 11, 11});
    column("o <- let x = x * 2 in let y = x + 1 in x * y;", {6, 20, 42, 72, 110});
    column("o @ (K: 2..5) <- x[K - 3 + 1];", {9, 9, 1, 2, 3});
  }

  TEST_CASE("integers truncate, floor and wrap") {
    column("o <- n / 2;", {-1, 0, 0, 0, 1});
    column("o <- floordiv(n, 2);", {-1, -1, 0, 0, 1});
    column("o <- n % 2;", {0, 1, 0, 1, 0});
    column("o <- -1 % 2;", {1, 1, 1, 1, 1});
    column("o <- fmod(n, 2);", {0, -1, 0, 1, 0});
    column("o <- 6 / n + 7 % n;", {-4, -6, 0, 6, 4});
    column("o <- -2147483648 / n;", {1073741824, -2147483648.0, 0, -2147483648.0, -1073741824});
    column("o <- int8(n) + 127;", {125, 126, 127, -128, -127});
    column("o <- power(n, 3) + power(2, n);", {-8, -1, 1, 3, 12});
    column("o <- and_(n, 3) * 10 + xor_(n + 2, 1);", {21, 30, 3, 12, 25});
  }

  TEST_CASE("casts truncate and saturate") {
    column("o <- int8(n * 100);", {-128, -100, 0, 100, 127}, DType::Int8);
    column("o <- uint8(n * 199.9);", {0, 0, 0, 199, 255}, DType::UInt8);
    column("o <- cast_(1.0 / n, int16);", {0, -1, 32767, 1, 0}, DType::Int16);
    column("o <- int32(0.0 / n + 1);", {1, 1, 0, 1, 1}, DType::Int32);
    column("o <- bool(n);", {1, 1, 0, 1, 1}, DType::Bool);
  }

  TEST_CASE("types promote as in NumPy 2") {
    column("o <- (float32(x) + 1.0e9) - 1.0e9;", {0, 0, 0, 0, 0});
    column("o <- (float32(x) + int32(1000000000)) - 1.0e9;", {1, 2, 3, 4, 5});
    column("o <- (float32(x) + int16(0) + 1.0e9) - 1.0e9;", {0, 0, 0, 0, 0});
    column("o <- n * 0.5;", {-1, -0.5, 0, 0.5, 1});
    column("o <- uint8(200) + int8(n) * 50;", {100, 150, 200, 250, 300});
    column("o <- uint64(x) > n;", {1, 1, 1, 1, 1});
    column("o <- int8(n) < 300;", {1, 1, 1, 1, 1});
    column("o <- (x > 1) + (x > 2);", {0, 1, 1, 1, 1});
    column("o <- if n > 0 then 100 else if n < 0 then -100 else 0;", {-100, -100, 0, 100, 100},
           DType::Int8);
  }

  TEST_CASE("floats follow IEEE 754") {
    column("o <- n / 0.0;", {-kInf, -kInf, kNan, kInf, kInf});
    column("o <- minimum(x, 0.0 / n);", {0, 0, kNan, 0, 0});
    column("o <- maximum(0.0 / n, x);", {1, 2, kNan, 4, 5});
    column("v = n / 0.0; o <- 4 * isnan(v) + 2 * isinf(v) + isfinite(1 / v);", {3, 3, 4, 3, 3});
    column("v = n * 0.75; o <- 100 * floor(v) + 10 * ceil(v) + trunc(v);",
           {-211, -100, 0, 10, 121});
    column("o <- fma(x, x, abs(n));", {3, 5, 9, 17, 27});
    column("o <- select(n == 0, pi, inf);", {kInf, kInf, std::numbers::pi, kInf, kInf});
  }

  TEST_CASE("sign, round and clip are NumPy's") {
    column("o <- sign(n);", {-1, -1, 0, 1, 1}, DType::Int32);
    column("o <- sign(uint8(n + 1));", {0, 0, 1, 1, 1}, DType::UInt8);
    column("o <- sign(n / 0.0);", {-1, -1, kNan, 1, 1});
    column("o <- 1 / sign(n * 0.0);", Numbers(5, kInf));
    column("o <- round(n + 0.5);", {-2, 0, 0, 2, 2});
    column("o <- 1 / round(n * 0.25);", {-kInf, -kInf, kInf, kInf, kInf});
    column("o <- round(n);", {-2, -1, 0, 1, 2}, DType::Int32);
    column("o <- round(x / 8, 2);", {0.12, 0.25, 0.38, 0.5, 0.62});
    column("o <- round(n * 25, -1);", {-50, -20, 0, 20, 50}, DType::Int32);
    column("o <- clip(n, -1, 0.5);", {-1, -1, 0, 0.5, 0.5});
    column("o <- clip(n / 0.0, -1, x);", {-1, -1, kNan, 4, 5});
    column("o <- clip(x, 4, 2) + clip(0, 0.0 / n, 1);", {2, 2, kNan, 2, 2});
    column("o <- clip(int8(n), -1000, 1);", {-2, -1, 0, 1, 1}, DType::Int8);
    column_refused("o <- clip(int8(n), 1000, 2000);", "does not fit int8");
    column_refused("o <- round(x, n);", "must be a constant");
    column("sign = x; clip = 2; o <- clip(sign(n) * sign, -clip, clip);", {-1, -2, 0, 2, 2});
  }

  TEST_CASE("logarithms of whole powers are whole, and small arguments keep their digits") {
    column("o <- log2(float64(power(2, 9 * int(n) + 20)));", {2, 11, 20, 29, 38});
    column("o <- log10(float64(power(10, 3 * int(n) + 9)));", {3, 6, 9, 12, 15});
    column("o <- log1p(x * 1e-30) == x * 1e-30 and expm1(x * 1e-30) == x * 1e-30;", Numbers(5, 1));
    column("z = n * 0.0; o <- 1 / log1p(z) + 1 / expm1(z) + 1 / erf(z);",
           {-kInf, -kInf, kInf, kInf, kInf});
  }

  TEST_CASE("each math function is the one that its name says") {
    const double v = 0.375;
    const std::map<std::string, double> calls = {{"sqrt(v)", std::sqrt(v)},
                                                 {"cbrt(v)", std::cbrt(v)},
                                                 {"exp(v)", std::exp(v)},
                                                 {"log(v)", std::log(v)},
                                                 {"gamma(v)", std::tgamma(v)},
                                                 {"sin(v)", std::sin(v)},
                                                 {"cos(v)", std::cos(v)},
                                                 {"tan(v)", std::tan(v)},
                                                 {"arcsin(v)", std::asin(v)},
                                                 {"arccos(v)", std::acos(v)},
                                                 {"arctan(v)", std::atan(v)},
                                                 {"sinh(v)", std::sinh(v)},
                                                 {"cosh(v)", std::cosh(v)},
                                                 {"tanh(v)", std::tanh(v)},
                                                 {"arcsinh(v)", std::asinh(v)},
                                                 {"arccosh(v + 1)", std::acosh(v + 1)},
                                                 {"arctanh(v)", std::atanh(v)},
                                                 {"arctan2(v, -2)", std::atan2(v, -2)},
                                                 {"power(v, 1.7)", std::pow(v, 1.7)},
                                                 {"hypot(v, 0.5)", 0.625},
                                                 {"log10(v)", std::log10(v)},
                                                 {"log2(v)", std::log2(v)},
                                                 {"log1p(v)", std::log1p(v)},
                                                 {"expm1(v)", std::expm1(v)},
                                                 {"erf(v)", std::erf(v)},
                                                 {"erfc(v)", std::erfc(v)},
                                                 {"fmod(-1, v)", -0.25}};
    std::string segments;
    int level = 0;
    for (const auto& entry : calls) {
      segments += fmt::format("(K: {} .. {}): {};", level, level + 1, entry.first);
      ++level;
    }
    for (const DType dtype : {DType::Float64, DType::Float32}) {
      const std::string text = fmt::format(
          "fencil f(v: {0}[K], o: {0}[K]) {{ o <- with {{ {1} }}; }}", name_of(dtype), segments);
      const Array input = vector_of(Numbers(calls.size(), v), dtype);
      for (const Backend& backend : all_backends()) {
        const Numbers found =
            to_doubles(run(text, {{"v", input}, {"o", input}}, backend).arrays["o"]);
        size_t n = 0;
        for (const auto& entry : calls) {
          INFO(entry.first);
          CHECK(found[n++] ==
                doctest::Approx(entry.second).epsilon(dtype == DType::Float64 ? 1e-15 : 1e-6));
        }
      }
    }
  }

  TEST_CASE("GT4Py's builtins") {
    column("o <- if_(and_(greater(x, 1), not_(eq(x, 4))), minus(x, 1), neg(divides(x, 2)));",
           {-0.5, 1, 2, -2, 4});
    column("o <- or_(less(x, 2), greater_equal(x, 5)) * 10 + xor_(less_equal(x, 2), not_eq(x, 1));",
           {11, 0, 1, 1, 11});
    column("o <- mod(multiplies(plus(n, 2), 2), 5);", {0, 2, 4, 1, 3});
    column("o <- tuple_get(1, make_tuple(x, n));", {-2, -1, 0, 1, 2});
    column("o <- map_tuple(plus)({x, n}, {1, x})[1];", {-1, 1, 3, 5, 7});
    column("o <- tree_map_tuple(neg)({x, {n, x}})[1][0];", {2, 1, 0, -1, -2});
    column("o <- broadcast(2.0, {K}) * get_domain_range(x, K)[1];", {10, 10, 10, 10, 10});
    column(
        "d = cartesian_domain(named_range(K, 0, 3));"
        "o @ d <- as_fieldop(fn(it) -> deref(shift(K, 1)(lift(fn(j) -> deref(shift(K, "
        "1)(j)))(it))), d)(x);",
        {3, 4, 5, 9, 9});
    cells("o <- reduce(plus, 0)(map_list(plus)(make_const_list(1), neighbors(N, x)));", {7, 6, 0});
    cells("o @ unstructured_domain(named_range(Cell, 0, 2)) <- list_get(2, map_(neg)(w));",
          {-3, -6, 0});
  }

  TEST_CASE("a guarded or data-dependent read is missing outside its field") {
    column("o <- if index(K) < 3 then (x + 10)[K + 3] else 0;", {14, 15, kNan, 0, 0});
    column("o <- x[K + n];", {kNan, 1, 3, 5, kNan});
    column("o <- (n + 10)[K = n];", {0, 0, 8, 9, 10});
    column("o <- if can_deref(shift(K, 1)(x)) then x[K + 1] else -1;", {2, 3, 4, 5, -1});
    column("o <- let_here(x, fn(here) -> (x * here)[K = 4]);", {5, 10, 15, 20, 25});
    column("o <- x[K = hi(x, K) - 1 - index(K)];", {5, 4, 3, 2, 1});
  }

  TEST_CASE("shifts that cancel leave a value as missing as no shift does") {
    for (const std::string read : {"n", "n[K + 0]", "n[K + 1][K - 1]", "(n[K + 1] * 1)[K - 1]",
                                   "(fn(a) -> a[K - 2])(n[K + 2])"}) {
      column("o <- (n[K + 2] + 10 + " + read + ")[K = n];", {0, 0, 8, 10, 12});
      column("o <- if x > 0 then (n[K + 2] + 10 + " + read + ")[K - 2] else 7;", {0, 0, 8, 10, 12});
    }
    column("o <- (n[K + 2] + 10 + n[K + 1])[K = n];", {8, 7, 9, 11, 13});
  }

  TEST_CASE("can_deref sees every shift that a value is read through") {
    const auto safely = [](const std::string& name, const Numbers& wanted) {
      column("j = " + name + "; o <- if can_deref(j) then j else -1;", wanted);
    };
    safely("lift(fn(a) -> 2 * a)(shift(K, 1)(x))", {4, 6, 8, 10, -1});
    safely("(x[K + 1] - x[K - 1])[K + 1]", {2, 2, 2, -1, -1});
    safely("(if n[K = 0] > 0 then x else 2 * x)[K + 1]", {4, 6, 8, 10, -1});
    safely("(if n < 1 then x[K + 3] else 7)[K + 1]", {5, -1, 7, 7, -1});
    safely("concat_where(K < 2, x[K - 1], x[K + 1])", {-1, 1, 4, 5, -1});
    safely("(2 * x[K + n])[K + 1]", {2, 6, 10, -1, -1});
    safely("lift(fn(a) -> shift(K, 1)(a))(shift(K, minimum(n * n, 0))(x))", {2, 3, 4, 5, -1});
    safely("let_here(x, fn(v) -> v + x[K + 1]) + 1", {4, 6, 8, 10, -1});
    safely("x[K + minimum(abs(n[K + 1]), 0)]", {1, 2, 3, 4, -1});
    Arrays shorter = column_arguments();
    shorter["x"] = vector_of({1, 2, 3});
    for (const std::string read : {"x[K + 0]", "shift(K, 1, K, -1)(x)", "{x, x}[K + 0][1]",
                                   "float32(x[K + 0]) + 1", "moved(x, 0)", "moved(x[K + 1], -1)"}) {
      check_answers("moved(a, k) = 2 * a[K + k];" +
                        column_text("o <- if can_deref(" + read + ") then x else -1;"),
                    shorter, {{"o", {1, 2, 3, -1, -1}}});
    }
    check_answers(column_text("g = fn(a) -> int(can_deref(a)); o <- 10 * g(x) + g(x[K + 0]);"),
                  shorter, {{"o", {11, 11, 11, 10, 10}}});
  }

  TEST_CASE("a shift of a lifted stencil goes on from where its arguments stand") {
    column("j = lift(fn(a) -> 2 * a)(shift(K, -n)(x)); o <- shift(K, 1)(j);", {8, 8, 8, 8, 8});
    cells("j = lift(fn(a) -> a + 10)(shift(N, 0)(int32(x))); o <- shift(N, 1)(j);", {0, 13, 0});
    check_answers(
        "connectivity N: Cell -> Cell; fencil f(x: int32[Cell, K], o: int64[Cell, K]) {"
        "j = lift(fn(a) -> a + 100 * index(K))(shift(N, 0)(x));"
        "o @ (K: 0 .. 2) <- shift(K, 1)(j) + 1000 * shift(K, 1, N, 0)(j); }",
        {{"x", array_of(DType::Int32, {1, 3}, {1, 2, 3})},
         {"o", Array::zeros(DType::Int64, {1, 3})}},
        {{"o", {102102, 203203, 0}}}, {{"N", {1, {0}}}});
  }

  TEST_CASE("the start of a reduce has the type of its state") {
    cells("o <- reduce(fn(s, a) -> s / 2 + a, 1)(x[N]);", {4.25, 3.75, 1});
    cells("o <- reduce(fn(s, a) -> {s[1] / 2, s[1] + a}, {0, 1})(x[N])[0];", {1.5, 1, 0});
  }

  TEST_CASE("a choice between literals has to fit like a literal") {
    for (const std::string choice :
         {"concat_where(K < 1, 300, 0)", "select(x > 1, 0, 300)", "(if x > 1 then 30 else 0) * 10",
          "(if x > 1 then 600 else 2) / 2", "abs(if x > 1 then -300 else 1)",
          "(if x > 1 then (if x > 2 then 300 else 1) else (if x > 0 then 2 else 3))[K + n]"}) {
      column_refused("o <- int8(n) + " + choice + ";", "300 does not fit int8");
      column_refused("temporary t: uint8; t <- " + choice + ";", "cannot hold 300");
    }
    std::string many = "t = 0;";
    for (int n = 1; n < 100; ++n) many += fmt::format("t = if x == {0} then {0} else t;", n);
    column(many + "o <- int8(n) + t / 2;", {-2, 0, 1, 3, 4});
    column_refused(many + "o <- int8(n) + t * 2;", "198 does not fit int8");
    column_refused("o <- uint32(n) * concat_where(K < 1, -1, 1);", "-1 does not fit uint32");
    column("o <- uint8(n * 255) == concat_where(K < 3, -1, 300);", {0, 0, 0, 0, 0});
    column("o <- uint8(255) < (if n < 0 then 100 else 200) * 2;", {0, 0, 1, 1, 1});
    column("o <- scan(fn(s, a) -> if a > 1 then s + 100 else s, true, 0)(x);",
           {0, 100, -56, 44, -112}, DType::Int8);
    column("o <- 18446744073709551615 - uint64(x) == 18446744073709551615 - 2;", {0, 1, 0, 0, 0});
  }

  TEST_CASE("a branch of concat_where is needed on its own side") {
    column("o <- concat_where((K: 0 .. 5 step n[K = 2]), 1, 0);", {0, 0, 0, 0, 0});
    column("o <- concat_where(K < 1, x[K + 4], x[K - 1]);", {5, 1, 2, 3, 4});
    column("o <- concat_where(K == 0 or K == 4, 0, x[K - 1] + x[K + 1]);", {0, 4, 6, 8, 0});
    column("o <- concat_where((K: 1 .. 5 step 2), {x[K - 1], 1}, {0, 2})[0];", {0, 1, 0, 3, 0});
    column_refused("o <- concat_where(K < 2, x[K - 1], 0);",
                   "`x` has K: 0 .. 5, but this needs K: -1 .. 1");
  }

  TEST_CASE("index sets") {
    column("o @ (K: 0 .. 5 step 3 width 2) <- x;", {1, 2, 9, 4, 5});
    column("o @ (K: n[K = 3] .. hi(x, K) step n[K = 4]) <- x;", {9, 2, 9, 4, 9});
    column("o @ (K: 0 .. 6 step 2) <- x;", {1, 9, 3, 9, 5});
    column("o @ (K: 0 .. 5 step 2 width 0) <- x[K + 9];", {9, 9, 9, 9, 9});
    column("o <- with { (K: 0 .. 1): x; (K: 3 .. 5): -x; };", {1, 9, 9, -4, -5});
    column("o <- with { default: x[K - 1]; (K: 0 .. 5 step 4): 0; };", {0, 1, 2, 3, 0});
    column_refused("o <- with { (K: 0 .. 3): 1; (K: 2 .. 4): 2; };", "overlap at [K = 2]");
    column_refused("o @ (K: 0 .. 5 step n[K = 2]) <- 1;", "a step must be at least 1");
    column_refused("o @ (K: -1 .. 3) <- 1;", "the index set needs K: -1 .. 3");
  }

  TEST_CASE("a name keeps the values of its line") {
    column("a = x; x <- x * 2; b = x; x <- x + 1; o <- a * 100 + b * 10 + x;",
           {123, 245, 367, 489, 611});
    column("g = fn(y) -> x + y; x <- x * 2; o <- g(x);", {3, 6, 9, 12, 15});
    column("a = x; if (n[K = 0] < 0) { x <- -x; } o <- a * 10 + x;", {9, 18, 27, 36, 45});
    column("{x, o} <- {o, x}; o <- o * 10 + x;", {19, 29, 39, 49, 59});
  }

  TEST_CASE("an if statement needs only the branch that it takes") {
    column(
        "if (n[K = 0] > 0) { o <- x[K + 9]; } else if (x[K = 1] == 2) { o <- x; } else { o <- 0; }",
        {1, 2, 3, 4, 5});
  }

  TEST_CASE("scans") {
    column("o <- scan(plus, false, 0)(x);", {15, 14, 12, 9, 5});
    column("o @ (K: 3 .. 5) <- scan(plus, true, 0)(x);", {9, 9, 9, 10, 15});
    column("o @ (K: 1 .. 5) <- scan(fn(s, a) -> s + a[K - 1], true, 0)(x);", {9, 1, 3, 6, 10});
    column("o @ (K: 1 .. 3) <- scan(plus, true, 0, (K: 1 .. 3))(x);", {9, 2, 5, 9, 9});
    column("o @ (K: 2 .. 5) <- as_fieldop(scan(plus, true, 0.0), (K: 2 .. 5))(x);",
           {9, 9, 3, 7, 12});
    column("o <- scan(fn(s, a) -> s * 0.5 + a, true, 0)(n);", {-2, -2, -1, 0.5, 2.25});
    column("o <- scan(fn(s, a) -> {s[1], s[0] + a}, true, {0, x[K = 4]})(x)[0];", {5, 1, 7, 4, 11});
    column_refused("o <- scan(fn(s, a) -> s + a[K - 1], true, 0)(x);", "this scan has K: 1 .. 5");
    check_answers(
        "vertical Level; half = 0.5;"
        "fencil f(x: float64[Level, I]) { x <- scan(fn(s, a) -> s + half * a, true, 0)(x); }",
        {{"x", array_of(DType::Float64, {2, 2}, {2, 4, 6, 8})}}, {{"x", {1, 2, 4, 6}}});
  }

  TEST_CASE("folds") {
    folded("fold(plus, 100) { x; }", 115);
    folded("fold(multiplies, 2) { (K: 0 .. 3): x; (K: 1 .. 4): x; }", 288);
    folded("fold(plus, o) { x[K + 1] - x; }", 13);
    folded("fold(plus, 0) { x[K + 1]; }", 14);
    check_holds(refusal([] { load("fencil f(o: int64) { o <- fold(plus, 0) { 1; }; }"); }),
                "no positions to run over");
    folded("fold(minimum, inf) { (K: 1 .. 5 step 2): -x; }", -4);
    folded("fold(maximum, 7) { (K: 3 .. 1): x[K + 9]; }", 7);
    folded("fold(plus, 0) { (I: 0 .. 4): index(I); }", 6);
    folded("fold(minimum, 0) { if x == 2 then nan else x; }", kNan);
    folded("fold(maximum, 0) { if x == 2 then -(0 * x / 0) else x; }", kNan);
    folded("fold(minimum, 1) { (3 - x) * 0; }; o <- 1 / o",
           -std::numeric_limits<double>::infinity());
    folded("fold(maximum, -1) { (3 - x) * 0; }; o <- 1 / o",
           std::numeric_limits<double>::infinity());
    folded("fold(plus, 0) { if x == 1 then 1e300 else if x == 5 then -1e300 else x; }", 9);
    check_answers(
        "fencil f(x: int8[K], all: bool, any: bool) {"
        "all <- fold(and_, true) { x > 1; }; any <- fold(or_, false) { x > 1; }; }",
        {{"x", vector_of({1, 2}, DType::Int8)},
         {"all", array_of(DType::Bool, {}, {1})},
         {"any", array_of(DType::Bool, {}, {0})}},
        {{"all", {0}}, {"any", {1}}});
  }

  TEST_CASE("tuples as parameters and targets") {
    check_answers(
        "fencil f(p: {float64, int32}[I], q: {float64[I], {float64[I], int32}}) {"
        "q <- {p[0] * 2, {p[1], 7}}; {p[0] @ (I: 0 .. 1), p[1] @ (I: 1 .. 2)} <- {-1, q[1][1]}; }",
        {{"p[0]", vector_of({1, 2})},
         {"p[1]", vector_of({3, 4}, DType::Int32)},
         {"q[0]", vector_of({0, 0})},
         {"q[1][0]", vector_of({0, 0})},
         {"q[1][1]", array_of(DType::Int32, {}, {0})}},
        {{"p[0]", {-1, 2}},
         {"p[1]", {3, 7}},
         {"q[0]", {2, 4}},
         {"q[1][0]", {3, 4}},
         {"q[1][1]", {7}}});
  }

  TEST_CASE("a reduction leaves out missing neighbors") {
    cells("o <- sum(x[N] * w);", {8, 22, 0});
    cells("o <- sum(w);", {3, 10, 0});
    cells("o <- max_over(-x[N]);", {-2, -1, -kInf});
    cells("o <- min_over(int8(w));", {1, 4, 127});
    cells("o <- sum(x[N] > 1);", {2, 1, 0});
    cells("o <- reduce(fn(s, a, b) -> s * 100 + a * b, 1)(x[N], w);", {10206, 10418, 1});
    cells("o <- sum(index(N) * 10 + index(Cell)[N]);", {13, 22, 0});
    cells("o <- reduce_slots(plus, N, fn(s) -> s != 1, fn(s) -> w[s]);", {4, 10, 16});
  }

  TEST_CASE("an explicit slot makes the whole value missing") {
    cells("o <- (x + 10)[N[1]];", {13, kNan, kNan});
    cells("o <- (int32(x) + 10)[N[1]];", {13, 0, 0});
    cells("o <- deref(shift(N, 0, N, 1)(x));", {kNan, 3, kNan});
    cells("o <- x[N[2 * index(Cell)]];", {2, 3, kNan});
    cells("o <- w[2];", {3, 6, 9});
  }

  TEST_CASE("can_deref through connectivities") {
    cells("o <- can_deref(shift(N, 2)(x));", {0, 1, 0});
    cells("o <- can_deref(shift(N, 0, N, 1)(int32(x)));", {0, 1, 0});
    cells("o <- if can_deref(x[N[1]]) then x[N[1]] else -x;", {3, -2, -3});
    cells("o <- can_deref(shift(N, 1)(w));", {1, 0, 0});
    cells("o <- can_deref(w[index(Cell) + 1]);", {1, 1, 0});
    cells("o <- can_deref(x[Cell + 1]);", {1, 1, 0});
    cells("o <- sum(can_deref(x[N[0]][N]));", {1, 1, 0});
    cells("o <- can_deref(shift(N, 0, N, index(Cell))(x));", {1, 1, 0});
    cells("o <- can_deref(shift(N, 0)(lift(fn(it) -> deref(it) * 2)(x)));", {1, 1, 0});
  }

  TEST_CASE("lists of lists and sparse targets") {
    cells("o <- sum(sum(x[N][N]));", {4, 5, 0});
    cells("o <- sum(map_list(max_over)(x[N][N]));", {-kInf, -kInf, 0});
    cells("o <- x[N][N][0][2];", {3, kNan, kNan});
    cells("o <- sum(w[N[0]]);", {10, 3, 0});
    cells("o <- x[N] + w;", {3, 5, kNan, 5, kNan, 9, kNan, kNan, kNan});
    cells("o <- w * x;", {1, 2, 3, 8, 10, 12, 21, 24, 27});
    cells("o @ (N: 1 .. 2) <- x;", {0, 1, 0, 0, 2, 0, 0, 3, 0});
  }

  TEST_CASE("checked mode reports the first missing value that reaches an output") {
    Backend checked = interpreter();
    checked.options.check = true;
    const auto report = [&](const std::string& body) {
      return refusal(
          [&] { run(cells_text(body), cells_arguments(), checked, nullptr, three_cells()); });
    };
    check_holds(report("o <- int32(x)[N[1]] + 1;"),
                "test.fen:3:15: error: a missing neighbor reaches `o` at [Cell = 1]");
    CHECK(report("o <- sum(x[N]);") == "no error");
    CHECK(report("o <- if can_deref(x[N[1]]) then x[N[1]] else 0;") == "no error");
    check_holds(
        refusal([&] { run(column_text("o <- x[K + n + 2];"), column_arguments(), checked); }),
        "a read outside its field reaches `o` at [K = 3]");
  }
}

}  // namespace fencil::test
