// The host's memory, used in place.
#include <sys/mman.h>

#include <numeric>

#include "tests/api/support.hpp"

namespace fencil::test {
namespace {

constexpr const char* kSlope = R"(
fencil slope(u: float64[I, J], out: float64[I, J]) {
  out @ (I: lo(u, I) + 1 .. hi(u, I), J: lo(u, J) .. hi(u, J) - 1) <- u[I - 1] - 2 * u[J + 1] + float64(index(I));
})";

/// Memory with a page that faults on either side.
class Guarded {
 public:
  explicit Guarded(size_t pages) : bytes_((pages + 2) * kPage) {
    all_ = static_cast<char*>(mmap(nullptr, bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(all_ + kPage, pages * kPage, PROT_READ | PROT_WRITE);
  }
  Guarded(const Guarded&) = delete;
  Guarded& operator=(const Guarded&) = delete;
  ~Guarded() { munmap(all_, bytes_); }

  double* begin() const { return reinterpret_cast<double*>(all_ + kPage); }
  double* end() const { return reinterpret_cast<double*>(all_ + bytes_ - kPage); }

 private:
  static constexpr size_t kPage = 4096;
  size_t bytes_;
  char* all_;
};

}  // namespace

TEST_SUITE("api") {
  TEST_CASE("any strides, origin and padding; only the addressed elements change") {
    const Module module = uncached().parse(kSlope);
    constexpr int64_t kRows = 9;
    constexpr int64_t kColumns = 21;
    const std::vector<std::vector<int64_t>> layouts = {{21, 1},  {1, 9},    {50, 2}, {-30, 1},
                                                       {21, -1}, {-1, -12}, {0, 1},  {3, 0}};
    for (const auto& in : layouts) {
      for (const auto& to : {layouts[0], layouts[1], layouts[2], layouts[5]}) {
        const Numbers u = noise(1000);
        Numbers out = noise(1000, 3);
        Numbers expected = out;
        for (int64_t i = 1; i < kRows; ++i) {
          for (int64_t j = 0; j + 1 < kColumns; ++j) {
            expected[500 + i * to[0] + j * to[1]] = u[500 + (i - 1) * in[0] + j * in[1]] -
                                                    2 * u[500 + i * in[0] + (j + 1) * in[1]] +
                                                    static_cast<double>(i - 4);
          }
        }
        module.call()
            .bind("u", view(&u[500], {kRows, kColumns}, in, {-4, 100}))
            .bind("out", view(&out[500], {kRows, kColumns}, to, {-4, 100}))
            .run();
        CHECK(out == expected);
      }
    }
  }

  TEST_CASE("kernels touch nothing beside an array") {
    const Guarded u(2);
    const Guarded out(2);
    const Call call = uncached().parse(kSlope).call();
    for (const int64_t columns : {2, 7, 37}) {
      for (const int64_t first : {int64_t{0}, u.end() - u.begin() - 5 * columns}) {
        std::fill(u.begin(), u.end(), 1);
        call.bind("u", view(u.begin() + first, {5, columns}))
            .bind("out", view(out.begin() + first, {5, columns}))
            .run();
        CHECK(out.begin()[first + 5 * columns - 2] == 3);
      }
    }
  }

  TEST_CASE("other memory of the same form compiles nothing, and overlap is seen each time") {
    const Call call =
        uncached()
            .parse("fencil f(a: float64[I], b: float64[I]) { b @ (I: 1 .. 4) <- a[I - 1] + 10; }")
            .call();
    Numbers x = {1, 2, 3, 4, 0};
    Numbers y = {0, 0, 0, 0};
    for (int step = 0; step < 2; ++step) {
      call.bind("a", view(x.data(), {4})).bind("b", view(y.data(), {4})).run();
      call.bind("a", view(y.data(), {4})).bind("b", view(x.data(), {4})).run();
    }
    CHECK(x == Numbers{1, 10, 21, 30, 0});
    CHECK(call.statistic("compilations") + call.statistic("memory_hits") == 1);
    call.bind("a", view(x.data(), {4})).run();
    CHECK(x == Numbers{1, 11, 20, 31, 0});
    call.bind("b", view(x.data() + 1, {4})).run();
    CHECK(x == Numbers{1, 11, 11, 21, 30});
  }

  TEST_CASE("a call keeps its code ready for many small shapes, but not without end") {
    const Call call = uncached().parse("fencil f(u: float64[I]) { u <- u + 1; }").call();
    const auto made = [&] {
      return call.statistic("compilations") + call.statistic("memory_hits");
    };
    Numbers u(300);
    const auto run_up_to = [&](int64_t shapes) {
      for (int64_t n = 1; n <= shapes; ++n) call.bind("u", view(u.data(), {n})).run();
    };
    run_up_to(20);
    run_up_to(20);
    CHECK(made() == 20);
    CHECK(u[19] == 2);
    run_up_to(300);
    run_up_to(1);
    CHECK(made() == 301);
  }

  TEST_CASE("on a mesh: plain arrays, blocks, owned fields, and any mix of them") {
    const Runtime runtime = uncached();
    const Mesh mesh = runtime.mesh("icosahedral:R2B2");
    const Module module = runtime.parse(kGradDiv, mesh);
    constexpr int64_t kLevels = 6;
    const std::array inner = {kLevels, int64_t{3}, kLevels};
    const std::array names = {"vn", "w", "out"};
    const std::array types = {"float64[Edge, K]", "float64[Cell, C2E]", "float64[Edge, K]"};
    const Call call = module.call();
    for (int mix = 0; mix < 27; ++mix) {
      CAPTURE(mix);
      const std::array kinds = {mix % 3, mix / 3 % 3, mix / 9};
      std::array values = {noise(mesh.count("Edge") * kLevels, mix), noise(mesh.count("Cell") * 3),
                           noise(mesh.count("Edge") * kLevels)};
      const Numbers expected = grad_div(mesh, values[0], values[1], kLevels);
      std::vector<Blocked> blocks;
      blocks.reserve(3);
      for (int n = 0; n < 3; ++n) {
        blocks.emplace_back(values[n], inner[n], n == mix % 4 ? 7 : 50);
        if (kinds[n] == 0) call.bind(names[n], view(values[n].data(), {blocks[n].count, inner[n]}));
        if (kinds[n] == 1) call.bind(names[n], blocks[n].array());
        if (kinds[n] != 2) continue;
        const Field field = module.field(types[n], n == 1 ? List() : List{"K=6"});
        field.copy_from(blocks[n].array());
        call.bind(names[n], field);
      }
      const double reordered = call.statistic("reordered_bytes");
      call.run();
      if (kinds[2] == 2)
        call.field("out").copy_to(view(values[2].data(), {blocks[2].count, kLevels}));
      CHECK((kinds[2] == 1 ? blocks[2].values() : values[2]) == expected);
      CHECK(call.scalar<double>("total") == std::accumulate(expected.begin(), expected.end(), 0.0));
      CHECK(std::isnan(blocks[2].memory.back()));
      CHECK((call.statistic("reordered_bytes") > reordered) ==
            (std::ranges::count(kinds, 2) % 3 != 0));
    }
    CHECK(call.statistic("colorized") > 0);
  }

  TEST_CASE("blocks stay rows of vectors, and are updated in place") {
    const Runtime runtime = uncached();
    const Mesh mesh = runtime.mesh("torus:6x5");
    const Table around(mesh, "C2E2C");
    const Numbers before = noise(60 * 5);
    for (const char* mode : {"interpret=true", "strict=true"}) {
      Blocked c(before, 5, 16);
      const Call call = runtime
                            .parse(
                                "fencil f(c: float64[Cell, K]) { c <- scan(fn(s, x) -> s + x, "
                                "true, 0)(c[C2E2C[1]]); }",
                                mesh)
                            .call("", {mode});
      call.bind("c", c.array()).run();
      Numbers expected(before.size());
      for (int n = 0; n < 300; ++n)
        expected[n] = (n % 5 == 0 ? 0 : expected[n - 1]) + before[around(n / 5, 1) * 5 + n % 5];
      CHECK(c.values() == expected);
      CHECK(call.print("llvm").find("scatter") == std::string::npos);
    }
  }

  TEST_CASE("initializing keeps what is bound, unless it is given a value") {
    const Call call = uncached()
                          .parse(
                              "fencil f(x: float64[I], a: float64, y: float64[I], s: float64) {"
                              "  y <- y + a * x; s <- fold(plus, 0) { y; }; }")
                          .call();
    Numbers x = {1, 2, 4};
    call.bind("x", view(x.data(), {3})).set("a", 2.0).initialize({"y=10 * a"});
    x[0] = 3;
    call.run();
    CHECK(call.scalar<double>("s") == 60 + 18);
    call.initialize({"a=-1"}).run();
    CHECK(call.scalar<double>("s") == 60 + 9);
    check_fails(FENCIL_ERROR, "`x` is an array of the host", [&] { call.initialize({"y=x"}); });
  }

  TEST_CASE("a host's own tables, from 1; base tables give the derived ones and a lattice") {
    const Runtime runtime = uncached();
    const Mesh original = runtime.mesh("torus:12x12");
    const Mesh mesh = runtime.mesh();
    for (const char* name : {"C2V", "C2E", "E2V", "E2C"}) {
      Table table(original, name);
      for (int32_t& entry : table.entries) ++entry;
      mesh.set_table(name, view(table.entries.data(), {table.rows, table.width}), 1);
    }
    const Call call = runtime.parse(kGradDiv, mesh).call();
    call.initialize({"vn=index(Edge) % 5", "w=index(C2E)"}, {"K=4"}).run();
    CHECK(call.statistic("colorized") > 0);
    CHECK(Table(mesh, "C2E2C").entries == Table(original, "C2E2C").entries);

    const Mesh ring = runtime.mesh();
    const std::array<int8_t, 6> next = {2, 3, 0, 0, 1, -1};
    ring.set_table("Next", view(next.data(), {3, 2}, {1, 3}), 1);
    Numbers x = {1, 2, 4};
    runtime
        .parse("connectivity Next: Node -> Node; fencil f(x: float64[Node]) { x <- sum(x[Next]); }",
               ring)
        .call()
        .bind("x", view(x.data(), {3}))
        .run();
    CHECK(x == Numbers{2, 5, 0});
  }

  TEST_CASE("scalars: copied, in the host's memory, in tuples, and frozen") {
    const Call call = uncached()
                          .parse(
                              "fencil f(p: {int8, float32}, on: bool, s: float64) { if (on) { s <- "
                              "s + p[0] * p[1]; } }")
                          .call();
    call.set("p.0", 3.0).set("p[1]", 2).set("on", true).run();
    CHECK(call.scalar<int>("s") == 6);
    double s = 100;
    int8_t factor = 1;
    call.bind("s", view(&s, {})).bind("p[0]", view(&factor, {})).freeze("p[0]").freeze("on").run();
    factor = 2;
    call.run();
    CHECK(s == 106);
    CHECK(call.print("core").find("if") == std::string::npos);
    const double compiled = call.statistic("compilations");
    factor = 1;
    call.set("p[1]", 0.5).run();
    CHECK(s == 106.5);
    CHECK(call.statistic("compilations") == compiled);
    const Call twice = uncached().parse("fencil f(a: float64, b: float64) { b <- a + 1; }").call();
    check_fails(FENCIL_ERROR, "shares memory",
                [&] { twice.bind("a", view(&s, {})).bind("b", view(&s, {})).freeze("a").run(); });
  }

  TEST_CASE("a Cartesian owned field can be seen in place, and outlives its makers") {
    Field field = uncached().parse("").field("int32[I, K]", {"I=2", "K=5"}, {"layout=horizontal"});
    const fencil_array memory = field.view();
    CHECK(memory.strides[0] == 4);
    uncached()
        .parse("fencil f(u: int32[I, K]) { u <- int32(10 * index(I) + index(K)); }")
        .call()
        .bind("u", field)
        .run();
    CHECK(static_cast<int32_t*>(memory.data)[1 + memory.strides[1]] == 14);
  }
}

}  // namespace fencil::test
