#include "runtime/mesh/file_tables.hpp"

#include <exception>
#include <tuple>
#include <utility>

#include "frontend/support/error.hpp"
#include "runtime/mesh/rows.hpp"
#include "runtime/mesh/sound_tables.hpp"
#include "runtime/mesh/table_axes.hpp"

namespace fencil {
namespace {

/// Indices into kBaseConnectivities. C2V and E2V are first, since they define cells and edges.
constexpr std::array<size_t, kBaseConnectivities.size()> kDefiningFirst = {0, 4, 2, 3, 1, 5};

/// One way to read the tables.
struct Reading {
  MeshParts parts;
  std::array<std::optional<int>, kBaseConnectivities.size()> axes;
  /// Why the tables make no mesh this way, if they do not.
  std::exception_ptr failure;

  TableEnds ends(size_t i) const {
    const BaseConnectivity& base = kBaseConnectivities[i];
    return {parts.dimensions[base.source], parts.counts[base.source], parts.counts[base.target],
            &base};
  }

  void orient(size_t i, const NetcdfVariable& variable, int axis) {
    axes[i] = axis;
    const Location source = kBaseConnectivities[i].source;
    if (variable.shape.size() == 2 && !parts.counts[source])
      adopt_dimension(parts, source, variable, axis);
  }
};

void read_oriented(Reading& reading, const FileTables& tables) {
  MeshParts& parts = reading.parts;
  for (size_t i = 0; i < tables.variables.size(); ++i) {
    if (tables.variables[i] == nullptr) continue;
    const char* name = kBaseConnectivities[i].name;
    parts.variables[name] = tables.variables[i]->name;
    try {
      parts.tables[name] =
          read_stored_table(*parts.file, *tables.variables[i],
                            {tables.convention.first_index, *reading.axes[i]}, reading.ends(i));
    } catch (const MemoryError&) {
      throw;
    } catch (const Error& error) {
      parts.unusable[name] = error.diagnostic();
    }
  }
  complete_sound_tables(parts);
  parts.trusted = true;
  if (parts.tables.contains("C2V")) tables.find_placement(parts);
}

/// Adds a reading for each orientation that names and extents leave open, the format's own first.
/// Only a mesh of a few elements leaves an orientation open.
void add_readings(Reading reading, const FileTables& tables, std::vector<Reading>& readings) {
  std::optional<size_t> open;
  for (const size_t i : kDefiningFirst) {
    const NetcdfVariable* variable = tables.variables[i];
    if (variable == nullptr || reading.axes[i]) continue;
    if (const auto axis = evident_element_axis(*reading.parts.file, *variable, reading.ends(i))) {
      reading.orient(i, *variable, *axis);
      return add_readings(std::move(reading), tables, readings);
    }
    open = open.value_or(i);
  }
  if (open) {
    for (const int axis : {tables.convention.element_axis, 1 - tables.convention.element_axis}) {
      Reading next = reading;
      next.orient(*open, *tables.variables[*open], axis);
      add_readings(std::move(next), tables, readings);
    }
    return;
  }
  try {
    read_oriented(reading, tables);
  } catch (const Error&) {
    reading.failure = std::current_exception();
  }
  readings.push_back(std::move(reading));
}

/// Whether the corners of every cell go once around its middle, as far as coordinates tell.
bool has_proper_cells(const MeshParts& parts) {
  if (!parts.place) return true;
  const Placement placement = parts.place();
  const Surface& surface = placement.surface;
  const std::vector<Vec3>& points = placement.points[Location::Vertex];
  const Table& c2v = parts.tables.at("C2V");
  for (int64_t cell = 0; cell < c2v.rows(); ++cell) {
    const Row row = c2v.row(cell);
    const Vec3 first = points[first_present<1>(row)[0]];
    Vec3 middle = first;
    for (const int32_t vertex : row) {
      if (vertex >= 0)
        middle = middle + (1.0 / present_count(row)) * surface.step(first, points[vertex]);
    }
    int turns = 0;
    for (size_t slot = 0; slot < row.size(); ++slot) {
      if (row[slot] < 0) continue;
      const double area = surface.signed_area(surface.project(middle), points[row[slot]],
                                              points[next_present(row, slot)]);
      turns += (area > 0) - (area < 0);
    }
    if (std::abs(turns) != present_count(row)) return false;
  }
  return true;
}

/// How plausible a reading is. Readings are compared by these members, in order.
struct Sense {
  int usable_tables = -1;
  int use_of_cell_axis = 0;
  bool cells_share_edges = false;
  /// Set only for cells that share no edge, since coordinates need not be meant as geometry.
  bool cells_are_proper = false;

