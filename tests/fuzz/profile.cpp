// Saved profiles, through every report.
#include "runtime/tools/profile/profile.hpp"

#include "tests/fuzz/target.hpp"
#include "tests/fuzz/words.hpp"

int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace fencil;
  fuzz::accepts([&] {
    const Profile profile = parse_profile({data, size}, "input.json");
    Profile other = profile;
    other.ranks = {1};
    compare(profile, other);
    const Profile both = merge_ranks({profile, other});
    for (const char* format : {"text", "json", "html", "trace"}) render(both, format);
  });
  return 0;
}

size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t room, unsigned seed) {
  return fencil::fuzz::mutate_words(data, size, room, seed);
}
