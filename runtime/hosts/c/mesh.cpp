#include "runtime/data/mesh_preparation.hpp"
#include "runtime/hosts/c/arrays.hpp"
#include "runtime/hosts/c/handles.hpp"
#include "runtime/tools/describe/mesh_report.hpp"
#include "runtime/tools/files/element_order.hpp"

using namespace fencil;
using namespace fencil::api;

namespace {

Field with_rank(const fencil_array* array, int rank, const std::string& name) {
  const Field field = binding_of(array, 0, name).field;
  if (array->rank != rank)
    fail("{} must have {} {}, but have {}", name, rank, rank == 1 ? "axis" : "axes", array->rank);
  if (array->shape[0] > INT32_MAX) fail("{} have more than {} rows", name, INT32_MAX);
  return field;
}

}  // namespace

fencil_status fencil_mesh_create(fencil_runtime* runtime, const char* source,
                                 const char* const* options, fencil_mesh** mesh) {
  return guarded(runtime, [&] {
    create(*open(runtime).state, mesh, [&](fencil_mesh& made) {
      made.state = std::make_shared<MeshState>(runtime->state, source, options);
    });
  });
}

void fencil_mesh_free(fencil_mesh* mesh) { release(mesh); }

fencil_status fencil_mesh_set_table(fencil_mesh* mesh, const char* connectivity,
                                    const fencil_array* table, int base) {
  return guarded(mesh, [&] {
    MeshState& state = *open(mesh).state;
    const std::string name = fmt::format("the entries of {}", given(connectivity, "name"));
    const Field entries = with_rank(table, 2, name);
    if (table->shape[1] < 1 || table->shape[1] > INT16_MAX)
      fail("the table of {} has {} slots", connectivity, table->shape[1]);
    Table copy{static_cast<int>(table->shape[1]),
               integers_of(entries, base, Table::kMissing - base, INT32_MAX, name, FENCIL_NO_ROW)};
    const auto is_absent = [&](int64_t row) { return copy.row(row)[0] == FENCIL_NO_ROW; };
    while (copy.absent_before < copy.rows() && is_absent(copy.absent_before)) ++copy.absent_before;
    for (int64_t row = copy.rows() - 1; row >= copy.absent_before && is_absent(row); --row)
      ++copy.absent_after;
    for (int32_t& entry : copy.entries) entry = std::max(entry, Table::kMissing);
    state.set_table(connectivity, std::move(copy));
  });
}

fencil_status fencil_mesh_read_table(fencil_mesh* mesh, const char* connectivity, const char* from,
                                     const char* to, const char* file) {
  return guarded(mesh, [&] {
    MeshState& state = *open(mesh).state;
    given(connectivity, "name");
    TableFile table(given(file, "file"), state.count(given(from, "location")),
                    state.count(given(to, "location")));
    if (state.source()) check_numbering_of_table(*state.source(), file, from, to);
    state.set_table(connectivity, from, std::move(table));
  });
}

fencil_status fencil_mesh_set_owners(fencil_mesh* mesh, const char* location,
                                     const fencil_array* numbers, const fencil_array* owners,
                                     int base) {
  return guarded(mesh, [&] {
    MeshState& state = *open(mesh).state;
    const Communicator* ranks = state.runtime()->ranks();
    const std::array names = {fmt::format("the numbers of {}", given(location, "location")),
                              fmt::format("the owners of {}", location)};
    LocalElements elements{
        integers_of(with_rank(numbers, 1, names[0]), base, 0, INT32_MAX, names[0]),
        integers_of(with_rank(owners, 1, names[1]), 0, 0, ranks ? ranks->size() : 1, names[1])};
    if (elements.numbers.size() != elements.owners.size())
      fail("{} has {} numbers, but {} owners", location, elements.numbers.size(),
           elements.owners.size());
    state.set_owners(location, std::move(elements));
  });
}

fencil_status fencil_mesh_count(fencil_mesh* mesh, const char* location, int64_t* count) {
  return guarded(mesh, [&] {
    const std::optional<int64_t> found = open(mesh).state->count(given(location, "location"));
    if (!found) fail("the mesh does not say how many elements {} has", location);
    *given(count, "place for the result") = *found;
  });
}

fencil_status fencil_mesh_table(fencil_mesh* mesh, const char* connectivity, fencil_array* table) {
  return guarded(mesh, [&] {
    const Table& found = open(mesh).state->table(given(connectivity, "name"));
    constexpr int64_t kSize = sizeof(int32_t);
    const Field view{DType::Int32,
                     {{{}, 0, found.rows(), kSize * found.width}, {{}, 0, found.width, kSize}},
                     reinterpret_cast<std::byte*>(const_cast<int32_t*>(found.entries.data()))};
    *given(table, "place for the result") = array_of(view, true);
  });
}

fencil_status fencil_mesh_variable(fencil_mesh* mesh, const char* name, fencil_array* variable) {
  return guarded(mesh, [&] {
    const Array& found = open(mesh).state->variable(given(name, "name"));
    *given(variable, "place for the result") =
        array_of(Field::view_of(const_cast<Array&>(found)), true);
  });
}

fencil_status fencil_mesh_describe(fencil_mesh* mesh, const char** text) {
  return guarded(mesh,
                 [&] { *given(text, "place for the result") = kept(describe(*open(mesh).state)); });
}

fencil_status fencil_mesh_save(fencil_mesh* mesh, const char* grid_path, const char* lattice_path) {
  return guarded(mesh, [&] { save_mesh(*open(mesh).state, grid_path, lattice_path, false); });
}

fencil_status fencil_mesh_prepare(fencil_mesh* mesh) {
  return guarded(mesh, [&] { prepare_mesh(open(mesh).state->whole()); });
}

fencil_status fencil_mesh_save_renumbered(fencil_mesh* mesh, const char* grid_path,
                                          const char* lattice_path) {
  return guarded(mesh, [&] { save_mesh(*open(mesh).state, grid_path, lattice_path, true); });
}
