// The built command, as a shell sees it.
#include "tests/cli/shell.hpp"
#include "tests/support/scramble.hpp"

namespace fencil::test {
namespace {

constexpr const char* kAccumulate =
    "fencil add(a: float64[I, J], s: int32, b: float64[I, J], total: float64) {"
    "b <- b + a * s; total <- fold(plus, 0) { b; }; }";

}  // namespace

TEST_SUITE("cli") {
  TEST_CASE_FIXTURE(Shell, "steps go on from the last one, in every mode") {
    write_text(path("sum.fen"), kAccumulate);
    for (const std::string mode :
         {"", "--interpret", "--check", "--strict --threads 1", "--layout horizontal"}) {
      const nlohmann::json report =
          json("run sum.fen a=a.npy b=0 s=+2 --steps 010 --out b=b.npy " + mode);
      CHECK(numbers("b.npy") == Numbers{20, 40, 60, 80, 100, 120});
      CHECK(report.size() == 11);
      CHECK(report.at("results").dump() == R"({"total":420.0})");
      CHECK(report.at("step_ms").size() == 10);
      CHECK(report.at("compile_ms").is_number());
      CHECK(report.at("colorized").get<double>() == 0);
      CHECK(report.at("threads").get<int>() >= 1);
      CHECK(report.at("ranks").get<int>() == 1);
    }
    check_holds(succeed("run add.fen a=a.npy s=1"), "total = 21.0\n");
  }

  TEST_CASE_FIXTURE(Shell,
                    "a value may be an expression of indices, constants and earlier values") {
    write_text(path("two.fen"), std::string(kAccumulate) + "ten = 10; fencil other() {}");
    succeed(
        "run two.fen --entry add s=3 'a=ten * index(I) + index(J) + s' 'b=cos(pi) * a' --size I=2 "
        "--size J=2 --out b=b.npy");
    CHECK(numbers("b.npy") == Numbers{6, 8, 26, 28});
  }

#if defined(__x86_64__)
  TEST_CASE_FIXTURE(Shell, "FENCIL_CPU names the instructions that kernels may use") {
    const auto with = [this](const char* cpu) {
      return shell(fmt::format(
          "FENCIL_CPU={} '" FENCIL_COMMAND "' ir add.fen a=a.npy s=1 --after asm", cpu));
    };
    const Result oldest = with("sse");
    CHECK(oldest.out.find("xmm") != std::string::npos);
    CHECK(oldest.out.find("ymm") == std::string::npos);
    if (__builtin_cpu_supports("avx2")) {
      const Result avx2 = with("avx2");
      CHECK(avx2.out.find("ymm") != std::string::npos);
      CHECK(avx2.out.find("zmm") == std::string::npos);
    }
    const Result unknown = with("neon");
    CHECK(unknown.status == 1);
    check_holds(unknown.err, "here it may be native, sse");
  }
#endif

  TEST_CASE_FIXTURE(Shell, "tuples are given and written by component") {
    write_text(path("t.fen"),
               "fencil t(p: {float64[I, J], int32}, q: {float64, bool}[I, J], r: {int32, bool}) {"
               "q <- {p[0] * p[1], p[0] > 3}; r <- {p[1], true}; }");
    CHECK(json("run t.fen p.0=a.npy 'p[1]=2' --out q=q.nc --out q.1=q.npy")["results"].dump() ==
          R"({"r":[2,true]})");
    CHECK(numbers("q.npy") == Numbers{0, 0, 0, 1, 1, 1});
    succeed("run t.fen p.0=q.nc:q_0 p.1=1 --out q.0=q.npy");
    CHECK(numbers("q.npy") == Numbers{2, 4, 6, 8, 10, 12});
  }

  TEST_CASE_FIXTURE(Shell, "a netCDF variable is matched by its dimensions") {
    write_text(path("swapped.fen"), "fencil f(a: float64[J, I]) {}");
    succeed("run add.fen a=a.npy s=1 --out b=b.nc");
    succeed("run swapped.fen a=b.nc --out a=swapped.npy");
    CHECK(numbers("swapped.npy") == Numbers{1, 4, 2, 5, 3, 6});
    write_text(path("other.fen"), "fencil f(a: float64[X, Y]) {}");
    refuse("run other.fen a=b.nc:b", 1, "name each axis like its dimension");
  }

  TEST_CASE_FIXTURE(Shell, "xarray and CDO open the output") {
    write_text(path("f.fen"), "fencil f(t: float64[Cell, K]) {}");
    succeed(
        "run f.fen --mesh icosahedral:R2B2 't=index(K) + sin(clat)' --size K=2 --out t=t.nc --out "
        "t=t.npy");
    const Result python = shell(
        "/usr/bin/python3 -c \"import numpy, xarray; t = xarray.open_dataset('t.nc').t;"
        "print(t.dims, (t.values.T == numpy.load('t.npy')).all(), abs(t[0] - "
        "numpy.sin(t.clat)).max().item() < 1e-12)\"");
    INFO(python.err);
    CHECK(python.out == "('K', 'cell') True True\n");
    const Result cdo = shell("cdo -s outputf,%.4f -fldmean -sellevidx,2 t.nc");
    INFO(cdo.err);
    CHECK(cdo.out == "1.0000\n");
  }

  TEST_CASE_FIXTURE(Shell, "a declared connectivity takes its table from a file") {
    write_text(path("n.fen"), "connectivity N: A -> A; fencil f(x: int64[A]) { x <- sum(x[N]); }");
    write_npy(path("n.npy"), array_of(DType::Int32, {3, 2}, {1, 2, -1, 0, 0, 1}));
    succeed("run n.fen N=n.npy 'x=power(10, index(A))' --out x=x.npy");
    CHECK(numbers("x.npy") == Numbers{110, 1, 11});
    refuse("run n.fen x=1", 1, "give it as N=table.npy");
  }

  TEST_CASE_FIXTURE(Shell, "a table of an MPAS file" * doctest::skip(!have_shared())) {
    write_text(path("e.fen"),
               "connectivity E2E: Edge -> Edge;"
               "fencil f(nEdgesOnEdge: int32[Edge], right: int64) {"
               "right <- fold(plus, 0) { sum(1[E2E]) == nEdgesOnEdge; }; }");
    const std::string file = shared_path("meshes/mpas_QU_162.nc");
    CHECK(
        json(fmt::format("run e.fen --mesh '{0}' 'E2E={0}:edgesOnEdge'", file))["results"].dump() ==
        R"({"right":480})");
  }

  TEST_CASE_FIXTURE(Shell, "wrong programs and data exit with 1 and leave outputs as they were") {
    write_text(path("syntax.fen"), "fencil f(b: float64) {\n b <- 1 +;\n}");
    write_text(path("bounds.fen"),
               "fencil f(a: float64[I, J], b: float64[I, J]) { b <- a[I + 1]; }");
    write_text(path("guard.fen"),
               "fencil f(a: float64[I, J], b: float64[I, J]) { b <- a[I = int32(a)]; }");
    write_npy(path("flat.npy"), vector_of({1, 2}));
    write_npy(path("s.npy"), array_of(DType::Float64, {}, {1.5}));
    write_text(path("cut.npy"), read_text(path("a.npy")).substr(0, 140));
    write_text(path("old.npy"), "old");
    write_text(path("old.nc"), "old");
    const std::map<std::string, std::string> faults = {
        {"syntax.fen", "syntax.fen:2:10: error: expected an expression"},
        {"absent.fen", "cannot read absent.fen"},
        {"bounds.fen a=a.npy", "`a` has I: 0 .. 2, but this needs I: 1 .. 3"},
        {"guard.fen a=a.npy --check", "reaches `b` at [I = 0, J = 1]"},
        {"add.fen s=1", "the input `a: float64[I, J]` has no value"},
        {"add.fen a=1 s=1", "--size I=N"},
        {"add.fen a=1 s=1 --size I=1 J=2", "--size J=N"},
        {"add.fen a=flat.npy s=1", "`a` is float64[I, J], but flat.npy has the shape (2"},
        {"add.fen a=cut.npy s=1", "cut.npy"},
        {"add.fen a=a.npy s=s.npy", "`s` is int32, but s.npy holds float64"},
        {"add.fen a=a.npy s=1.5", "cannot hold 1.5"},
        {"add.fen a=wind.csv s=1", "fields come from .npy and netCDF files"},
        {"add.fen a=a.npy s=1 totl=0", "did you mean `total`?"},
        {"add.fen a=a.npy s=1 --mesh a.npy", "a.npy"},
        {"add.fen a=a.npy s=cell_are --mesh torus:3x3", "did you mean `cell_area`?"},
        {"add.fen a=a.npy s=1 --out a=absent/a.npy", "cannot write absent/a.npy"},
        {"add.fen a=a.npy s=1 --out a=old.npy", "can hold only one field"},
        {"add.fen a=1 s=1 --size I=99999999999 --size J=99999999", "too large"}};
    const auto files = [&] {
      return std::distance(std::filesystem::directory_iterator(path("")), {});
    };
    succeed("--version");
    const auto before = files();
    for (const auto& [words, part] : faults)
      refuse("run " + words + " --json --out b=old.npy --out b=old.nc", 1, part);
    CHECK(read_text(path("old.npy")) == "old");
    CHECK(read_text(path("old.nc")) == "old");
    CHECK(files() == before);
  }

  TEST_CASE_FIXTURE(Shell, "bad usage exits with 2") {
    refuse("", 2, "give a command");
    refuse("rum add.fen", 2, "`rum` is not a command");
    refuse("run", 2, "FILE is required");
    refuse("run add.fen --fast", 2, "--fast");
    refuse("run add.fen a.npy", 2, "NAME=VALUE");
    refuse("run add.fen s=1 s=2", 2, "two values");
    refuse("run add.fen --size I=-1", 2, "is not a count");
    refuse("run add.fen --threads 0", 2, "--threads");
    refuse("ir add.fen --after nothing", 2, "colorize");
  }

  TEST_CASE_FIXTURE(Shell, "ir shows every stage") {
    check_holds(succeed("ir nabla2.fen"), "fencil nabla2(");
    check_holds(succeed("ir nabla2.fen --after deduce-colors"), "vn: 3, to_cell: 2, to_vertex: 1");
    check_holds(succeed("ir nabla2.fen vn=1 --after colorize"), "vn_2: float64[I, J, K]");
    check_holds(succeed("ir nabla2.fen --after colorize --lattice '" FENCIL_SOURCE_DIR
                        "/examples/lattices/kagome.json'"),
                "vn_5: float64[I, J, K]");
    check_holds(succeed("ir add.fen --after plan"), "kernel 0");
    check_holds(succeed("ir add.fen --after llvm"), " x double>");
    check_holds(succeed("ir add.fen --after asm"), ".text");
  }

  TEST_CASE_FIXTURE(Shell, "mesh writes a grid and a lookup table that run reads") {
    check_holds(succeed("mesh icosahedral:R2B2 --out grid.nc --lattice-out table.json"),
                "1280 cells, 1920 edges, 642 vertices");
    const std::string words = fmt::format("run {} 'vn=sin(elon)' --size K=1 --strict ", kExample);
    succeed(words + "--mesh icosahedral:R2B2 --out out=generated.npy");
    succeed(words + "--mesh grid.nc --lattice table.json --out out=read.npy");
    CHECK(difference(numbers("read.npy"), numbers("generated.npy")) == std::string());
  }

  TEST_CASE_FIXTURE(Shell, "nabla2 is colorized on a sphere in any order") {
    CHECK(colorized("icosahedral:R2B6") >= 0.9);
    write_icon_grid(path("scrambled.nc"), *scramble(*Mesh::open("icosahedral:R2B6"), 1));
    CHECK(colorized("scrambled.nc") >= 0.9);
  }

  TEST_CASE_FIXTURE(Shell, "nabla2 is colorized on ICON's files" * doctest::skip(!have_shared())) {
    CHECK(colorized(shared_path("meshes/generated_icon_R3B2.nc")) >= 0.5);
    CHECK(colorized(shared_path("meshes/icon_lam_ch_4444.nc")) >= 0.5);
  }

  // A solid-body rotation and the gradient of sin(lat) each test one of the two terms. Both have
  // the eigenvalue -2 / radius^2. The scheme reaches it in the mean by area, and not at every edge.
  TEST_CASE_FIXTURE(Shell, "the example gives the Laplacian of analytic winds") {
    constexpr double kRadius = 6371229;
    const auto mesh = Mesh::open("icosahedral:R2B4");
    const Numbers length = to_doubles(mesh->variable("edge_length"));
    const Numbers dual_length = to_doubles(mesh->variable("dual_edge_length"));
    for (const std::string direction : {"zonal", "meridional"}) {
      INFO(direction);
      succeed(
          fmt::format("run {} --mesh icosahedral:R2B4 --size K=1 'vn=cos(elat) * "
                      "{}_normal_primal_edge' --out vn=vn.npy --out out=out.npy",
                      kExample, direction));
      const Numbers vn = numbers("vn.npy");
      const Numbers out = numbers("out.npy");
      double product = 0;
      double norm = 0;
      for (size_t e = 0; e < vn.size(); ++e) {
        product += length[e] * dual_length[e] * vn[e] * out[e];
        norm += length[e] * dual_length[e] * vn[e] * vn[e];
      }
      CHECK(product / norm * kRadius * kRadius == doctest::Approx(-2).epsilon(0.01));
    }
  }
}

}  // namespace fencil::test
