// Hosts that have divided their data themselves. Each of four ranks runs all of this.
#include <map>
#include <numeric>
#include <set>

#include "tests/api/colorized_parts.hpp"

namespace fencil::test {
namespace {

/// This rank's elements of a mesh: every element near its own, in an order of their own.
class LocalMesh {
 public:
  LocalMesh(const Runtime& runtime, const Mesh& global, int rings, bool own_first = false)
      : mesh(runtime.mesh()) {
    const std::array tables = {Table(global, "C2E"), Table(global, "E2C")};
    const auto owner = [&](int side, int32_t n) {
      return (side == 0 ? n : tables[1](n, 0)) / 37 % runtime.ranks();
    };
    std::array<std::set<int32_t>, 2> held;
    for (int side = 0; side < 2; ++side) {
      for (int32_t n = 0; n < tables[side].rows; ++n) {
        if (owner(side, n) == runtime.rank()) held[side].insert(n);
      }
    }
    for (int hop = 1; hop <= rings; ++hop) {
      for (const int32_t n : held[hop % 2]) {
        for (int slot = 0; slot < tables[hop % 2].width; ++slot)
          held[1 - hop % 2].insert(tables[hop % 2](n, slot));
      }
    }
    for (int side = 0; side < 2; ++side) {
      numbers[side].assign(held[side].rbegin(), held[side].rend());
      if (own_first)
        std::ranges::partition(numbers[side],
                               [&](int32_t n) { return owner(side, n) == runtime.rank(); });
      for (const int32_t n : numbers[side]) owners[side].push_back(owner(side, n));
      mesh.set_owners(side == 0 ? "Cell" : "Edge", view(numbers[side].data(), {count(side)}),
                      view(owners[side].data(), {count(side)}));
    }
    for (int side = 0; side < 2; ++side) {
      std::vector<int32_t> local;
      for (const int32_t n : numbers[side]) {
        for (int slot = 0; slot < tables[side].width; ++slot) {
          const auto found = std::ranges::find(numbers[1 - side], tables[side](n, slot));
          local.push_back(found == numbers[1 - side].end()
                              ? -1
                              : static_cast<int32_t>(found - numbers[1 - side].begin()));
        }
      }
      mesh.set_table(side == 0 ? "C2E" : "E2C",
                     view(local.data(), {count(side), tables[side].width}));
    }
  }

  int64_t count(int side) const { return std::ssize(numbers[side]); }

  /// With `halo` in the elements of other ranks.
  Numbers part(int side, const Numbers& all, int64_t inner, int rank, double halo) const {
    Numbers local(count(side) * inner);
    for (int64_t n = 0; n < std::ssize(local); ++n)
      local[n] = owners[side][n / inner] == rank ? all[numbers[side][n / inner] * inner + n % inner]
                                                 : halo;
    return local;
  }

