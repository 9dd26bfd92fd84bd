// Compiled code: shared while it is loaded, kept on disk, and freed.
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "tests/api/support.hpp"
#include "tests/support/sanitizer.hpp"

namespace fencil::test {
namespace {

namespace fs = std::filesystem;

std::string adding(int number) {
  return "fencil f(u: float64[I, J]) { u <- u + " + std::to_string(number) + "; }";
}

/// Where the code came from.
std::string run(const Module& module, int adds, const List& options = {},
                const std::vector<int64_t>& strides = {}) {
  Numbers u(40, 1);
  const Call call = module.call("", options);
  call.bind("u", view(u.data(), {5, 8}, strides)).run();
  if (u != Numbers(40, 1 + adds)) return "a wrong result";
  return call.statistic("disk_hits") > 0     ? "disk"
         : call.statistic("memory_hits") > 0 ? "memory"
                                             : "new";
}

std::vector<fs::path> entries_in(const fs::path& folder) {
  std::vector<fs::path> entries;
  for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
    if (file.path().filename().string().size() == 64) entries.push_back(file.path());
  }
  return entries;
}

int64_t status_kilobytes(const std::string& key) {
  malloc_trim(0);
  const std::string status = read_text("/proc/self/status");
  return std::stoll(status.substr(status.find(key) + key.size() + 1));
}

}  // namespace

TEST_SUITE("api") {
  TEST_CASE("code is shared while it is loaded, and anything that changes it is a miss") {
    const TemporaryFolder folder;
    const Runtime runtime({"cache=" + folder.path().string()});
    {
      const Module module = runtime.parse(adding(1));
      CHECK(run(module, 1) == "new");
      CHECK(run(module, 1) == "memory");
      CHECK(run(runtime.parse("# The same.\n" + adding(1)), 1) == "memory");
    }
    CHECK(run(runtime.parse(adding(1)), 1) == "disk");
    CHECK(run(runtime.parse(adding(2)), 2) == "new");
    CHECK(run(runtime.parse(adding(1)), 1, {}, {1, 5}) == "new");
    const std::string fused = "fencil f(u: float64[I, J]) { u <- u * u + u; }";
    CHECK(run(runtime.parse(fused), 1) == "new");
    CHECK(run(runtime.parse(fused), 1, {"strict=true"}) == "new");
    std::vector<int64_t> integers(40);
    runtime.parse("fencil f(u: int64[I, J]) { u <- u + 1; }")
        .call()
        .bind("u", view(integers.data(), {5, 8}))
        .run();
    CHECK(integers[39] == 1);
  }

  TEST_CASE("a damaged, foreign or unwritable cache only costs time") {
    const TemporaryFolder folder;
    const Runtime runtime({"cache=" + folder.path().string()});
    const auto origin = [&] { return run(runtime.parse(adding(1)), 1); };
    CHECK(origin() == "new");
    const fs::path entry = entries_in(folder.path()).at(0);
    std::string bytes = read_text(entry);
    bytes[bytes.size() / 2] ^= 1;
    for (const std::string& damaged : {bytes, bytes.substr(0, 100), std::string()}) {
      write_text(entry, damaged);
      CHECK(origin() == "new");
      CHECK(origin() == "disk");
    }
    for (const fs::path& path : {entry, folder.path()}) {
      fs::permissions(path, fs::perms::others_write, fs::perm_options::add);
      CHECK(origin() == "new");
    }
    CHECK(run(Runtime({"cache=" + (entry / "below").string()}).parse(adding(1)), 1) == "new");
  }

  TEST_CASE(
      "the cache stays under its limit, keeps what is in use, and removes only its own files") {
    const TemporaryFolder folder;
    const fs::path other = folder.path() / (std::string(64, 'a') + ".txt");
    write_text(other, "not fencil's");
    const Runtime runtime({"cache=" + folder.path().string(), "cache_bytes=50000"});
    CHECK(run(runtime.parse(adding(0)), 0) == "new");
    for (int number = 1; number < 40; ++number) {
      CHECK(run(runtime.parse(adding(number)), number) == "new");
      CHECK(run(runtime.parse(adding(0)), 0) == "disk");
      CHECK(entries_in(folder.path()).size() <= 50000 / 4096);
    }
    CHECK(run(runtime.parse(adding(1)), 1) == "new");
    CHECK(fs::exists(other));
  }
}

TEST_SUITE("processes") {
  TEST_CASE("eight processes fill one cache, one is killed, and an entry is cut short") {
    const TemporaryFolder folder;
    const auto all_right = [&](int rounds) {
      const Runtime runtime({"cache=" + folder.path().string(), "threads=1"});
      for (int n = 0; n < 12 * rounds; ++n) {
        if (run(runtime.parse(adding(n % 12)), n % 12) == "a wrong result") return false;
      }
      return true;
    };
    std::vector<pid_t> children;
    for (int n = 0; n < 8; ++n) {
      children.push_back(fork());
      REQUIRE(children.back() >= 0);
      if (children.back() == 0) _exit(all_right(n == 0 ? 10000 : 3) ? 0 : 1);
    }
    while (entries_in(folder.path()).size() < 3) std::this_thread::yield();
    kill(children[0], SIGKILL);
    fs::resize_file(entries_in(folder.path())[0], 90);
    for (const pid_t child : children) {
      int status = -1;
      waitpid(child, &status, 0);
      CHECK((status == 0) == (child != children[0]));
    }
    CHECK(all_right(1));
    CHECK(entries_in(folder.path()).size() == 12);
    for (const fs::path& entry : entries_in(folder.path())) CHECK(fs::file_size(entry) > 90);
  }

  TEST_CASE("memory is flat over 2,000 cycles of loading, running and unloading" *
            doctest::skip(kIsSanitized)) {
    const Runtime runtime = uncached();
    const auto cycles = [&](int first, int count) {
      for (int n = first; n < first + count; ++n)
        REQUIRE(run(runtime.parse(adding(n)), n) == "new");
      return std::pair(status_kilobytes("RssAnon"), read_text("/proc/self/maps").size());
    };
    const auto [resident, maps] = cycles(1, 200);
    const auto [resident_after, maps_after] = cycles(201, 2000);
    MESSAGE("grew by ", resident_after - resident, " KiB");
    // One page of code kept in each cycle would be 8,000 KiB.
    CHECK(resident_after - resident < 500);
    CHECK(maps_after < maps + 2000);
  }
}

}  // namespace fencil::test
