// The command under mpirun.
#include "tests/cli/shell.hpp"
#include "tests/support/sanitizer.hpp"

namespace fencil::test {
namespace {

constexpr const char* kLaunch = "timeout 120 '" FENCIL_SOURCE_DIR "/scripts/mpirun-local' ";
constexpr const char* kCommand = "'" FENCIL_COMMAND "' ";

nlohmann::json on_ranks(const Shell& shell, int ranks, const std::string& words,
                        const std::string& wrapper = {}) {
  const Result result = shell.shell(fmt::format("{}--bind-to none -n {} {} {} run {} --json",
                                                kLaunch, ranks, wrapper, kCommand, words));
  INFO(words);
  INFO(result.err);
  REQUIRE(result.status == 0);
  return nlohmann::json::parse(result.out);
}

/// Ranks 0 and 2 get `usual`, and rank 1 gets `odd`, after `wrapper`.
void refuse(const Shell& shell, const std::string& usual, const std::string& odd, int status,
            const std::string& part, const std::string& wrapper = {}) {
  const Result result =
      shell.shell(fmt::format("{0}-n 1 {1}run {2} : -n 1 {4} {1}run {3} : -n 1 {1}run {2}", kLaunch,
                              kCommand, usual, odd, wrapper));
  INFO(odd);
  CHECK(result.status == status);
  CHECK(result.out.empty());
  check_holds(result.err, part);
  CHECK(result.err.find("error: ") == result.err.rfind("error: "));
}

constexpr const char* kSmooth = R"(
fencil smooth(u: float64[I, J, K], total: float64) {
  u @ (I: 1 .. hi(u, I) - 1, J: 1 .. hi(u, J)) <- (u[I - 1] + u[I + 1] + u[I + 1, J - 1]) / 3;
  total <- fold(plus, total) { u; };
})";

constexpr const char* kRipple = "'u=sin(float64(index(I) * index(J) + index(K)))' ";

}  // namespace

