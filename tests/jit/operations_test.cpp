// Every operation on every type, on the values where implementations part ways.
#include <doctest/doctest.h>

#include <cmath>
#include <limits>

#include <random>

#include "jit/code/host_target.hpp"
#include "tests/support/comparison.hpp"

namespace fencil::test {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr auto kEdges = std::to_array<double>({0.0,
                                               -0.0,
                                               1,
                                               -1,
                                               2,
                                               -2,
                                               3,
                                               7,
                                               -7,
                                               0.1,
                                               0.5,
                                               -2.5,
                                               89.25,
                                               -89.25,
                                               710.25,
                                               -710.25,
                                               127,
                                               128,
                                               -129,
                                               255,
                                               65536,
                                               2147483647,
                                               -2147483648.0,
                                               4294967296,
                                               9.3e18,
                                               -9.3e18,
                                               1e300,
                                               1.7e308,
                                               3.3e38,
                                               1e-200,
                                               26.5,
                                               9.125,
                                               88.5,
                                               709.5,
                                               5e-324,
                                               kInfinity,
                                               -kInfinity,
                                               std::numeric_limits<double>::quiet_NaN()});

std::vector<DType> all_types() {
  std::vector<DType> types;
  for (int n = 0; n <= static_cast<int>(DType::Float64); ++n)
    types.push_back(static_cast<DType>(n));
  return types;
}

/// A fencil with an output for each expression of `a` and `b`, and every pair of edge values for
/// those.
struct Trial {
  std::string text;
  Arrays arguments;

  Trial(DType dtype, const std::vector<std::pair<DType, std::string>>& outputs) {
    constexpr auto count = static_cast<int64_t>(kEdges.size());
    std::string body;
    text = fmt::format("fencil all(a: {0}[I], b: {0}[I]", name_of(dtype));
    for (const auto& [type, value] : outputs) {
      const std::string name =
          fmt::format("out{}_{}", arguments.size(), value.substr(0, value.find('(')));
      text += fmt::format(", {}: {}[I]", name, name_of(type));
      body += fmt::format("{} <- {};\n", name, value);
      arguments[name] = Array::zeros(type, {count * count});
    }
    text += ") {\n" + body + "}";
    arguments["a"] = arguments["b"] = Array::zeros(dtype, {count * count});
    for (int64_t n = 0; n < count * count; ++n) {
      cast(Scalar::of(DType::Float64, kEdges[n / count]), dtype)
          .store(&arguments["a"].bytes[n * size_of(dtype)]);
      cast(Scalar::of(DType::Float64, kEdges[n % count]), dtype)
          .store(&arguments["b"].bytes[n * size_of(dtype)]);
    }
  }

  Arrays compiled(int vector_bits) const {
    Backend backend;
    backend.options.max_vector_bits = vector_bits;
    return run(text, arguments, backend).arrays;
  }
};

std::string call_of(const OpInfo& info) {
  return fmt::format("{}({})", info.name, info.arity == 1 ? "a" : "a, b");
}

bool applies(const OpInfo& info, DType dtype) {
  if (info.kind == OpKind::Logical)
    return dtype == DType::Bool || (is_integer(dtype) && info.op != Op::Not);
  if (info.kind == OpKind::Comparison) return true;
  return info.kind == OpKind::Arithmetic ? dtype != DType::Bool : is_float(dtype);
}

constexpr std::array kConstantExponents = {0.0,  0.5,  1.0,  2.0,  3.0,  4.0, 5.0,
                                           -1.0, -2.0, -3.0, 0.65, -0.5, 8.5};

/// In units of the last place. A NaN counts as infinitely far.
double units_between(double found, long double exact) {
  const double size = std::abs(static_cast<double>(exact));
  const long double units = std::abs(found - exact) / (std::nextafter(size, kInfinity) - size);
  return std::isnan(units) ? kInfinity : static_cast<double>(units);
}

}  // namespace

