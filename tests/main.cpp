#define DOCTEST_CONFIG_IMPLEMENT
#include "tests/support/test_runner.hpp"
#include "tests/support/world.hpp"

int main(int argc, char** argv) try {
  const std::shared_ptr<fencil::Communicator> ranks = fencil::test::world();
  const int status = fencil::test::run_tests(argc, argv);
  if (ranks) ranks->close();
  return status;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
