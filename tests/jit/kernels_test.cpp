// What the code of a kernel avoids: absent pages, branches that no lane takes, and gathers.
#include <doctest/doctest.h>

#include <sstream>

#include "jit/code/host_target.hpp"
#include "tests/jit/subject.hpp"

namespace fencil::test {
namespace {

/// A fencil over I and K with these statements.
Subject grid_subject(const std::string& body, int64_t levels = 40) {
  Subject subject(
      "fencil f(a: float64[I, K], b: float64[I, K], top: float64[I, K], n: int64, out: float64[I, "
      "K]) { " +
          body + " }",
      {{"I", 11}, {"K", levels}});
  subject.arguments["top"] = Array::zeros(DType::Float64, {11, 20});
  return subject;
}

/// A program on a mesh that has been compared with the interpreter, planned for a cache of that
/// size.
Subject checked_with_cache(int64_t cache_bytes, const std::string& text, int64_t levels,
                           const char* mesh_name, bool colorizes) {
  const std::shared_ptr<const Mesh> mesh = Mesh::open(mesh_name);
  Subject subject(text, {{"K", levels}}, mesh);
  subject.fencil = load(text, std::make_shared<Topology>(mesh, TopologyOptions{colorizes}));
  subject.backend.options.tuning.cache_bytes = cache_bytes;
  subject.check();
  return subject;
}

/// The lines of `code` that hold `word`, in the blocks that can be skipped or in the others.
int lines_with(const std::string& code, const std::string& word, bool in_skipped_blocks) {
  std::istringstream lines(code);
  int count = 0;
  bool is_skipped = false;
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(" ")) is_skipped = line.starts_with("needed");
    count += is_skipped == in_skipped_blocks && line.find(word) != std::string::npos;
  }
  return count;
}

/// Checks the answers, and that every remainder of floats lies behind a branch.
void check_skips_remainders(Subject subject) {
  for (const Contiguous contiguous : {Contiguous::Vertical, Contiguous::Horizontal}) {
    subject.backend.contiguous = contiguous;
    subject.check();
    const std::string code = subject.llvm();
    CHECK(lines_with(code, "frem", true) > 0);
    CHECK(lines_with(code, "frem", false) == 0);
  }
}

}  // namespace

