// A bad argument gets a status and a message, and nothing is written.
#include "tests/api/support.hpp"

namespace fencil::test {
namespace {

/// Calls `function` with `good`, each pointer of which is null in its turn.
template <typename... Parameters, typename... Good>
void check_nulls(fencil_status (*function)(Parameters...), std::initializer_list<size_t> optional,
                 Good... good) {
  for (size_t turn = 0; turn < sizeof...(good); ++turn) {
    std::tuple<Parameters...> arguments(good...);
    bool is_null = false;
    size_t n = 0;
    const auto spoil = [&]<typename T>(T& argument) {
      if constexpr (std::is_pointer_v<T>) {
        if (n == turn) argument = nullptr;
        is_null = is_null || n == turn;
      }
      ++n;
    };
    std::apply([&](auto&... each) { (spoil(each), ...); }, arguments);
    if (!is_null || std::ranges::count(optional, turn) > 0) continue;
    CAPTURE(turn);
    CHECK(std::apply(function, arguments) == FENCIL_BAD_USAGE);
    CHECK(std::string(fencil_last_error()).ends_with("is null"));
  }
}

}  // namespace

TEST_SUITE("api") {
  TEST_CASE("null pointers") {
    const Runtime runtime = uncached();
    const Mesh mesh = runtime.mesh("torus:4x4");
    const Mesh blank = runtime.mesh();
    const Module module = runtime.parse("fencil f(u: int32[I], s: float64) { u <- 1; }", mesh);
    const Field field = module.field("int32[I]", {"I=2"});
    const Call call = module.call();
    call.bind("u", field).set("s", 1);
    std::array<int32_t, 2> numbers = {0, 0};
    fencil_array row = view(numbers.data(), {2});
    fencil_array table = view(numbers.data(), {1, 2});
    fencil_array result{};
    const std::array<const char*, 2> sizes = {"I=2", nullptr};
    const char* const* none = nullptr;
    const char* text = nullptr;
    fencil_runtime* new_runtime = nullptr;
    fencil_mesh* new_mesh = nullptr;
    fencil_module* new_module = nullptr;
    fencil_field* new_field = nullptr;
    fencil_call* new_call = nullptr;
    fencil_parameter parameter{};
    int64_t count = 0;
    int flag = 0;
    double value = 0;
    check_nulls(fencil_runtime_create, {0}, none, &new_runtime);
    check_nulls(fencil_runtime_finalize, {}, runtime.get());
    check_nulls(fencil_runtime_info, {1, 2, 3}, runtime.get(), &flag, &flag, &flag);
    check_nulls(fencil_runtime_cache_problem, {}, runtime.get(), &text);
    check_nulls(fencil_runtime_agree, {2}, runtime.get(), FENCIL_OK, "");
    check_nulls(fencil_mesh_create, {1, 2}, runtime.get(), "torus:4x4", none, &new_mesh);
    check_nulls(fencil_mesh_set_table, {}, blank.get(), "C2E", &table, 0);
    check_nulls(fencil_mesh_read_table, {}, blank.get(), "C2E", "Cell", "Edge", "table.npy");
    check_nulls(fencil_mesh_set_owners, {}, blank.get(), "Cell", &row, &row, 0);
    check_nulls(fencil_mesh_count, {}, mesh.get(), "Cell", &count);
    check_nulls(fencil_mesh_table, {}, mesh.get(), "C2E", &result);
    check_nulls(fencil_mesh_variable, {}, mesh.get(), "cell_area", &result);
    check_nulls(fencil_mesh_describe, {}, mesh.get(), &text);
    check_nulls(fencil_mesh_save, {1, 2}, mesh.get(), "", "");
    check_nulls(fencil_mesh_prepare, {}, mesh.get());
    check_nulls(fencil_mesh_save_renumbered, {1, 2}, mesh.get(), "", "");
    check_nulls(fencil_module_load, {1, 3}, runtime.get(), mesh.get(), "f.fen", none, &new_module);
    check_nulls(fencil_module_parse, {1, 3, 4}, runtime.get(), mesh.get(), "", "", none,
                &new_module);
    check_nulls(fencil_module_reload, {1, 2}, module.get(), "", &flag);
    check_nulls(fencil_module_entry, {}, module.get(), 0, &text);
    check_nulls(fencil_module_connectivity, {}, module.get(), "C2E", &text, &text);
    check_nulls(fencil_module_print, {1, 3, 4, 5}, module.get(), "f", "core", none, none, none,
                &text);
    check_nulls(fencil_field_create, {2, 3}, module.get(), "int32[I]", sizes.data(), none,
                &new_field);
    check_nulls(fencil_field_copy_from, {}, field.get(), &row);
    check_nulls(fencil_field_copy_to, {}, field.get(), &row);
    check_nulls(fencil_field_view, {2}, field.get(), &result, &text);
    check_nulls(fencil_call_create, {1, 2}, module.get(), "f", none, &new_call);
    check_nulls(fencil_call_parameter, {}, call.get(), 0, &parameter);
    check_nulls(fencil_call_entry, {}, call.get(), &text);
    check_nulls(fencil_call_is_compiling, {}, call.get(), &flag);
    check_nulls(fencil_call_get_double, {}, call.get(), "s", &value);
    check_nulls(fencil_call_get_field, {}, call.get(), "u", &new_field);
    check_nulls(fencil_call_print, {}, call.get(), "core", &text);
    check_nulls(fencil_call_statistic, {}, call.get(), "threads", &value);
    check_nulls(fencil_call_save, {1}, call.get(), none, 1);
    check_nulls(fencil_call_initialize, {1, 2}, call.get(), none, none);
    check_nulls(fencil_call_freeze, {}, call.get(), "s", 1);
    check_nulls(fencil_call_compile, {}, call.get(), 0);
    check_nulls(fencil_call_run, {}, call.get());
    check_nulls(fencil_call_clear, {}, call.get());
    check_nulls(fencil_call_bind, {}, call.get(), "u", &row);
    check_nulls(fencil_call_bind_field, {}, call.get(), "u", field.get());
    check_nulls(fencil_call_set_scalar, {}, call.get(), "s", FENCIL_FLOAT64, &value);
    CHECK((!new_runtime && !new_mesh && !new_module && !new_field && !new_call));
    CHECK(fencil_call_run(reinterpret_cast<fencil_call*>(module.get())) == FENCIL_BAD_USAGE);
    fencil_call_free(reinterpret_cast<fencil_call*>(module.get()));
    fencil_call_free(nullptr);
    CHECK(module.entries() == List{"f"});
  }

  TEST_CASE("wrong arrays") {
    const Call call = uncached()
                          .parse(
                              "fencil f(u: float64[I, J], first: float64[I, J], out: float64[I, "
                              "J]) { first <- 1; out <- u; }")
                          .call();
    Numbers u(13, 2);
    Numbers first(12);
    Numbers out(12);
    const auto refuses = [&](fencil_status status, const char* part,
                             const std::function<void(fencil_array&)>& spoil) {
      fencil_array array = view(out.data(), {3, 4}, {4, 1});
      call.bind("u", view(u.data(), {3, 4}))
          .bind("first", view(first.data(), {3, 4}))
          .bind("out", array);
      spoil(array);
      check_fails(status, part, [&] { call.bind("out", array).run(); });
      // The array that was bound before is not used in its place.
      CHECK(fencil_call_run(call.get()) != FENCIL_OK);
      CHECK((out == Numbers(12) && first == Numbers(12)));
    };
    refuses(FENCIL_ERROR, "declared as float64[I, J], but its argument is float32[3, 4]",
            [](auto& a) { a.type = FENCIL_FLOAT32; });
    refuses(FENCIL_ERROR, "its argument is float64[3]", [](auto& a) { a.rank = 1; });
    refuses(FENCIL_ERROR, "read-only", [](auto& a) { a.flags |= FENCIL_READ_ONLY; });
    refuses(FENCIL_ERROR, "null", [](auto& a) { a.data = nullptr; });
    refuses(FENCIL_ERROR, "not aligned", [](auto& a) { a.data = static_cast<char*>(a.data) + 1; });
    refuses(FENCIL_ERROR, "no multiple of 8", [](auto& a) { a.strides[0] = 33; });
    refuses(FENCIL_ERROR, "overlap each other", [](auto& a) { a.strides[0] = 0; });
    refuses(FENCIL_ERROR, "overlap each other", [](auto& a) { a.strides[0] = 16; });
    refuses(FENCIL_ERROR, "cannot have an axis", [](auto& a) { a.shape[1] = -1; });
    refuses(FENCIL_ERROR, "cannot have an axis", [](auto& a) { a.shape[0] = INT64_MAX; });
    refuses(FENCIL_ERROR, "cannot have an axis", [](auto& a) { a.strides[1] = INT64_MIN; });
    refuses(FENCIL_ERROR, "cannot have an axis", [](auto& a) { a.origin[1] = INT64_MAX; });
    refuses(FENCIL_ERROR, "`u` has J: 0 .. 4, but this needs J: 1 .. 5",
            [](auto& a) { a.origin[1] = 1; });
    refuses(FENCIL_ERROR, "cannot have blocks", [](auto& a) { a.block = 2; });
    refuses(FENCIL_ERROR, "cannot have a halo",
            [](auto& a) { a.flags |= FENCIL_DECOMPOSED, a.halo_after[0] = 4; });
    refuses(FENCIL_BAD_USAGE, "not an element type", [](auto& a) { a.type = 0; });
    refuses(FENCIL_BAD_USAGE, "the rank 8", [](auto& a) { a.rank = 8; });
    refuses(FENCIL_BAD_USAGE, "unknown flags", [](auto& a) { a.reserved[7] = 1; });
    refuses(FENCIL_BAD_USAGE, "FENCIL_STRIDED", [](auto& a) { a.flags = 0; });
  }

  TEST_CASE("wrong names, scalars and options") {
    const Runtime runtime = uncached();
    const Module module = runtime.parse(
        "fencil f(n: uint8, x: float32, p: {bool, int64}, u: int8[I], s: int32) { s <- n; }");
    const Call call = module.call();
    check_fails(FENCIL_ERROR, "no parameter `m`", [&] { call.set("m", 1); });
    check_fails(FENCIL_ERROR, "is a tuple", [&] { call.set("p", 1); });
    check_fails(FENCIL_ERROR, "is a field", [&] { call.set("u", 1); });
    check_fails(FENCIL_ERROR, "does not fit uint8", [&] { call.set("n", 256); });
    check_fails(FENCIL_ERROR, "does not fit uint8", [&] { call.set("n", -1); });
    check_fails(FENCIL_ERROR, "does not fit uint8", [&] { call.set("n", 0.5); });
    check_fails(FENCIL_ERROR, "does not fit uint8", [&] { call.set("n", NAN); });
    check_fails(FENCIL_ERROR, "does not fit float32", [&] { call.set("x", 1e300); });
    check_fails(FENCIL_ERROR, "does not fit bool", [&] { call.set("p[0]", 2); });
    check_fails(FENCIL_ERROR, "does not fit int64", [&] { call.set("p[1]", 0x1p63); });
    check_fails(FENCIL_ERROR, "does not fit uint64",
                [&] { runtime.parse("fencil f(n: uint64) {}").call().set("n", 0x1p64); });
    check_fails(FENCIL_ERROR, "an output", [&] { call.freeze("s"); });
    check_fails(FENCIL_ERROR, "no argument for `n: uint8`", [&] { call.run(); });
    check_fails(FENCIL_ERROR, "has no fencil `g`", [&] { module.call("g"); });
    check_fails(FENCIL_ERROR, "not the type of one field", [&] { module.field("{int8, int8}"); });
    check_fails(FENCIL_ERROR, "nothing gives the size", [&] { module.field("int8[I]"); });
    check_fails(FENCIL_OUT_OF_MEMORY, "GiB",
                [&] { module.field("int8[I]", {"I=90000000000000"}); });
    check_fails(FENCIL_ERROR, "<text>:1:27",
                [&] { runtime.parse("fencil f(u: int8) { u <- (v); }"); });
    check_fails(FENCIL_BAD_USAGE, "no option `strikt`", [&] { module.call("f", {"strikt=true"}); });
    check_fails(FENCIL_BAD_USAGE, "cannot be `yes`", [&] { module.call("f", {"strict=yes"}); });
    check_fails(FENCIL_BAD_USAGE, "at least 1", [] { Runtime({"threads=0"}); });
    check_fails(FENCIL_BAD_USAGE, "needs MPI to have been started", [] { Runtime(0); });
  }

  TEST_CASE("wrong tables and meshes") {
    const Runtime runtime = uncached();
    const char* text = "fencil f(c: float64[Cell], e: float64[Edge]) { c <- sum(e[C2E]); }";
    Numbers c(2);
    Numbers e(3, 1);
    const auto run_with = [&](std::array<int64_t, 2> entries, int base) {
      const Mesh mesh = runtime.mesh();
      mesh.set_table("C2E", view(entries.data(), {2, 1}), base);
      runtime.parse(text, mesh)
          .call()
          .bind("c", view(c.data(), {2}))
          .bind("e", view(e.data(), {3}))
          .run();
    };
    check_fails(FENCIL_ERROR, "names element 3, but Edge has 3", [&] { run_with({0, 3}, 0); });
    check_fails(FENCIL_ERROR, "have -2 in row 1", [&] { run_with({0, -2}, 0); });
    check_fails(FENCIL_ERROR, "out of range", [&] { run_with({1, int64_t{1} << 32}, 1); });
    check_fails(FENCIL_BAD_USAGE, "0 or 1", [&] { run_with({2, 2}, 2); });
    CHECK(c == Numbers(2));

    const Mesh torus = runtime.mesh("torus:4x4");
    check_fails(FENCIL_ERROR, "must be integers",
                [&] { torus.set_table("C2E", view(e.data(), {1, 3})); });
    const Module module = runtime.parse(text, torus);
    check_fails(FENCIL_BAD_USAGE, "in use", [&] { torus.set_table("C2E", torus.table("C2E")); });
    check_fails(FENCIL_BAD_USAGE, "another runtime", [&] { uncached().parse(text, torus); });
    const Call call = module.call();
    const Field foreign = runtime.parse("", runtime.mesh("torus:4x4")).field("float64[Cell]");
    check_fails(FENCIL_ERROR, "another mesh", [&] { call.bind("c", foreign); });
    check_fails(FENCIL_ERROR, "its argument is float64[Cell]",
                [&] { call.bind("e", module.field("float64[Cell]")); });
    call.bind("e", view(e.data(), {3}));
    check_fails(FENCIL_ERROR, "`e` has 3 entries",
                [&] { call.bind("c", module.field("float64[Cell]")).run(); });
    check_fails(FENCIL_ERROR, "the array is float64 with the shape (3)",
                [&] { foreign.copy_to(view(e.data(), {3})); });
    check_fails(FENCIL_ERROR, "needs a mesh", [&] { runtime.parse(text).call(); });
  }
}

}  // namespace fencil::test
