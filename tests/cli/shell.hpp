// Runs the built command in a folder of its own.
#pragma once

#include <doctest/doctest.h>
#include <sys/wait.h>

#include <nlohmann/json.hpp>

#include "runtime/io/npy.hpp"
#include "tests/run/checks.hpp"
#include "tests/support/files.hpp"

namespace fencil::test {

inline constexpr const char* kExample = "'" FENCIL_SOURCE_DIR "/examples/nabla2.fen'";

struct Result {
  int status;
  std::string out;
  std::string err;
};

/// A folder to work in, with add.fen and nabla2.fen.
class Shell {
 public:
  Shell() {
    std::filesystem::create_directory(path("cache"));
    write_text(path("add.fen"),
               "fencil add(a: float64[I, J], s: int32, b: float64[I, J], total: float64) {"
               "b <- a * s; total <- fold(plus, 0) { b; }; }");
    write_text(path("nabla2.fen"), kNabla2);
    write_npy(path("a.npy"), array_of(DType::Float64, {2, 3}, {1, 2, 3, 4, 5, 6}));
  }

  std::filesystem::path path(const std::string& name) const { return folder_.path() / name; }
  Numbers numbers(const std::string& name) const { return to_doubles(read_npy(path(name))); }

  Result shell(const std::string& line) const {
    const int status =
        std::system(fmt::format("cd '{}' && export FENCIL_CACHE_DIR=cache && {} >stdout 2>stderr",
                                folder_.path().string(), line)
                        .c_str());
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read_text(path("stdout")),
            read_text(path("stderr"))};
  }

  Result fencil(const std::string& words) const { return shell("'" FENCIL_COMMAND "' " + words); }

  std::string succeed(const std::string& words) const {
    const Result result = fencil(words);
    INFO(words);
    INFO(result.err);
    REQUIRE(result.status == 0);
    CHECK(result.err.empty());
    return result.out;
  }

  nlohmann::json json(const std::string& words) const {
    return nlohmann::json::parse(succeed(words + " --json"));
  }

  void refuse(const std::string& words, int status, const std::string& part) const {
    INFO(words);
    const Result result = fencil(words);
    CHECK(result.status == status);
    CHECK(result.out.empty());
    check_holds(result.err, part);
  }

  double colorized(const std::string& mesh) const {
    return json("run nabla2.fen vn=1 to_cell=1 to_vertex=1 across=1 along=1 --size K=4 --mesh '" +
                mesh + "'")["colorized"];
  }

 private:
  TemporaryFolder folder_;
};

}  // namespace fencil::test
