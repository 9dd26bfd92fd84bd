// The parts of a failure, a host's own words for a remedy, and the origins of a generated text.
#include "tests/api/support.hpp"

namespace fencil::test {

TEST_SUITE("api") {
  TEST_CASE("the last failure in parts") {
    const std::string text = "fencil f(u: float64[Cell]) {\n  u <- u[Next[0]];\n}";
    const std::string declared = text + "\nconnectivity Next: Cell -> Cell;";
    const Runtime runtime({"cache=off", "remedy=give-table=press {F2} for {0}"});
    check_fails(FENCIL_ERROR, "\nnote: press {F2} for Next",
                [&] { runtime.parse(declared, {}, "a.fen").call(); });
    // Handing the message back keeps the parts.
    const std::string message = fencil_last_error();
    CHECK(fencil_runtime_agree(runtime.get(), FENCIL_ERROR, message.c_str()) == FENCIL_ERROR);
    CHECK(fencil_last_error() == message);
    const fencil_diagnostic& parts = *fencil_last_diagnostic();
    CHECK(std::string(parts.file) == "a.fen");
    CHECK(parts.line == 2);
    CHECK(parts.column == 10);
    CHECK(std::string(parts.excerpt) == "  u <- u[Next[0]];\n         ^~~~");
    CHECK(std::string(parts.cause) == "there is no table for the connectivity Next");
    CHECK(parts.report == nullptr);
    REQUIRE(parts.note_count == 1);
    CHECK(std::string(parts.notes[0].text) == "press {F2} for Next");
    CHECK(std::string(parts.notes[0].remedy) == "give-table");
    CHECK(std::string(parts.notes[0].arguments[0]) == "Next");
    CHECK(parts.notes[0].arguments[1] == nullptr);

    check_fails(FENCIL_ERROR, "note: choose one by its name",
                [&] { runtime.parse("fencil f() {} fencil g() {}").call(); });
    check_fails(FENCIL_ERROR, "fencil_mesh_set_table", [&] { uncached().parse(declared).call(); });
    check_fails(FENCIL_BAD_USAGE, "the kinds are", [&] { Runtime({"remedy=pray=now"}); });
  }

  TEST_CASE("a warning is data, and belongs to one version of a text") {
    const std::string text =
        "half(x) = 1/2 * x;\nfencil f(x: float64) { x <- half(x); } fencil g(y: float32) { y <- "
        "half(y); }";
    const Module module = uncached().parse(text, {}, "a.fen");
    REQUIRE(module.warnings().size() == 1);
    const char* message = nullptr;
    const fencil_diagnostic* parts = nullptr;
    REQUIRE(fencil_module_warning(module.get(), 0, &message, &parts) == FENCIL_OK);
    CHECK(std::string(message).starts_with("a.fen:1:11: warning: `1/2` divides integers"));
    CHECK(parts->column == 11);
    CHECK(parts->note_count == 1);
    module.call("f").initialize({"x=1/4"});
    CHECK(module.warnings().size() == 2);
    module.reload("fencil f(x: float64) { x <- x / 2; }");
    CHECK(module.warnings().empty());
    const fencil_generated_text generated = {text.c_str(), nullptr, nullptr, 0,
                                             nullptr,      0,       nullptr};
    CHECK(uncached().parse_generated(generated).warnings().empty());
  }

  TEST_CASE("a generated text shows its origins") {
    const std::string text =
        "fencil f(in_: float64[I], u: float64[I]) { u @ (I: 0 .. 3) <- in_[I + 1]; }";
    const fencil_source_file file = {"model.dsl", "# a model\nu = next(in)\n"};
    std::vector<fencil_origin> origins = {{0, -1, 0, 0},
                                          {static_cast<int64_t>(text.find("in_[")), 0, 14, 22}};
    const std::array<const char*, 2> names = {"in_=in", nullptr};
    const fencil_generated_text generated = {text.c_str(),   nullptr, &file,       1,
                                             origins.data(), 2,       names.data()};
    Numbers in(3), u(3);
    const Call call = uncached().parse_generated(generated).call();
    call.bind("in", view(in.data(), {3})).bind("u", view(u.data(), {3}));
    CHECK(call.parameters()[0].name == "in");
    check_fails(FENCIL_ERROR, "model.dsl:2:5: error: `in` has I: 0 .. 3", [&] { call.run(); });
    CHECK(std::string(fencil_last_diagnostic()->excerpt) == "u = next(in)\n    ^~~~~~~~");

    for (const fencil_origin bad : std::initializer_list<fencil_origin>{
             {-1, 0, 0, 0}, {999, 0, 0, 0}, {1, 1, 0, 0}, {1, 0, 2, 1}, {1, 0, 0, 99}}) {
      origins[1] = bad;
      check_fails(FENCIL_BAD_USAGE, "origin 1", [&] { uncached().parse_generated(generated); });
    }
  }
}

}  // namespace fencil::test