  auto operator<=>(const Sense&) const = default;
};

Sense sense_of(const Reading& reading, const NetcdfVariable& corners) {
  if (reading.failure) return {};
  const MeshParts& parts = reading.parts;
  Sense sense{static_cast<int>(kBaseConnectivities.size() - parts.unusable.size())};
  if (corners.shape.size() == 2)
    sense.use_of_cell_axis = use_as_element_axis(*parts.file, corners, *reading.axes[0]);
  if (!parts.tables.contains("E2C")) return sense;
  const Table& e2c = parts.tables.at("E2C");
  for (int64_t edge = 0; edge < e2c.rows(); ++edge)
    sense.cells_share_edges |= present_count(e2c.row(edge)) == 2;
  sense.cells_are_proper = !sense.cells_share_edges && has_proper_cells(parts);
  return sense;
}

/// Returns the most plausible reading. The format's own orientation wins a tie. But a tie is an
/// Error if the winner has fewer cells than corners per cell, and no two of its cells touch.
Reading& best_reading(std::vector<Reading>& readings, const NetcdfVariable& corners) {
  if (readings.size() == 1) return readings[0];
  std::vector<Sense> senses(readings.size());
  std::ranges::transform(readings, senses.begin(),
                         [&](const Reading& reading) { return sense_of(reading, corners); });
  const size_t best = std::ranges::max_element(senses) - senses.begin();
  if (readings[best].failure || senses[best].cells_share_edges) return readings[best];
  const int axis = *readings[best].axes[0];
  for (size_t i = 0; i < readings.size(); ++i) {
    if (senses[i] != senses[best] || readings[i].axes[0] == axis) continue;
    if (corners.shape[axis] >= corners.shape[1 - axis]) continue;
    const MeshParts& parts = readings[best].parts;
    fail(
        "{0}: `{1}` is ambiguous: it makes sense as {2} cells of {3} corners, and as {3} cells of "
        "{2}\nnote: {4}",
        parts.name, corners.name, corners.shape[0], corners.shape[1],
        parts.topology.empty()
            ? "give the dimension of the cells the name `cell`"
            : fmt::format("give `{}` the attribute face_dimension, with the value {} or {}",
                          parts.topology, corners.dimensions[0], corners.dimensions[1]));
  }
  return readings[best];
}

}  // namespace

void adopt_dimension(MeshParts& parts, Location location, const NetcdfVariable& variable,
                     int axis) {
  parts.dimensions[location] = variable.dimensions[axis];
  parts.counts[location] = variable.shape[axis];
}

void read_file_tables(MeshParts& parts, const FileTables& tables) {
  parts.own_edges = std::all_of(tables.variables.begin() + 2, tables.variables.end(),
                                [](const NetcdfVariable* variable) { return variable == nullptr; });
  // Edges that we number have nothing to do with the file's edge variables.
  if (parts.own_edges) {
    parts.dimensions[Location::Edge].clear();
    parts.counts[Location::Edge].reset();
  }
  std::vector<Reading> readings;
  add_readings({parts}, tables, readings);
  Reading& best = best_reading(readings, *tables.variables[0]);
  if (best.failure) std::rethrow_exception(best.failure);
  parts = std::move(best.parts);
}

}  // namespace fencil
