// An input of the REPL handles only the names that it uses.
#include <doctest/doctest.h>

#include "frontend/text/parser.hpp"
#include "runtime/tools/repl/scope.hpp"

namespace fencil::test {

TEST_SUITE("run") {
  TEST_CASE("a fencil of a session is elaborated with only the definitions that it leads to") {
    session::Scope scope;
    scope.on_checked = [](const Fencil& /*fencil*/) {};
    const auto declare = [&](const std::string& text) {
      session::Scope::Trial trial(scope);
      scope.declare(parse(std::make_shared<Source>(Source{"typed", text})), false);
      trial.keep();
    };
    for (int n = 0; n < 30; ++n) declare(fmt::format("g{} = {};", n, n));
    declare(
        "abs(x) = x + g7; first = g1; fencil f(u: float64[I]) { u @ (I: first .. 3) <- abs(u); }");
    const auto names = [&] {
      std::vector<std::string> all;
      const Fencil fencil = scope.fencil("f");
      for (const syntax::Definition& each : fencil.file().definitions)
        all.push_back(each.name.text);
      return join(all);
    };
    CHECK(names() == "abs, first, g1, g7");
    CHECK_THROWS_AS(declare("vertical Z; extra = 1; g7 = abs(g2);"), Error);
    CHECK(names() == "abs, first, g1, g7");
    CHECK(!scope.definitions.contains("extra"));
    CHECK(scope.vertical == "K");
  }
}

}  // namespace fencil::test
