// Arrays, .npy files, and the staging of outputs.
#include <doctest/doctest.h>
#include <sys/stat.h>

#include <cmath>

#include "runtime/io/npy.hpp"
#include "runtime/io/output_files.hpp"
#include "tests/io/support.hpp"
#include "tests/support/files.hpp"

namespace fencil::test::io {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

std::string npy_bytes(const std::string& header, const std::string& data, char version = 1) {
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(header.size());
  return "\x93NUMPY"s + version + '\0' + length + header + data;
}

std::string header_of(const std::string& descr, const std::string& shape, bool fortran = false) {
  return fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}\n", descr,
                     fortran ? "True" : "False", shape);
}

Array read_bytes(const std::string& bytes) {
  const TemporaryFolder folder;
  write_text(folder.path() / "a.npy", bytes);
  return read_npy(folder.path() / "a.npy");
}

int64_t entries_in(const fs::path& folder) {
  return std::distance(fs::directory_iterator(folder), fs::directory_iterator());
}

bool has_nameless_files(const fs::path& folder) {
  return Descriptor(folder, O_WRONLY | O_TMPFILE, 0600).is_open();
}

}  // namespace

TEST_SUITE("io") {
  TEST_CASE("a transposition moves every element, across tile borders") {
    const Array array = counting(DType::Int16, {3, 37, 45}, {"a", "b", "c"});
    std::vector<int> order = {0, 1, 2};
    do {
      const Array result = transposed(array, order);
      CHECK(result.dimensions[0] == array.dimensions[order[0]]);
      int64_t wrong = 0;
      for (int64_t i = 0; i < array.size(); ++i) {
        const std::array<int64_t, 3> at = {i / (37 * 45), i / 45 % 37, i % 45};
        const int64_t to =
            (at[order[0]] * result.shape[1] + at[order[1]]) * result.shape[2] + at[order[2]];
        wrong += result.data<int16_t>()[to] != array.data<int16_t>()[i];
      }
      CHECK(wrong == 0);
    } while (std::ranges::next_permutation(order).found);
  }

  TEST_CASE("an impossible array is refused") {
    check_error([] { Array::zeros(DType::Float64, {1L << 40, 1L << 40}); }, {"too large"});
    check_error([] { Array::zeros(DType::Float64, {1L << 25, 1L << 25}); }, {"GiB of memory"});
    check_error([] { Array::zeros(DType::Float64, {-1}); }, {"negative"});
  }

  TEST_CASE(".npy files keep every type and shape") {
    const TemporaryFolder folder;
    const fs::path path = folder.path() / "größe.npy";
    for (int type = 0; type <= static_cast<int>(DType::Float64); ++type) {
      for (const std::vector<int64_t>& shape :
           {std::vector<int64_t>{}, {5}, {2, 0, 3}, {2, 3, 4}}) {
        const Array array = counting(static_cast<DType>(type), shape);
        write_npy(path, array);
        const Array back = read_npy(path);
        CHECK(back.dtype == array.dtype);
        CHECK(back.shape == shape);
        CHECK(back.bytes == array.bytes);
        CHECK((fs::file_size(path) - array.bytes.size()) % 64 == 0);
      }
    }
    write_npy(path, counting(DType::UInt8, {2}));
    CHECK(read_text(path).substr(10).starts_with(
        "{'descr': '|u1', 'fortran_order': False, 'shape': (2,), }"));
  }

  TEST_CASE(".npy versions, byte orders and element orders read alike") {
    const std::vector<double> expected = {1, 2, 3, 4, 5, 258};
    for (const char version : {'\1', '\2', '\3'}) {
      const Array little =
          read_bytes(npy_bytes(header_of("'<i2'", "(2, 3)"), "\1\0\2\0\3\0\4\0\5\0\2\1"s, version));
      const Array big_fortran = read_bytes(
          npy_bytes(header_of("'>i2'", "(2, 3)", true), "\0\1\0\4\0\2\0\5\0\3\1\2"s, version));
      CHECK(to_doubles(little) == expected);
      CHECK(to_doubles(big_fortran) == expected);
      CHECK(big_fortran.shape == std::vector<int64_t>{2, 3});
    }
    const Array bools =
        read_bytes(npy_bytes(R"({"shape":(2L,),"fortran_order":False,"descr":"|b1"})", "\0\7"s));
    CHECK(bools.bytes == std::vector{std::byte{0}, std::byte{1}});
  }

  TEST_CASE("float16 is widened exactly") {
    const Array array =
        read_bytes(npy_bytes(header_of("'>f2'", "(6,)"), "\x3c\0\xc1\0\0\1\x7b\xff\xfc\0\x7e\0"s));
    REQUIRE(array.dtype == DType::Float32);
    std::vector<double> values = to_doubles(array);
    CHECK(std::isnan(values.back()));
    values.pop_back();
    CHECK(values == std::vector<double>{1, -2.5, 0x1p-24, 65504, -HUGE_VAL});
  }

  TEST_CASE("a bad .npy file gets an error that names the cause") {
    const auto refused = [](const std::string& bytes, const std::string& cause) {
      check_error([&] { read_bytes(bytes); }, {"a.npy", cause});
    };
    refused("1 2 3 4 5 6", "not a .npy file");
    refused("PK\3\4 and so on", ".npz");
    refused(npy_bytes(header_of("'<f8'", "()"), "", 4), "version 4");
    refused(npy_bytes(header_of("'|O'", "(1,)"), "x"), "Python objects");
    refused(npy_bytes(header_of("'<c16'", "(1,)"), "x"), "complex");
    refused(npy_bytes(header_of("'<U3'", "(1,)"), "x"), "strings");
    refused(npy_bytes(header_of("[('a', '<f8')]", "(1,)"), "x"), "structured");
    refused(npy_bytes(header_of("'<f8'", "(-1,)"), ""), "damaged");
    refused(npy_bytes("{'descr': '<f8'}", ""), "damaged");
    refused(npy_bytes(header_of("'<f8'", "(4000000000, 4000000000)"), ""), "too large");
    refused(npy_bytes(header_of("'<f8'", "(4000000000,)"), ""), "truncated");
    const std::string whole = npy_bytes(header_of("'<i2'", "(2,)"), "abcd");
    for (size_t size = 6; size < whole.size(); ++size) refused(whole.substr(0, size), "truncated");

    const TemporaryFolder folder;
    check_error([&] { read_npy(folder.path()); }, {"directory"});
    check_error([&] { read_npy(folder.path() / "none.npy"); }, {"none.npy", "No such file"});
  }

  TEST_CASE("outputs change at commit and not before") {
    auto drafts = OutputFiles::Drafts::Nameless;
    SUBCASE("with no names") {}
    SUBCASE("with hidden names") { drafts = OutputFiles::Drafts::Hidden; }
    const TemporaryFolder folder;
    const fs::path old = folder.path() / "old.npy";
    const fs::path fresh = folder.path() / "fresh.nc";
    write_text(old, "old");
    const fs::perms usual = fs::status(old).permissions();
    fs::permissions(old, fs::perms{0604});
    OutputFiles::check_writable(fresh);
    for (const bool commit : {false, true}) {
      CHECK(entries_in(folder.path()) == 1);
      OutputFiles files(drafts);
      files.write_bytes(old, "new");
      files.write_bytes(fresh, "fresh");
      CHECK(entries_in(folder.path()) ==
            (drafts == OutputFiles::Drafts::Hidden || !has_nameless_files(folder.path()) ? 3 : 1));
      CHECK(read_text(old) == "old");
      if (commit) files.commit();
    }
    CHECK(read_text(old) == "new");
    CHECK(read_text(fresh) == "fresh");
    CHECK(fs::status(old).permissions() == fs::perms{0604});
    CHECK(fs::status(fresh).permissions() == usual);
    CHECK(entries_in(folder.path()) == 2);
  }

  TEST_CASE("an output goes where its symbolic link points, even if nothing is there yet") {
    const TemporaryFolder folder;
    fs::create_directory(folder.path() / "data");
    fs::create_symlink("data/real", folder.path() / "link");
    for (const char* text : {"first", "second"}) {
      OutputFiles files;
      files.write_bytes(folder.path() / "link", text);
      check_error([&] { files.write_bytes(folder.path() / "data/real", ""); }, {"two outputs"});
      files.commit();
      CHECK(fs::is_symlink(folder.path() / "link"));
      CHECK(read_text(folder.path() / "data/real") == text);
    }
  }

  TEST_CASE("an output that cannot be a file is refused") {
    const TemporaryFolder folder;
    const auto refused = [&](const char* name, const std::string& cause) {
      check_error([&] { OutputFiles::check_writable(folder.path() / name); },
                  {"cannot write", cause});
    };
    fs::create_symlink("loop", folder.path() / "loop");
    REQUIRE(mkfifo((folder.path() / "pipe").c_str(), 0600) == 0);
    refused(".", "directory");
    refused("no/such.nc", "No such file");
    refused("pipe", "not a regular file");
    refused("loop", "symbolic links");
    CHECK(entries_in(folder.path()) == 2);
  }
}

}  // namespace fencil::test::io
