// Small inputs that have gone wrong in other stencil compilers, and the memory that a call touches.
#include <doctest/doctest.h>

#include <numeric>

#include "tests/run/checks.hpp"

namespace fencil::test {
namespace {

Numbers counting(size_t count) {
  Numbers numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

/// Along I, with a stride in elements.
Field view(Numbers& memory, size_t first, int64_t count, int64_t stride, int64_t lo = 0) {
  return {DType::Float64,
          {{"I", lo, lo + count, stride * int64_t{sizeof(double)}}},
          reinterpret_cast<std::byte*>(&memory[first])};
}

void call(const std::string& text, const std::vector<Field>& fields, const Backend& backend) {
  Executable(load(text), fields,
             backend.scheduler ? backend.scheduler : make_sequential_scheduler(), backend.options)
      .run();
}

}  // namespace

TEST_SUITE("run") {
  TEST_CASE("a missing neighbor adds nothing, not even the constant of its term") {
    check_answers(
        "connectivity N: A -> B; fencil f(e: int32[B], o: int32[A]) { o <- sum(e[N] + 10); }",
        {{"e", vector_of({1, 2}, DType::Int32)}, {"o", vector_of({0}, DType::Int32)}},
        {{"o", {23}}}, {{"N", {3, {0, 1, -1}}}});
  }

  TEST_CASE("a maximum of negative integers is negative") {
    check_answers(
        "connectivity N: A -> B; fencil f(e: int32[B], o: int32[A]) { o <- max_over(e[N]); }",
        {{"e", vector_of({-5, -3}, DType::Int32)}, {"o", vector_of({0}, DType::Int32)}},
        {{"o", {-3}}}, {{"N", {2, {0, 1}}}});
  }

  TEST_CASE("a statement reads the values from before it") {
    check_answers("fencil f(x: float64[K]) { x @ (K: 1 .. 5) <- x[K - 1]; }",
                  {{"x", vector_of({0, 1, 2, 3, 4})}}, {{"x", {0, 0, 1, 2, 3}}});
    check_answers("connectivity N: A -> A; fencil f(v: float64[A]) { v <- v[N[0]]; }",
                  {{"v", vector_of({1, 2, 3})}}, {{"v", {3, 1, 2}}}, {{"N", {1, {2, 0, 1}}}});
    check_answers("fencil f(v: float64[I], p: int8[I]) { v <- v[I = p]; }",
                  {{"v", vector_of({1, 2, 3})}, {"p", vector_of({2, 0, 1}, DType::Int8)}},
                  {{"v", {3, 1, 2}}});
    check_answers("fencil f(v: float64[I]) { v <- v / v[I = 0]; }", {{"v", vector_of({2, 4, 6})}},
                  {{"v", {1, 2, 3}}});
  }

  TEST_CASE("an empty set or field writes nothing and needs no input") {
    check_answers(
        "fencil f(x: float64[K], lb: int32, o: float64[K]) {"
        "t = x[K + 100] * 2; o @ (K: lb .. 3) <- t[K - 1] + t[K + 1]; }",
        {{"x", vector_of({1})}, {"lb", array_of(DType::Int32, {}, {5})}, {"o", vector_of({7, 8})}},
        {{"o", {7, 8}}});
    check_answers(
        "fencil f(x: float64[I, K], total: float64) {"
        "x <- scan(plus, true, 0)(x[I + 1]); total <- fold(plus, 3) { x; }; }",
        {{"x", Array::zeros(DType::Float64, {4, 0})}, {"total", Array::zeros(DType::Float64, {})}},
        {{"x", {}}, {"total", {3}}});
  }

  TEST_CASE("a read outside a field is refused before any statement writes") {
    for (const Backend& backend : all_backends()) {
      Numbers memory = counting(13);
      const std::string message = refusal([&] {
        call("fencil f(x: float64[I], o: float64[I]) { o <- -1; o @ (I: 0 .. 11) <- x; }",
             {view(memory, 0, 1, 1), view(memory, 1, 12, 1)}, backend);
      });
      check_holds(message, "`x` has I: 0 .. 1, but this needs I: 0 .. 11");
      CHECK(memory == counting(13));
    }
  }

  TEST_CASE("a write through a view changes only the elements that it addresses") {
    const std::string text = "fencil f(o: float64[I]) { o <- -o - 100 * index(I); }";
    for (const Backend& backend : all_backends()) {
      INFO(backend.name);
      Numbers column = counting(9);
      call(text, {view(column, 1, 3, 3)}, backend);
      CHECK(column == Numbers{0, -1, 2, 3, -104, 5, 6, -207, 8});
      Numbers reversed = counting(5);
      call(text, {view(reversed, 3, 3, -1)}, backend);
      CHECK(reversed == Numbers{0, -201, -102, -3, 4});
      Numbers with_halo = counting(4);
      call(text, {view(with_halo, 1, 2, 1, -1)}, backend);
      CHECK(with_halo == Numbers{0, 99, -2, 3});
    }
  }

  TEST_CASE("arguments may share memory") {
    const std::string copy = "fencil f(x: float64[I], o: float64[I]) { o <- x; }";
    for (const Backend& backend : all_backends()) {
      INFO(backend.name);
      Numbers shifted = counting(100);
      call(copy, {view(shifted, 0, 99, 1), view(shifted, 1, 99, 1)}, backend);
      CHECK(Numbers(shifted.begin() + 1, shifted.end()) == counting(99));
      Numbers reversed = counting(100);
      call(copy, {view(reversed, 99, 100, -1), view(reversed, 0, 100, 1)}, backend);
      CHECK(Numbers(reversed.rbegin(), reversed.rend()) == counting(100));
      Numbers same = counting(3);
      call("fencil f(x: float64[I], o: float64[I]) { old = x; o <- 10 * x; o <- x + old; }",
           {view(same, 0, 3, 1), view(same, 0, 3, 1)}, backend);
      CHECK(same == Numbers{0, 11, 22});
    }
  }

  TEST_CASE("pointwise and red-black updates copy nothing") {
    const std::string head =
        "around(u) = u[I - 1] + u[I + 1] + u[J - 1] + u[J + 1];"
        "fencil f(u: float64[I, J]) {";
    const std::string red = head +
                            "u <- with { (I: 1 .. 11 step 2, J: 1 .. 20 step 2): around(u);"
                            "(I: 2 .. 11 step 2, J: 2 .. 20 step 2): around(u); }; }";
    const Arrays arguments = {{"u", noise({12, 21}, 1)}};
    const Numbers u = to_doubles(arguments.at("u"));
    Numbers wanted = u;
    for (int i = 1; i < 11; ++i) {
      for (int n = 21 * i + 2 - i % 2; n < 21 * i + 20; n += 2)
        wanted[n] = u[n - 21] + u[n + 21] + u[n - 1] + u[n + 1];
    }
    check_answers(red, arguments, {{"u", wanted}});
    for (const Backend& backend : all_backends()) {
      if (backend.options.interpret) continue;
      INFO(backend.name);
      CHECK(run(red, arguments, backend).counters.copied == 0);
      CHECK(run(head + "u <- u * u + 1; }", arguments, backend).counters.copied == 0);
      CHECK(run(head + "u @ (I: 1 .. 11, J: 1 .. 20) <- around(u); }", arguments, backend)
                .counters.copied > 0);
    }
  }

  TEST_CASE("a read that a region keeps away from the written levels needs no copy") {
    const Arrays arguments = {{"w", noise({5, 12}, 3)}};
    const Numbers w = to_doubles(arguments.at("w"));
    for (const int border : {11, 10}) {
      const std::string text = fmt::format(
          "fencil f(w: float64[I, K]) {{\n"
          "  w @ (K: 0 .. 11) <- w + concat_where(K < {}, 1.0, w)[K + 1]; }}",
          border);
      Numbers wanted = w;
      for (size_t n = 0; n < w.size(); ++n) {
        const int k = static_cast<int>(n % 12);
        if (k < 11) wanted[n] += k + 1 < border ? 1.0 : w[n + 1];
      }
      check_answers(text, arguments, {{"w", wanted}});
      for (const Backend& backend : all_backends()) {
        if (backend.options.interpret) continue;
        INFO(backend.name);
        CHECK((run(text, arguments, backend).counters.copied == 0) == (border == 11));
      }
    }
  }

  TEST_CASE("a set that moves into the reach of a region gets a copy") {
    const Arrays arguments = {{"w", noise({3, 40}, 4)}};
    Numbers wanted = to_doubles(arguments.at("w"));
    for (int start = 0; start < 24; start += 4) {
      for (int i = 0; i < 3; ++i) {
        for (int k = start + 16; k > start; --k)
          wanted[40 * i + k] = k - 1 < 20 ? 1.0 : 2 * wanted[40 * i + k - 1] + 1;
      }
    }
    check_answers(
        "fencil f(w: float64[I, K]) {\n"
        "  for t in 0 .. 6 {\n"
        "    w @ (K: 4 * t + 1 .. 4 * t + 17) <- concat_where(K < 20, 1.0, 2 * w + 1)[K - 1]; } }",
        arguments, {{"w", wanted}});
  }

  TEST_CASE("a temporary that is read at different offsets on different levels") {
    const Arrays arguments = {{"x", noise({9, 4}, 2)}, {"o", Array::zeros(DType::Float64, {9, 4})}};
    const Numbers x = to_doubles(arguments.at("x"));
    Numbers wanted(x.size());
    for (int n = 1 * 4; n < 7 * 4; ++n) {
      const double read = x[n % 4 < 2 ? n + 2 * 4 : n - 4];
      wanted[n] = read * read + 1;
    }
    for (const std::string statement :
         {"o @ (I: 1 .. 7) <- concat_where(K < 2, t[I + 2], t[I - 1]);",
          "o <- with { (I: 1 .. 7, K: 0 .. 2): t[I + 2]; (I: 1 .. 7, K: 2 .. 4): t[I - 1]; };"}) {
      check_answers(
          "fencil f(x: float64[I, K], o: float64[I, K]) { t = x * x + 1;" + statement + "}",
          arguments, {{"o", wanted}});
    }
  }

  TEST_CASE("offsets are 64 bits wide") {
    constexpr int64_t kCount = (int64_t{1} << 32) + 1001;
    const Fencil fencil = load("fencil f(o: uint8[I]) { o <- 42; }");
    const Field field = fencil.allocate(0, {kCount});
    Executable(fencil, {field}, make_tbb_scheduler(2)).run();
    for (const int64_t i : {int64_t{0}, int64_t{1} << 31, int64_t{1} << 32, kCount - 1})
      CHECK(static_cast<int>(field.data[i]) == 42);
  }
}

}  // namespace fencil::test
