// Lookup tables. One that is accepted must read back as it is printed.
#include "frontend/color/lookup_table.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/fuzz/words.hpp"

int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace fencil;
  const auto reprinted = [](std::string_view text) {
    return print_lookup_table(parse_lookup_table(text, "input.json"));
  };
  std::string printed;
  if (fuzz::accepts([&] { printed = reprinted({data, size}); }))
    expect(reprinted(printed) == printed, "a printed table reads back");
  return 0;
}

size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t room, unsigned seed) {
  return fencil::fuzz::mutate_words(data, size, room, seed);
}
