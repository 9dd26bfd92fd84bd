#define DOCTEST_CONFIG_IMPLEMENT
#include "tests/support/test_runner.hpp"

int main(int argc, char** argv) try {
  return fencil::test::run_tests(argc, argv);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