TEST_SUITE("jit") {
  TEST_CASE("the row of a missing neighbor is read from a stand-in") {
    // With the gaps in the first slot, every slot is tested.
    const auto mesh = Mesh::open("icosahedral:R2B1");
    Table table = mesh->table("V2E");
    for (int64_t row = 0; row < table.rows(); ++row) std::ranges::reverse(table.row(row));
    const auto topology =
        std::make_shared<Topology>(mesh, TopologyOptions{false, std::nullopt, {{"V2E", table}}});
    for (const char* value : {"sum(p[V2E])", "sum((p / 3 / p)[V2E])"}) {
      INFO(value);
      Subject subject(
          fmt::format("fencil f(p: float64[Edge, K], out: float64[Vertex, K]) {{ out <- {}; }}",
                      value),
          {{"K", 20}}, mesh);
      subject.fencil = subject.fencil.on(topology);
      subject.backend.options.tuning.prefetch = false;
      subject.check();
      const std::string code = subject.llvm();
      CHECK(occurrences(code.substr(code.rfind("define void")), "@stand_in") >= 6);
    }
  }

  TEST_CASE("only a guarded row that may lie far outside its field gets a stand-in") {
    const auto stand_ins = [](const char* body) {
      const Subject subject = grid_subject(body);
      subject.check();
      return occurrences(subject.llvm(), "stand_in") + occurrences(subject.llvm(), "%spare");
    };
    CHECK(stand_ins("out <- a + b;") == 0);
    CHECK(stand_ins("out <- if a > 0 then b[K + 1] else a;") == 0);
    CHECK(stand_ins("out <- if a > 0 then b[I + 1] else a;") > 0);
    CHECK(stand_ins("out <- if a > 0 then b[K + n] else a;") > 0);
    CHECK(stand_ins("out <- if a > 0 then b[K = 3 * index(K)] else a;") > 0);
    CHECK(stand_ins("out <- concat_where(K < 20, top, a);") > 0);
    // The first of the delayed stores has no lane.
    CHECK(stand_ins("out @ (K: 1 .. 40 step 2) <- out[K - 1];") > 0);
  }

  TEST_CASE("a field that lacks most rows of a loop is not prefetched") {
    const auto prefetches = [](int64_t rows) {
      Subject subject = grid_subject("out <- if a > 0 then top[I + 1] / top / 3 / 5 / 7 else 0;");
      subject.arguments["a"] = subject.arguments["out"] = Array::zeros(DType::Float64, {30, 40});
      subject.arguments["top"] = Array::zeros(DType::Float64, {rows, 40});
      subject.backend.options.tuning.cache_bytes = 1024;
      return occurrences(subject.llvm(), "call void @llvm.prefetch");
    };
    CHECK(prefetches(2) < prefetches(30));
  }

  TEST_CASE("columns that are updated in place are prefetched like any others") {
    const auto prefetches = [](const std::string& read) {
      const std::string text = fmt::format(
          "fencil f(u: float64[Edge, K], v: float64[Cell, K], w: float64[Cell, K]) {{\n"
          "  w <- {} + sum(u[C2E]); }}",
          read);
      const Subject subject = checked_with_cache(32, text, 40, "icosahedral:R2B1", false);
      return subject.call()->compilation()->nest(0).nest.root().ahead.size();
    };
    CHECK(prefetches("w") == prefetches("v"));
  }

  TEST_CASE("on one level, the line of each lane is prefetched once for each field") {
    const auto root = [](const std::string& levels, bool colorizes) {
      const std::string text = fmt::format(
          "fencil f(u: float64[Cell, K], w: float64[Cell, K]) {{\n"
          "  w @ (K: {}) <- u / u[K - 1] / sum(u[C2E2C]); }}",
          levels);
      const Subject subject = checked_with_cache(32, text, 40, "icosahedral:R2B2", colorizes);
      const auto call = subject.call();
      const Kernel& kernel = call->compilation()->nest(0).nest.root();
      return std::pair(kernel.lines_per_lane, kernel.ahead.size());
    };
    CHECK(root("39 .. 40", false) == std::pair<int, size_t>(2, 2));
    // Each of the two colors is a field.
    CHECK(root("39 .. 40", true) == std::pair<int, size_t>(4, 4));
    CHECK(root("1 .. 40", false).first == 0);
  }

  TEST_CASE("fields that fit the cache together are not prefetched") {
    CHECK(occurrences(grid_subject("out @ (I: 0 .. 2) <- a[I + 1] + a;").llvm(), "llvm.prefetch") ==
          0);
  }

  TEST_CASE("a table is tested for gaps only from the first slot that has any") {
    const auto tests = [](const char* mesh) {
      const Subject subject(
          "fencil f(u: float64[Edge], out: float64[Vertex]) { out <- sum(u[V2E]); }", {},
          Mesh::open(mesh));
      subject.check();
      const std::string plan = subject.plan();
      return occurrences(plan.substr(plan.find("seams")), ">= 0");
    };
    CHECK(tests("torus:8x8") == 0);
    CHECK(tests("icosahedral:R2B2") == 1);
  }

  TEST_CASE("loads lane by lane clamp their indices only at the ends of a row, except on seams") {
    const char* text = "fencil f(u: float64[Edge], out: float64[Cell]) { out <- sum(u[C2E]); }";
    const std::shared_ptr<const Mesh> mesh = Mesh::open("icosahedral:R2B1");
    const auto has_two_bodies = [&](bool colorize) {
      Subject subject(text, {}, mesh);
      subject.fencil = load(text, std::make_shared<Topology>(mesh, TopologyOptions{colorize}));
      subject.check();
      const std::string code = subject.llvm();
      return occurrences(code.substr(code.rfind("define void")), "inside.rim") > 0;
    };
    CHECK(has_two_bodies(false) == !host_target().traits.has_fast_gathers);
    CHECK_FALSE(has_two_bodies(true));
  }

  TEST_CASE(
      "only a CPU whose gathers are fast gets them inside a row, however an index is computed") {
    const Subject subject = grid_subject("out <- b[K = int64(a) / 3 * 7];");
    subject.check();
    CHECK((occurrences(subject.llvm(), "llvm.masked.gather") > 0) ==
          host_target().traits.has_fast_gathers);
  }

  TEST_CASE("a light stencil on large fields takes its rows in pairs") {
    const auto pairs = [](const std::string& body, bool streams) {
      Subject subject = grid_subject(body);
      subject.backend.options.tuning.cache_bytes = 32;
      subject.backend.options.tuning.streaming_stores = streams;
      subject.check(3);
      return occurrences(subject.plan(), "(in pairs)") > 0;
    };
    for (const bool streams : {false, true}) {
      for (const int stop : {4, 5, 9, 10})
        CHECK(pairs(fmt::format("out @ (I: 1 .. {}) <- a[I - 1] + a + a[I + 1];", stop), streams));
      CHECK(pairs("out @ (I: 1 .. 10) <- out + a[I - 1] + a + a[I + 1];", streams));
      CHECK_FALSE(pairs("out <- a + b;", streams));
    }
  }

  TEST_CASE("the vectors at the ends of a row overlap, unless the kernel reads its output") {
    const auto overlaps = [](const std::string& body) {
      const Subject subject = grid_subject(body);
      subject.check();
      return occurrences(subject.llvm(), "ragged") > 0;
    };
    for (const int start : {0, 3}) {
      for (const int stop : {6, 7, 8, 9, 12, 39}) {
        const std::string target = fmt::format("out @ (K: {} .. {})", start, stop);
        CHECK(overlaps(target + " <- a + b;") == !host_target().traits.has_cheap_masks);
        CHECK_FALSE(overlaps(target + " <- a + out;"));
      }
    }
  }

  TEST_CASE("a short body has a copy for each vector that wraps, if a row ends inside one") {
    const auto has_copies = [](const std::string& value, int64_t count) {
      const Subject subject(
          "periodic K; fencil f(u: float64[I, K], o: float64[I, K]) { o <- " + value + "; }",
          {{"I", 3}, {"K", count}});
      subject.check();
      return occurrences(subject.llvm(), "switch ") > 0;
    };
    for (const int64_t count : {33, 35, 39}) CHECK(has_copies("u[K - 1] + u[K + 1]", count));
    CHECK_FALSE(has_copies("u[K - 30] + u[K + 30]", 99));
    std::string costly = "u[K - 1]";
    for (int n = 0; n < 30; ++n) costly = fmt::format("({}) / u + u[K + 1]", costly);
    CHECK_FALSE(has_copies(costly, 33));
  }

  TEST_CASE("the middle of a column has a body without the formulas for its ends") {
    const auto has_middle = [](const std::string& condition, int64_t levels = 35) {
      const Subject subject = grid_subject(
          fmt::format("out @ (K: 1 .. hi(a, K)) <- if {} then a / b else a + b;", condition),
          levels);
      subject.check();
      const std::string code = subject.llvm();
      return occurrences(code, "inside:") == 1 && occurrences(code, "select <") == 1;
    };
    const bool splits = !host_target().traits.has_cheap_masks;
    for (const char* op : {"<", "<=", ">", ">=", "==", "!="}) {
      for (const int level : {2, 4, 31, 33}) {
        INFO(std::string(op), " ", level);
        CHECK(has_middle(fmt::format("index(K) {} {}", op, level)) == splits);
        CHECK(has_middle(fmt::format("{} {} index(K) + 2", level + 2, op)) == splits);
      }
      CHECK_FALSE(has_middle(fmt::format("index(K) {} 17", op)));
    }
    for (const int64_t levels : {17, 32, 33, 34})
      CHECK(has_middle("index(K) == hi(a, K) - 1 or index(K) < 2", levels) == splits);
    CHECK_FALSE(has_middle("index(K) < n"));
  }

  TEST_CASE("a walk in short vectors streams only a few outputs whose columns have ragged ends") {
    const auto streams = [](int64_t levels) {
      std::string parameters;
      std::string body;
      for (int n = 0; n < 7; ++n) {
        parameters += fmt::format(", o{}: float64[Cell, K]", n);
        body += fmt::format("o{} <- {} * sum(u[C2E]);", n, n + 2);
      }
      const std::string text =
          fmt::format("fencil f(u: float64[Edge, K]{}) {{ {} }}", parameters, body);
      const std::shared_ptr<const Mesh> mesh = Mesh::open("icosahedral:R2B0");
      Subject subject(text, {{"K", levels}}, mesh);
      subject.fencil = load(text, std::make_shared<Topology>(mesh, TopologyOptions{false}));
      subject.backend.options.tuning.cache_bytes = 32;
      subject.check();
      const auto call = subject.call();
      return std::ranges::count(call->compilation()->nest(0).nest.buffers, true, &Buffer::streams);
    };
    CHECK(streams(35) == (host_target().traits.vector_fills_line() ? 7 : 4));
    CHECK(streams(40) == 7);
  }

  TEST_CASE("the last line of a padded column is streamed, but only if the statement fills it") {
    const auto streams_padding = [](const char* type, int64_t levels, int64_t stop, int bits) {
      const std::string text = fmt::format(
          R"(fencil f(u: {0}[Edge, K], a: {0}[Cell, K], b: float64[Cell, K]) {{
               {{a, b}} @ (K: 1 .. {1}) <- {{sum(u[C2E]), float64(u[C2E[1]])}}; }})",
          type, stop);
      Subject subject(text, {{"K", levels}}, Mesh::open("icosahedral:R2B0"));
      subject.backend.options.tuning.cache_bytes = 32;
      subject.backend.options.max_vector_bits = bits;
      for (const auto memory : {Backend::Memory::Hosts, Backend::Memory::Fenced}) {
        subject.backend.memory = memory;
        for (subject.backend.memory_seed = 0; subject.backend.memory_seed < 4;
             ++subject.backend.memory_seed)
          subject.check();
      }
      return occurrences(subject.llvm(), "\npadded") > 0;
    };
    const bool can_stream = host_target().traits.has_streaming_stores;
    for (const int bits : {256, 512}) {
      CHECK(streams_padding("float64", 36, 36, bits) == can_stream);
      CHECK(streams_padding("float32", 114, 114, bits) == can_stream);
      CHECK_FALSE(streams_padding("float64", 36, 35, bits));
      // Such short columns have no padding.
      CHECK_FALSE(streams_padding("float64", 33, 33, bits));
    }
    CHECK_FALSE(streams_padding("float64", 39, 39, 256));
  }

  TEST_CASE("one level of long columns beyond the cache is prefetched for each lane") {
    const auto prefetches = [](int64_t levels, int64_t cache_bytes) {
      const char* text = R"(fencil f(u: float64[Edge, K], out: float64[Cell, K]) {
                              out @ (K: 1 .. 2) <- sum(u[C2E]); })";
      const Subject subject =
          checked_with_cache(cache_bytes, text, levels, "icosahedral:R2B0", false);
      return occurrences(subject.llvm(), "call void @llvm.prefetch");
    };
    CHECK(prefetches(35, 32) >= 3 * host_target().traits.lanes(8));
    CHECK(prefetches(35, 4096) == prefetches(35, 32));
    CHECK(prefetches(35, 1 << 20) == 0);
    CHECK(prefetches(4, 32) == 0);
  }

  TEST_CASE(
      "a kernel that only stores the result of scans fetches as much of its inputs meanwhile") {
    const auto prefetches = [](const char* more, Contiguous contiguous, int64_t cache_bytes) {
      Subject subject(
          fmt::format(R"(fencil f(a: float64[I, J, K], b: float64[I, J, K], x: float64[I, J, K]) {{
                           x <- scan(fn(s, a, b) -> s * a + b, true, 0.0)(a, b) {}; }})",
                      more),
          {{"I", 5}, {"J", 37}, {"K", 21}});
      subject.backend.contiguous = contiguous;
      subject.backend.options.tuning.cache_bytes = cache_bytes;
      subject.check();
      return subject.call()->compilation()->nest(0).nest.root().prefetches.size();
    };
    for (const Contiguous contiguous : {Contiguous::Vertical, Contiguous::Horizontal}) {
      // Level by level, it fetches the first half of both.
      CHECK(prefetches("", contiguous, 256) == (contiguous == Contiguous::Vertical ? 1 : 2));
      CHECK(prefetches("+ a", contiguous, 256) == 0);
      CHECK(prefetches("", contiguous, 0) == 0);
    }
  }

  TEST_CASE("a cheap choice stays a select") {
    CHECK(occurrences(grid_subject("out <- if a > 0 then a * b + 1 else b / 3;").llvm(),
                      "needed") == 0);
  }

  TEST_CASE("a costly side of a choice lies behind a branch") {
    for (const char* body : {
             "out <- if a > 9 then b % a else b;",
             "out <- a + (if n > 0 then b else b % a);",
             "out <- concat_where(K < 3, b % a, b);",
             "out <- if a > 9 and b % a > 1 then 1 else b;",
             "x = b % a; {out, b} <- if a > 9 then {x + 1, x * a} else {a, b};",
             "out <- if a > 0 then (if b > 9 then b % a else 2) else b;",
             "x = b % a; out <- (if a > 9 then x else 1) * (if b > 9 then x + 2 else a);",
             "t = if a > 9 then b % a else b; out @ (K: 1 .. 40) <- t[K - 1] - t;",
             "out <- iterate(fn(z) -> if z > 9 then z % a else z + 3, fn(z) -> z == b, 4)(a);",
             "out <- scan(fn(s, x, y) -> if x > 9 then (s + x) % y + x % 3 else s, true, 0)(a, b);",
             "out <- scan(fn(s, x, y) -> if s > 9 then x % y else s + x, true, 0)(a, b);",
             "out <- if a[K = 0] > 9 then scan(fn(s, x) -> s % x + 1, true, 0)(b) else a;",
         }) {
      INFO(body);
      check_skips_remainders(grid_subject(body));
    }
  }

  TEST_CASE("a branch that saves little lingers, unless it is easy to predict") {
    const auto lingers = [](const char* body) {
      return occurrences(grid_subject(body).llvm(), "%spare") > 0;
    };
    CHECK(lingers("out <- if a > 0 then b % a else b;"));
    CHECK_FALSE(lingers("out <- if a > 0 then b % a % 7 % 5 % 3 else b;"));
    CHECK_FALSE(lingers("out <- concat_where(K < 3, b % a, b);"));
  }

  TEST_CASE("a stage tests the conditions of its readers") {
    for (const char* body : {
             "t = b; t = t % 7 * a + b; t = t % 5 * a + b; t = t % 3 * a + b; t = t % 2 * a + b; "
             "out <- if sqrt(a) > 3 then t else b;",
             "t = a % b % 3; out @ (I: 1 .. 10) <- concat_where(K < n, t[I - 1] + t[I + 1], b);",
         }) {
      INFO(body);
      Subject subject = grid_subject(body);
      subject.backend.options.tuning.kernel_limit = 8;
      subject.backend.options.tuning.recompute_limit = 8;
      CHECK(occurrences(subject.plan(), "kernel") > 1);
      check_skips_remainders(subject);
    }
  }

  TEST_CASE("each spelling of a wrapped read gives the same plan, with no gather") {
    const auto subject_of = [](const std::string& read) {
      return grid_subject("m = hi(a, K); out <- " + read + ";");
    };
    const std::string plan = subject_of("a[K = (index(K) - 1) % m]").plan();
    for (const char* read : {"a[K = (index(K) + m - 1) % m]", "a[K = fmod(index(K) - 1 + m, m)]",
                             "a[K = (index(K) + 2) % m][K = (index(K) - 3) % m]",
                             "concat_where(K < 1, a[K + (m - 1)], a[K - 1])",
                             "if index(K) == 0 then a[K = m - 1] else a[K - 1]",
                             "a[K = if index(K) > 0 then index(K) - 1 else m - 1]"}) {
      INFO(read);
      const Subject subject = subject_of(read);
      subject.check();
      CHECK(subject.plan() == plan);
      CHECK(occurrences(subject.llvm(), "gather") == 0);
    }
  }

  TEST_CASE("a remainder by a scalar gathers only for an unusual count") {
    Subject subject =
        grid_subject("out <- a[K = (index(K) + 1) % n] - a[K = (index(K) + n - 2) % n];");
    const std::string code = subject.llvm();
    const size_t unusual = code.find("define void @f.0.0.else");
    CHECK(occurrences(code.substr(0, unusual), "gather") == 0);
    CHECK(occurrences(code.substr(unusual), "gather") > 0);
    for (const int64_t count : {40, 37, 16, 15, 1, 0, -3, 41}) {
      INFO(count);
      Scalar{DType::Int64, count}.store(subject.arguments["n"].bytes.data());
      for (const auto memory : {Backend::Memory::Fenced, Backend::Memory::Hosts}) {
        subject.backend.memory = memory;
        subject.check();
      }
    }
  }
}

}  // namespace fencil::test
