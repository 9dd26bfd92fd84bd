#include <doctest/doctest.h>

#include "tests/support/world.hpp"

namespace fencil::test {

TEST_SUITE("ranks" * doctest::skip(!world())) {
  TEST_CASE("parts that are too long for one MPI_Allgatherv are gathered") {
    const auto length_of = [](int rank) { return rank == 1 ? size_t{1} << 27 : rank + 1; };
    const auto own = static_cast<char>(world()->rank());
    const std::vector<std::string> parts = world()->all_gather(std::string(length_of(own), own));
    for (int rank = 0; rank < world()->size(); ++rank) {
      CHECK(parts[rank].size() == length_of(rank));
      CHECK(parts[rank].find_first_not_of(static_cast<char>(rank)) == std::string::npos);
    }
  }
}

}  // namespace fencil::test