TEST_SUITE("mpirun") {
  TEST_CASE("files have the same bytes for every number of ranks and threads") {
    const Shell shell;
    write_text(shell.path("smooth.fen"), kSmooth);
    const std::string cartesian = std::string(
                                      "smooth.fen --size I=90 --size J=70 --size K=17 --steps 3 "
                                      "--out u=u.nc --out u=u.npy ") +
                                  kRipple;
    const std::string mesh =
        std::string(kExample) +
        " --mesh icosahedral:R2B4 --size K=9 --steps 2 --out out=u.nc --out out=u.npy "
        "'vn=sin(float64(index(Edge) + index(K)))'";
    for (const std::string& words : {cartesian, mesh}) {
      std::filesystem::remove(shell.path("u.nc"));
      const nlohmann::json alone = shell.json("run " + words);
      const std::array files = {read_text(shell.path("u.nc")), read_text(shell.path("u.npy"))};
      CHECK(alone["distributed"].empty());
      for (const auto& [ranks, flags] :
           {std::pair(2, " --threads 2"), std::pair(3, " --layout horizontal"),
            std::pair(6, " --partition blocks")}) {
        std::filesystem::remove(shell.path("u.nc"));
        std::filesystem::remove(shell.path("u.npy"));
        const nlohmann::json report = on_ranks(shell, ranks, words + flags + " --no-cache");
        CHECK(report["ranks"] == ranks);
        CHECK(report["compiling_ranks"] == 1);
        CHECK(report["messages"] > 0);
        CHECK(report["results"] == alone["results"]);
        CHECK((read_text(shell.path("u.nc")) == files[0] &&
               read_text(shell.path("u.npy")) == files[1]));
      }
    }
  }

  TEST_CASE("each rank reads its slice, however the file is laid out") {
    const Shell shell;
    write_text(shell.path("keep.fen"),
               "fencil keep(u: float64[I, J, K], c: float64[K, Cell]) { u <- u; c <- c; }");
    const std::string words = "keep.fen --mesh icosahedral:R2B3 ";
    shell.succeed("run " + words + kRipple +
                  "'c=index(Cell) * 100 + index(K)' --size I=90 --size J=70 --size K=33 "
                  "--out u=all.nc --out c=all.nc --out u=u.npy --out c=c.npy");
    REQUIRE(shell
                .shell("/usr/bin/python3 -c \"import numpy as n; n.save('uf', "
                       "n.asfortranarray(n.load('u.npy')).astype('>f8'));"
                       " n.save('cf', n.asfortranarray(n.load('c.npy')).astype('i4'))\"")
                .status == 0);
    for (const char* inputs : {"u=all.nc:u c=all.nc:c", "u=u.npy c=c.npy --partition blocks",
                               "u=uf.npy c=cf.npy --no-colorize"}) {
      CHECK(on_ranks(shell, 4, words + inputs + " --out u=u2.npy --out c=c2.npy")["distributed"]
                .size() == 2);
      CHECK(shell.numbers("u2.npy") == shell.numbers("u.npy"));
      CHECK(shell.numbers("c2.npy") == shell.numbers("c.npy"));
    }
  }

  TEST_CASE("small fields stay replicated, unless a flag says otherwise") {
    const Shell shell;
    write_text(shell.path("mix.fen"),
               "fencil mix(u: float64[I, J], edge: float64[J], k: float64[K]) { edge <- u[I = 0] + "
               "k[K = 1]; }");
    const std::string words =
        "mix.fen u=1 k=2 --size I=100 --size J=50 --size K=2 --out edge=e.npy";
    CHECK(on_ranks(shell, 2, words)["distributed"] == nlohmann::json{"u"});
    CHECK(shell.numbers("e.npy") == Numbers(50, 3));
    CHECK(on_ranks(shell, 2, words + " --distribute always")["distributed"].size() == 2);
    CHECK(on_ranks(shell, 2, words + " --distribute never")["messages"] == 0);
  }

  TEST_CASE("no rank ever holds a whole field" * doctest::skip(kIsSanitized)) {
    const Shell shell;
    write_text(shell.path("smooth.fen"), kSmooth);
    write_text(shell.path("peak.py"),
               "import os, resource, subprocess, sys\n"
               "status = subprocess.call(sys.argv[1:], close_fds=False)\n"
               "with open('peaks', 'a') as f: "
               "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=f)\n"
               "sys.exit(status)\n");
    const auto peak = [&](const std::string& words) {
      std::filesystem::remove(shell.path("peaks"));
      on_ranks(shell, 8, "smooth.fen " + words, "/usr/bin/python3 peak.py");
      std::istringstream lines(read_text(shell.path("peaks")));
      return 1024 * *std::max_element(std::istream_iterator<int64_t>(lines), {});
    };
    constexpr int64_t kField = 512 * 512 * 64 * 8;
    const int64_t empty = peak("u=1 --size I=9 --size J=9 --size K=9");
    // A slice, and a copy of it since the statement works in place.
    CHECK(peak("u=1 --size I=512 --size J=512 --size K=64 --out u=u.nc") - empty < kField * 0.4);
    CHECK(peak("u=u.nc --out u=u.npy") - empty < kField * 0.4);
  }

  TEST_CASE("on a mesh a rank has memory for little more than its slice, in either layout") {
    const Shell shell;
    for (const char* flags :
         {"--size K=40", "--size K=40 --layout horizontal", "--size K=40 --no-colorize"}) {
      const std::string words =
          std::string(
              "nabla2.fen vn=1 to_cell=1 to_vertex=1 across=1 along=1 --mesh icosahedral:R2B6 ") +
          flags;
      const double alone = shell.json("run " + words)["field_bytes"];
      CHECK_MESSAGE(on_ranks(shell, 8, words)["field_bytes"] < 1.3 * alone / 8, flags);
    }
  }

  TEST_CASE("a failure on one rank ends all of them with one message, and keeps the old output") {
    const Shell shell;
    write_text(shell.path("b.npy"), "old");
    write_text(shell.path("broken.fen"), "fencil add(a: float64[I]) { a <- ; }");
    write_text(shell.path("other.fen"),
               "fencil add(a: float64[I, J], s: int32, b: float64[I, J]) { b <- a; }");
    const std::string rest = " --out b=b.npy --distribute always";
    const std::string usual = "add.fen a=a.npy s=2" + rest;
    refuse(shell, usual, "add.fen a=gone.npy s=2" + rest, 1,
           "gone.npy: No such file or directory\nnote: on rank 1 of 3");
    refuse(shell, usual, "broken.fen" + rest, 1, "broken.fen:1:");
    refuse(shell, usual, "other.fen a=a.npy s=2" + rest, 1, "do not have the same program");
    refuse(shell, usual, "add.fen a=a.npy s=3" + rest, 1, "do not have the same");
    refuse(shell, usual, usual + " --steps 2", 1, "number of steps");
    refuse(shell, usual, usual + " --mesh torus:4x4", 1, "do not have the same mesh");
    refuse(shell, usual + " --out a=no/b.npy", usual, 1, "cannot write no/b.npy");
    const std::string large = "add.fen a=0 s=2 --size I=40000 --size J=40000" + rest;
    if (!kIsSanitized) refuse(shell, large, large, 1, "GiB of memory", "prlimit --as=3000000000");
    CHECK(read_text(shell.path("b.npy")) == "old");
  }

  TEST_CASE("a wrong flag on one rank ends all of them with one message") {
    const Shell shell;
    const std::string usual = "add.fen a=a.npy s=2 --distribute always";
    refuse(shell, usual, usual + " --stps 2", 2, "--stps");
    refuse(shell, usual, usual + " --steps two", 2, "`two` is not a count");
    refuse(shell, usual, usual + " --every 2", 2, "--every needs --out");
  }

  TEST_CASE("a write that fails half way does not leave the other ranks waiting") {
    const Shell shell;
    write_text(shell.path("b.npy"), "old");
    const Result result =
        shell.shell(fmt::format("{}-n 3 prlimit --fsize=20000000 {}run add.fen a=1 s=1 --size "
                                "I=2000 --size J=2000 --out b=b.npy",
                                kLaunch, kCommand));
    CHECK(result.status == 1);
    check_holds(result.err, "File too large");
    CHECK(read_text(shell.path("b.npy")) == "old");
  }

  TEST_CASE("autotuning makes one choice for all ranks") {
    const Shell shell;
    write_text(shell.path("smooth.fen"), kSmooth);
    const std::string words =
        std::string("smooth.fen --size I=90 --size J=70 --size K=4 ") + kRipple;
    for (int round = 0; round < 2; ++round)
      CHECK(on_ranks(shell, 3, words + "--autotune", "env FENCIL_CACHE_DIR=cache")["results"] ==
            shell.json("run " + words)["results"]);
  }

  TEST_CASE("without mpirun MPI is not started") {
    const Shell shell;
    // With these settings, neither Open MPI nor MPICH could start.
    const std::string line =
        fmt::format("OMPI_MCA_pml=none UCX_TLS=none {}run add.fen a=a.npy s=2", kCommand);
    CHECK(shell.shell(line).status == 0);
    CHECK(shell.shell(fmt::format("{}-n 2 env {}", kLaunch, line)).status != 0);
  }
}

}  // namespace fencil::test