  Mesh mesh;
  /// Of cells, and of edges.
  std::array<std::vector<int32_t>, 2> numbers;
  std::array<std::vector<int32_t>, 2> owners;
};

void check_decomposed_mesh(const Runtime& runtime, bool own_first) {
  const Mesh global = Runtime().mesh("icosahedral:R2B1");
  const LocalMesh local(runtime, global, 2, own_first);
  const Module module = runtime.parse(kGradDiv, local.mesh);
  const Numbers w = noise(global.count("Cell") * 3);
  for (const char* mode : {"interpret=true", "interpret=false"}) {
    const Call call = module.call("", {mode});
    const Field weights = module.field("float64[Cell, C2E]");
    weights.copy_from(view(local.part(0, w, 3, runtime.rank(), NAN).data(), {local.count(0), 3}));
    Blocked vn(Numbers(local.count(1) * 5), 5, 16);
    Numbers out(local.count(1) * 5, 99);
    call.bind("vn", vn.array())
        .bind("w", weights)
        .bind("out", view(out.data(), {local.count(1), 5}));
    for (int step = 0; step < 2; ++step) {
      const Numbers all = noise(global.count("Edge") * 5, step);
      std::ranges::copy(Blocked(local.part(1, all, 5, runtime.rank(), NAN), 5, 16).memory,
                        vn.memory.begin());
      call.run();
      const Numbers whole = grad_div(global, all, w, 5);
      CHECK(out == local.part(1, whole, 5, runtime.rank(), 99));
      CHECK(call.scalar<double>("total") == std::accumulate(whole.begin(), whole.end(), 0.0));
    }
    CHECK(call.statistic("messages") > 0);
  }
  Blocked numbers(Numbers(local.count(1) * 2, 99), 2, 16);
  const Call numbering =
      runtime.parse("fencil f(e: float64[Edge, K]) { e <- float64(index(Edge)); }", local.mesh)
          .call();
  numbering.bind("e", numbers.array()).run();
  Numbers expected(global.count("Edge") * 2);
  for (size_t n = 0; n < expected.size(); ++n) expected[n] = static_cast<double>(n >> 1);
  CHECK(numbers.values() == local.part(1, expected, 2, runtime.rank(), 99));
  const bool scatters = numbering.print("llvm").find("scatter") != std::string::npos;
  CHECK((!own_first || !scatters));

  const auto run = [&](const Mesh& mesh, const std::string& value) {
    runtime.parse("fencil f(e: float64[Edge]) { e <- " + value + "; }", mesh)
        .call()
        .initialize({"e=0"})
        .run();
  };
  check_fails(FENCIL_ERROR, "beyond this rank's halo",
              [&] { run(LocalMesh(runtime, global, 1).mesh, "sum(sum(e[C2E])[E2C])"); });
  check_fails(FENCIL_ERROR, "beyond this rank's halo",
              [&] { run(local.mesh, "e[Edge = 479 - index(Edge)]"); });
  const Mesh doubled = runtime.mesh();
  const std::array<int, 2> entry = {runtime.rank() / 2 * 3, runtime.rank()};
  doubled.set_owners("Edge", view(entry.data(), {1}), view(&entry[1], {1}));
  check_fails(FENCIL_ERROR, "once each", [&] { run(doubled, "1"); });
}

/// A field goes through fencils that need a wider halo than it was made with, or the whole mesh.
void check_wider_halos(const Runtime& runtime) {
  std::string far = "c";
  for (int n = 0; n < 12; ++n) far += "[C2E2C[0]][C2E2C[1]]";
  const auto result = [&](const Runtime& used) {
    const Mesh mesh = used.mesh("icosahedral:R2B4");
    Numbers values = noise(mesh.count("Cell"));
    const fencil_array array = view(values.data(), {mesh.count("Cell")});
    const Module plain =
        used.parse("fencil f(c: float64[Cell], o: float64[Cell]) { o <- c; }", mesh);
    const Field c = plain.field("float64[Cell]");
    const Field o = plain.field("float64[Cell]");
    const Field everywhere = plain.field("float64[Cell]", {}, {"replicated=true"});
    c.copy_from(array);
    for (const std::string& value :
         {far, std::string("c[Cell = 9]"), std::string("sum(c[C2E2C])[Cell = 9]"),
          std::string("sum(c[C2E2C])")}) {
      const Call call =
          used.parse("fencil f(c: float64[Cell], o: float64[Cell]) { o <- c + " + value + "; }",
                     mesh)
              .call();
      for (const Field& between : {o, everywhere, o}) {
        call.bind("c", c).bind("o", between).run();
        call.bind("c", between).bind("o", c).run();
      }
    }
    plain.call().bind("c", c).bind("o", array).run();
    return values;
  };
  CHECK(result(runtime) == result(Runtime()));
}

void check_decomposed_arrays(const Runtime& runtime) {
  // Uneven blocks of a 12 x 10 field, each with a halo of 1.
  const int64_t i0 = runtime.rank() % 2 * 5;
  const int64_t j0 = int64_t{runtime.rank() / 2} * 7;
  const int64_t rows = i0 == 0 ? 5 : 7;
  const int64_t columns = j0 == 0 ? 7 : 3;
  Numbers all = noise(120);
  Numbers own((rows + 2) * (columns + 2), NAN);
  const auto each = [&](const std::function<void(double&, double)>& visit) {
    for (int64_t n = 0; n < rows * columns; ++n)
      visit(own[(n / columns + 1) * (columns + 2) + n % columns + 1],
            all[(i0 + n / columns) * 10 + j0 + n % columns]);
  };
  each([](double& local, double value) { local = value; });
  fencil_array array = view(own.data(), {rows + 2, columns + 2}, {}, {i0 - 1, j0 - 1});
  array.flags |= FENCIL_DECOMPOSED;
  array.halo_before[0] = array.halo_before[1] = array.halo_after[0] = array.halo_after[1] = 1;

  const auto call_of = [&](const Runtime& on, const std::string& value) {
    return on
        .parse("fencil f(u: float64[I, J], s: float64) { u @ (I: 2 .. 10, J: 1 .. 9) <- " + value +
               "; s <- fold(plus, 0) { (I: 1 .. 13): u[I - 1]; }; }")
        .call();
  };
  const std::string stencil = "u[I - 1] + u[I + 1, J + 1] - u[J - 1]";
  const Call alone = call_of(Runtime(), stencil).bind("u", view(all.data(), {12, 10}));
  const Call shared = call_of(runtime, stencil).bind("u", array);
  for (int step = 0; step < 3; ++step) {
    alone.run();
    shared.run();
    each([](double& local, double value) { CHECK(local == value); });
    CHECK(shared.scalar<double>("s") == alone.scalar<double>("s"));
  }
  for (const char* far : {"u[I + 2]", "concat_where(I < 3, u[I = 0], u)"})
    check_fails(FENCIL_ERROR, "wider halo", [&] { call_of(runtime, far).bind("u", array).run(); });
  array.origin[0] += runtime.rank() % 2;
  check_fails(FENCIL_ERROR, "leave a gap", [&] { shared.bind("u", array).run(); });
}

fencil_array decomposed(fencil_array array) {
  array.flags |= FENCIL_DECOMPOSED;
  return array;
}

void check_odd_parts(const Runtime& runtime) {
  const int64_t rank = runtime.rank();
  Numbers ones(8, 1);
  const Call fold = runtime
                        .parse(
                            "fencil f(q: float64[I, J], v: float64[K], s: float64) { s <- "
                            "fold(plus, 0) { q; v; }; }")
                        .call();
  for (const std::vector<int64_t>& origin : {std::vector<int64_t>{0, 0}, {0, 3 * rank}}) {
    fold.bind("q", decomposed(view(ones.data(), {0, 3}, {}, origin)))
        .bind("v", view(ones.data(), {8}))
        .run();
    CHECK(fold.scalar<int>("s") == 8);
  }

  // Each rank has two columns and a halo of two, and the ranks store them in different orders.
  const Call call = runtime
                        .parse(
                            "fencil f(u: float64[I, J], a: float64[I, J], b: float64[I, J]) {"
                            "a @ (J: 0 .. 6) <- u[J + 2]; b @ (J: 0 .. 6) <- a + u[J + 1]; }")
                        .call();
  const auto at = [&](int n, int64_t i, int64_t j) {
    return (rank + n) % 3 == 0 ? 4 * i + j : i + 3 * j;
  };
  std::array<Numbers, 3> arrays = {Numbers(12), Numbers(12), Numbers(12)};
  for (int n = 0; n < 3; ++n) {
    fencil_array array =
        decomposed(view(arrays[n].data(), {3, 4}, {at(n, 1, 0), at(n, 0, 1)}, {0, 2 * rank}));
    array.halo_after[1] = 2;
    call.bind(std::array{"u", "a", "b"}[n], array);
  }
  for (int64_t n = 0; n < 6; ++n)
    arrays[0][at(0, n >> 1, n & 1)] = static_cast<double>(100 * (n >> 1) + 2 * rank + (n & 1));
  call.run();
  CHECK(arrays[2][at(2, 2, 1)] == (rank == 3 ? 0 : 405 + 4 * rank));
}

void check_same_bits_when_mixed(const Runtime& runtime) {
  const auto result = [](const Runtime& on) {
    const Mesh mesh = on.mesh("icosahedral:R2B2");
    const Module module = on.parse(
        "fencil f(c: float64[Cell], v: float64[Vertex]) { v <- sum((c / 7)[V2C]); }", mesh);
    const Numbers c = noise(mesh.count("Cell"));
    const Field v = module.field("float64[Vertex]");
    module.call().bind("c", view(c.data(), {mesh.count("Cell")})).bind("v", v).run();
    Numbers sums(mesh.count("Vertex"));
    v.copy_to(view(sums.data(), {mesh.count("Vertex")}));
    if (on.ranks() > 1) {
      const Field foreign = on.parse("").field("float64[Cell]", {"Cell=1280"});
      check_fails(FENCIL_ERROR, "another mesh", [&] { module.call().bind("c", foreign); });
    }
    return sums;
  };
  CHECK(result(runtime) == result(Runtime()));
}

void check_lone_failures(const Runtime& runtime) {
  const Module module = runtime.parse("fencil f(a: float32, s: float32) { s <- a; }");
  const Call call = module.call();
  call.set("a", 1).run();
  fencil_call_set_double(call.get(), "a", runtime.rank() == 0 ? 1e300 : 2);
  check_fails(FENCIL_ERROR, "on rank 0", [&] { call.run(); });
  call.set("a", 3).run();
  check_fails(FENCIL_ERROR, "my own", [&] {
    runtime.rank() == 1 ? runtime.agree(FENCIL_ERROR, "my own") : call.compile();
  });
  Call other = module.call().set("a", 1);
  if (runtime.rank() == 3) other = {};
  CHECK(module.reload("fencil f(a: float32, s: float32) { s <- -a; }"));
  call.run();
  CHECK(call.scalar<int>("s") == -3);
}

/// Only the last rank sees every difference between the shapes: the others have two sets of
/// strides.
void check_many_shapes(const Runtime& runtime) {
  const Call call =
      runtime.parse("fencil f(u: float64[I], s: float64) { s <- fold(plus, 0) { u; }; }").call();
  const auto made = [&] {
    return call.statistic("compilations") + call.statistic("memory_hits") +
           call.statistic("disk_hits");
  };
  Numbers ones(8, 1);
  double after_first_round = 0;
  for (int round = 0; round < 2; ++round) {
    for (int64_t shape = 1; shape <= 4; ++shape) {
      const int64_t count = runtime.rank() == 3 ? shape : 2;
      call.bind("u", decomposed(view(ones.data(), {count}, {1 + shape % 2},
                                     {int64_t{2} * runtime.rank()})))
          .run();
      CHECK(call.scalar<double>("s") == 6 + shape);
    }
    if (round == 0) after_first_round = made();
  }
  CHECK(made() == after_first_round);
}

void check_owned_fields(const Runtime& runtime) {
  const Mesh mesh = runtime.mesh("icosahedral:R2B2");
  const Module module = runtime.parse(kGradDiv, mesh);
  const Numbers vn = noise(mesh.count("Edge") * 4);
  const Numbers w = noise(mesh.count("Cell") * 3);
  Numbers out(vn.size());
  const Call call = module.call();
  call.bind("vn", view(vn.data(), {mesh.count("Edge"), 4}))
      .bind("w", view(w.data(), {mesh.count("Cell"), 3}));
  call.bind("out", module.field("float64[Edge, K]", {"K=4"})).run();
  call.field("out").copy_to(view(out.data(), {mesh.count("Edge"), 4}));
  CHECK(out == grad_div(mesh, vn, w, 4));
  CHECK(call.parameters()[2].is_distributed);

  std::string edited = kGradDiv;
  CHECK(module.reload(edited.replace(edited.find("plus, 0"), 7, "minimum, -1e9")));
  call.run();
  CHECK(call.scalar<double>("total") == -1e9);
  // One rank's wrong argument fails the next run on all.
  const fencil_array weights = view(w.data(), {mesh.count("Cell"), 3});
  fencil_call_bind(call.get(), "w", runtime.rank() == 2 ? nullptr : &weights);
  check_fails(FENCIL_ERROR, "on rank 2 of 4", [&] { call.run(); });
  call.bind("w", weights).run();
}

}  // namespace

TEST_SUITE("ranks") {
  TEST_CASE("hosts on four ranks") {
    const Runtime runtime({"mpi=true", "distribute=always"});
    REQUIRE(runtime.ranks() == 4);
    for (const bool own_first : {false, true})
      CHECK_NOTHROW(check_decomposed_mesh(runtime, own_first));
    CHECK_NOTHROW(check_colorized_parts(runtime));
    CHECK_NOTHROW(check_wider_halos(runtime));
    CHECK_NOTHROW(check_decomposed_arrays(runtime));
    CHECK_NOTHROW(check_odd_parts(runtime));
    CHECK_NOTHROW(check_many_shapes(runtime));
    CHECK_NOTHROW(check_same_bits_when_mixed(runtime));
    CHECK_NOTHROW(check_lone_failures(runtime));
    CHECK_NOTHROW(check_owned_fields(runtime));
    runtime.finalize();
    check_fails(FENCIL_BAD_USAGE, "finalized", [&] { runtime.parse(""); });
  }
}

}  // namespace fencil::test
