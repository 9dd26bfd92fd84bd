// Entries of the disk cache. A hit must give the parts that would be stored as an entry again.
#include <sys/stat.h>

#include "jit/code/codegen.hpp"
#include "jit/code/disk_cache.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/support/files.hpp"

/// In place of SHA-256, which no fuzzer gets past.
std::string fencil::digest(std::string_view /*bytes*/) { return "00000000"; }

int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace fencil;
  static const test::TemporaryFolder folder;
  const std::filesystem::path entry = folder.path() / digest("key");
  test::write_text(entry, {data, size});
  chmod(entry.c_str(), S_IRUSR | S_IWUSR);
  const DiskCache cache(folder.path(), 1 << 16);
  const auto parts = cache.find("key");
  if (!parts) return 0;
  for (const std::string& part : *parts) split_parts(part);
  cache.store("key", *parts);
  expect(cache.find("key") == parts, "an entry reads back");
  return 0;
}