TEST_SUITE("jit") {
  TEST_CASE("exact operations and casts have the interpreter's bits") {
    for (const DType dtype : all_types()) {
      std::vector<std::pair<DType, std::string>> outputs;
      for (const OpInfo& info : builtin_ops()) {
        if (!applies(info, dtype) || (is_float(dtype) && is_transcendental(info.op))) continue;
        const bool tests = info.kind == OpKind::Comparison || info.kind == OpKind::Predicate;
        outputs.emplace_back(tests ? DType::Bool : dtype, call_of(info));
      }
      for (const DType to : all_types())
        outputs.emplace_back(to, fmt::format("{}(a)", name_of(to)));
      if (dtype != DType::Bool)
        outputs.insert(outputs.end(),
                       {{dtype, "divides(a, 4)"}, {dtype, "mod(a, 3)"}, {dtype, "divides(a, 3)"}});
      if (is_integer(dtype)) outputs.emplace_back(dtype, "power(a, 5)");
      const Trial trial(dtype, outputs);
      const Arrays expected = run(trial.text, trial.arguments, interpreter()).arrays;
      for (const int bits : {128, 256, 512}) {
        INFO(name_of(dtype), " in vectors of ", bits, " bits");
        CHECK(first_difference(expected, trial.compiled(bits)) == "");
      }
    }
  }

  TEST_CASE("math functions are within a few units in the last place of the C library's") {
    for (const DType dtype : {DType::Float32, DType::Float64}) {
      std::vector<std::pair<DType, std::string>> outputs;
      for (const OpInfo& info : builtin_ops()) {
        if (is_transcendental(info.op)) outputs.emplace_back(dtype, call_of(info));
      }
      const Trial trial(dtype, outputs);
      const bool single = dtype == DType::Float32;
      const double unit =
          single ? std::numeric_limits<float>::epsilon() : std::numeric_limits<double>::epsilon();
      const double least =
          single ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min();
      for (const int bits : {128, 256, 512}) {
        const Arrays found = trial.compiled(bits);
        for (const auto& [name, array] : run(trial.text, trial.arguments, interpreter()).arrays) {
          const std::vector<double> want = to_doubles(array);
          const std::vector<double> got = to_doubles(found.at(name));
          size_t n = 0;
          while (n < want.size() &&
                 (want[n] == got[n] || (std::isnan(want[n]) && std::isnan(got[n])) ||
                  std::abs(want[n] - got[n]) <=
                      4 * unit * std::min(std::abs(want[n]), std::abs(got[n])) + least)) {
            ++n;
          }
          CHECK_MESSAGE(n == want.size(), name, " of ", name_of(dtype), " ",
                        kEdges[n / kEdges.size() % kEdges.size()], ", ", kEdges[n % kEdges.size()],
                        " is ", got[n % got.size()], ", not ", want[n % want.size()]);
        }
      }
    }
  }

  TEST_CASE("powers with constant exponents agree with the C library at every edge") {
    std::vector<std::pair<DType, std::string>> outputs;
    outputs.reserve(std::size(kConstantExponents));
    for (const double exponent : kConstantExponents)
      outputs.emplace_back(DType::Float64, fmt::format("power(a, {:e})", exponent));
    const Trial trial(DType::Float64, outputs);
    const Arrays found = trial.compiled(512);
    for (size_t e = 0; e < kConstantExponents.size(); ++e) {
      const std::vector<double> got = to_doubles(found.at(fmt::format("out{}_power", e)));
      for (size_t n = 0; n < kEdges.size(); ++n) {
        const double want = std::pow(kEdges[n], kConstantExponents[e]);
        const double is = got[n * kEdges.size()];
        INFO(kEdges[n], " to the power ", kConstantExponents[e], " is ", is);
        CHECK((std::isnan(want) ? std::isnan(is) : std::signbit(want) == std::signbit(is)));
        CHECK((std::isnan(want) || is == want || units_between(is, want) <= 3));
      }
    }
  }

  TEST_CASE("exp, log and power are accurate over their whole range" *
            doctest::skip(!host_target().traits.has_fma)) {
    constexpr int64_t kCount = 50'000;
    const std::string text = R"(
      fencil f(t: float64[I], x: float64[I], y: float64[I], e: float64[I], l: float64[I],
               p: float64[I], small: float64[I]) {
        {e, l, p, small} <- {exp(t), log(x), power(x, y), power(x, -0.9)};
      })";
    Arrays arrays = random_arguments(load(text), {{"I", kCount}}, 1);
    const auto values = [&](const char* name) { return arrays.at(name).data<double>(); };
    std::mt19937_64 random(1);
    std::uniform_real_distribution<double> logarithm(-744, 709);
    for (int64_t n = 0; n < kCount; ++n) {
      values("t")[n] = logarithm(random);
      // Bases near 1 need the greatest exponents.
      values("x")[n] = std::exp(logarithm(random) * std::array{1.0, 1e-3, 1e-8}[n % 3]);
      values("y")[n] = values("t")[n] / std::log(values("x")[n]);
    }
    arrays = run(text, arrays, {}).arrays;
    double worst = 0;
    for (int64_t n = 0; n < kCount; ++n) {
      const long double x = values("x")[n];
      worst = std::max({worst, units_between(values("e")[n], std::exp(0.0L + values("t")[n])),
                        units_between(values("l")[n], std::log(x)),
                        units_between(values("p")[n], std::pow(x, 0.0L + values("y")[n])),
                        units_between(values("small")[n], std::pow(x, 0.0L - 0.9))});
    }
    CHECK(worst < 2);
  }

  TEST_CASE("a math function's result does not depend on the other lanes") {
    for (const OpInfo& info : builtin_ops()) {
      if (!is_transcendental(info.op)) continue;
      const std::string text = fmt::format(R"(
        f(a, b) = {};
        differs(x) = let y = if index(I) % 2 == 0 then x else x * 1e20 in
          int64(index(I) % 2 == 0 and f(x, x) != f(y, y) and not (isnan(f(x, x)) and isnan(f(y, y))));
        fencil count(u: float32[I], v: float64[I], n: int64) {{
          n <- fold(plus, 0) {{ differs(u * pi) + differs(v * pi); }};
        }})",
                                           call_of(info));
      const Arrays arguments = random_arguments(load(text), {{"I", 4000}}, 1);
      for (const int bits : {128, 256, 512}) {
        Backend backend;
        backend.options.max_vector_bits = bits;
        INFO(info.name, " in vectors of ", bits, " bits");
        CHECK(run(text, arguments, backend).arrays.at("n").data<int64_t>()[0] == 0);
      }
    }
  }

  TEST_CASE("a math function gives the same bits in every lane, in a remainder and for a scalar") {
    const std::string text = R"(
      fencil f(x: float64[I], rows: float64[I], columns: float64[I, K]) {
        rows <- exp(x) + power(abs(x), 0.3);
        columns <- exp(x) + power(abs(x), 0.3);
      })";
    const Arrays arguments = random_arguments(load(text), {{"I", 203}, {"K", 5}}, 1);
    for (const Backend& backend : all_backends()) {
      const Arrays found = run(text, arguments, backend).arrays;
      int differing = 0;
      for (int64_t n = 0; n < found.at("columns").size(); ++n)
        differing +=
            found.at("columns").data<double>()[n] != found.at("rows").data<double>()[n / 5];
      CHECK(differing == 0);
    }
  }
}

}  // namespace fencil::test
