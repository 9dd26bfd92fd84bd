#include "runtime/mesh/stored_table.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "frontend/support/error.hpp"
#include "runtime/io/file_identity.hpp"
#include "runtime/io/file_names.hpp"
#include "runtime/io/names.hpp"
#include "runtime/io/npy.hpp"
#include "runtime/mesh/base_tables.hpp"
#include "runtime/mesh/mesh.hpp"
#include "runtime/mesh/table_axes.hpp"

namespace fencil {
namespace {

struct Encoding {
  int element_axis = 0;
  double first_index = 0;
  std::vector<double> fills;
  /// How many slots each element uses. It is absent if all slots are used.
  std::optional<LazyArray> used;
};

/// Returns the rows and the slots of a stored table. An array of one dimension is a table with one
/// slot. `label` is the subject of messages.
std::pair<int64_t, int64_t> checked_shape(const LazyArray& array, const Encoding& encoding,
                                          const TableEnds& ends, const std::string& label) {
  const size_t rank = array.shape.size();
  if (rank < 1 || rank > 2 || array.dtype == DType::Bool) {
    fail("{} is a {} array of shape {}, but a table has integers in two dimensions", label,
         name_of(array.dtype), shape_text(array.shape));
  }
  const int64_t rows = array.shape[encoding.element_axis];
  const int64_t width = rank == 1 ? 1 : array.shape[1 - encoding.element_axis];
  if (ends.sources && rows != *ends.sources) {
    fail("{} has shape {}, but needs a row for each of {} elements", label, shape_text(array.shape),
         *ends.sources);
  }
  if (width == 0 || std::max(rows, width) > kMostElements) {
    fail("{} has shape {}, but a table has 1 to {} slots and no more rows than that", label,
         shape_text(array.shape), kMostElements);
  }
  if (encoding.used && encoding.used->shape != std::vector{rows}) {
    fail("{} has {} rows, but there are {} neighbor counts", label, rows,
         byte_size(DType::Int8, encoding.used->shape));
  }
  return {rows, width};
}

/// Reads so many `rows` of a stored table, from the row `first` on.
Table decode(const LazyArray& stored, const Encoding& encoding, const TableEnds& ends,
             const std::string& label, int64_t first, int64_t rows) {
  const int64_t width = checked_shape(stored, encoding, ends, label).second;
  Part part = Part::whole(stored.shape);
  part.start[encoding.element_axis] = first;
  part.shape[encoding.element_axis] = rows;
  const Array array = stored.read(part);
  const std::vector<double> counts =
      encoding.used ? to_doubles(encoding.used->read({{first}, {rows}})) : std::vector<double>();
  const int64_t row_stride = encoding.element_axis == 0 ? width : 1;
  const int64_t slot_stride = encoding.element_axis == 0 ? 1 : rows;
  const double last = encoding.first_index + ends.targets.value_or(kMostElements) - 1;
  Table table = empty_table(rows, width);
  bool zero_comes_early = false;
  dispatch(array.dtype, [&]<typename T>(T) {
    for (int64_t row = 0; row < rows; ++row) {
      const double used = counts.empty() ? width : counts[row];
      if (!(used >= 0 && used <= width)) {
        fail("{} has {} slots, but element {} (counted from 0) is said to have {} neighbors", label,
             width, first + row, used);
      }
      bool zero_is_in_row = false;
      for (int64_t slot = 0; slot < used; ++slot) {
        const auto value =
            static_cast<double>(array.data<T>()[row * row_stride + slot * slot_stride]);
        zero_is_in_row |= value == 0;
        if (!(value >= encoding.first_index)) continue;
        if (std::ranges::count(encoding.fills, value) > 0) {
          if (!ends.targets || value > last) continue;
          fail(
              "{} is ambiguous: its fill value {} is also the number of a neighbor\nnote: they are "
              "numbered {} to {}; correct its start_index or its fill value",
              label, value, encoding.first_index, last);
        }
        zero_comes_early |= zero_is_in_row;
        if (value > last || value != static_cast<int64_t>(value)) {
          fail(
              "{} has {} in slot {} of element {} (both counted from 0), but its neighbors are "
              "numbered {} to {}{}",
              label, value, slot, first + row, encoding.first_index, last,
              encoding.first_index == 0 && value == last + 1
                  ? "\nnote: if it counts from 1, subtract 1, or in a netCDF file give it the "
                    "attribute start_index = 1"
                  : "");
        }
        table.row(row)[slot] = static_cast<int32_t>(value - encoding.first_index);
      }
    }
  });
  // If a table that counts from 0 were read from 1, a quad with corner 0 would pass for a triangle.
  if (ends.base == find_base_connectivity("C2V") && ends.targets && encoding.first_index == 1 &&
      zero_comes_early && std::ranges::max(table.entries) + 1 < *ends.targets) {
    fail(
        "{} should count from 1, but it has a 0 among the corners of a cell, and no {}\nnote: if "
        "it counts from 0, give it the attribute start_index = 0",
        label, last);
  }
  return table;
}

/// The variable in which MPAS counts the slots that are in use.
const NetcdfVariable* counts_for(const NetcdfReader& file, const std::string& table) {
  if (table == "edgesOnCell" || table == "verticesOnCell" || table == "cellsOnCell") {
    return file.find("nEdgesOnCell");
  }
  if (table == "edgesOnEdge") return file.find("nEdgesOnEdge");
  return table == "advCellsForEdge" ? file.find("nAdvCellsForEdge") : nullptr;
}

TableConvention convention_of(const NetcdfReader& file, const NetcdfVariable& variable) {
  if (variable.attributes.contains("cf_role")) return kPlainTables;
  if (is_icon_table(variable.name) || file.find("vertex_of_cell") != nullptr) return kIconTables;
  const bool mpas = std::ranges::any_of(variable.dimensions, [](const std::string& dimension) {
    return dimension == "nCells" || dimension == "nEdges" || dimension == "nVertices";
  });
  return mpas ? kMpasTables : kPlainTables;
}

TableFile::Contents contents_of(const LazyArray& array, const Encoding& encoding,
                                const TableEnds& ends, const std::string& label) {
  const auto [rows, width] = checked_shape(array, encoding, ends, label);
  return {rows, static_cast<int>(width), [=](int64_t first, int64_t count) {
            return decode(array, encoding, ends, label, first, count);
          }};
}

TableFile::Contents open_npy_table(const std::string& path, const TableEnds& ends) {
  const LazyArray array = open_npy(path);
  if (!is_integer(array.dtype)) {
    fail("{} holds {}, but a table holds integers", path, name_of(array.dtype));
  }
  const bool slots_first =
      array.shape.size() == 2 && array.shape[0] != ends.sources && array.shape[1] == ends.sources;
  return contents_of(array, {.element_axis = slots_first ? 1 : 0}, ends, path);
}

/// The file must outlive the result.
LazyArray as_stored(const NetcdfReader& file, const NetcdfVariable& variable) {
  LazyArray array;
  // Reading a variable that holds no numbers is an error of its own.
  array.dtype = variable.dtype.value_or(DType::Int8);
  array.shape = variable.shape;
  array.read = [&](const Part& part) { return file.read_stored(variable, part); };
  return array;
}

TableFile::Contents open_stored_table(const NetcdfReader& file, const NetcdfVariable& variable,
                                      TableConvention layout, const TableEnds& ends) {
  const std::string label = fmt::format("`{}` in {}", variable.name, file.name());
  if (variable.attributes.contains("start_index") && !variable.attributes.number("start_index"))
    fail("{} has a start_index that is not a number", label);
  if (variable.attributes.number("scale_factor").value_or(1) != 1 ||
      variable.attributes.number("add_offset").value_or(0) != 0)
    fail(
        "{} is packed, so its numbers are not exact\nnote: save it without scale_factor and "
        "add_offset",
        label);
  const std::vector<long double> fills = variable.fill_values();
  Encoding encoding{
      .element_axis = layout.element_axis,
      .first_index = variable.attributes.number("start_index").value_or(layout.first_index),
      .fills = {fills.begin(), fills.end()}};
  if (encoding.first_index != 0 && encoding.first_index != 1) {
    fail("{} has a start_index of {}, but it must be 0 or 1", label, encoding.first_index);
  }
  // In a 16-bit table the default fill can be an element's number.
  if (ends.targets && !variable.attributes.contains("_FillValue") &&
      !variable.attributes.contains("missing_value")) {
    std::erase_if(encoding.fills,
                  [&](double fill) { return fill < encoding.first_index + *ends.targets; });
  }
  if (const NetcdfVariable* counts = counts_for(file, variable.name)) {
    encoding.used = as_stored(file, *counts);
  }
  return contents_of(as_stored(file, variable), encoding, ends, label);
}

}  // namespace

TableConvention layout_of(const NetcdfReader& file, const NetcdfVariable& variable,
                          TableConvention convention, const TableEnds& ends) {
  int& axis = convention.element_axis;
  if (const std::optional<int> evident = evident_element_axis(file, variable, ends)) {
    axis = *evident;
  } else if (use_as_element_axis(file, variable, 1 - axis) >
             use_as_element_axis(file, variable, axis)) {
    axis = 1 - axis;
  }
  return convention;
}

Table read_stored_table(const NetcdfReader& file, const NetcdfVariable& variable,
                        TableConvention layout, const TableEnds& ends) {
  const TableFile::Contents contents = open_stored_table(file, variable, layout, ends);
  return contents.read(0, contents.rows);
}

TableFile::TableFile(const std::string& file_and_variable, std::optional<int64_t> sources,
                     std::optional<int64_t> targets) {
  const TableEnds ends{.sources = sources, .targets = targets};
  const std::optional<NetcdfName> name = as_netcdf(file_and_variable);
  if (!name && has_extension(file_and_variable, ".npy")) {
    path_ = file_and_variable;
    contents_ = open_npy_table(path_, ends);
  } else if (!name || name->variable.empty()) {
    fail("`{}` names no table\nnote: write table.npy or grid.nc:variable", file_and_variable);
  } else {
    path_ = name->path;
    variable_ = name->variable;
    file_ = std::make_shared<NetcdfReader>(path_);
    const NetcdfVariable& variable = file_->get(variable_);
    contents_ = open_stored_table(
        *file_, variable, layout_of(*file_, variable, convention_of(*file_, variable), ends), ends);
    // In a table of the user's own, a repeated neighbor may be meant.
    drops_repeats_ = is_icon_table(variable.name) ||
                     variable.attributes.text("cf_role").ends_with("_connectivity");
  }
  identity_ = identity_of_file(path_).everywhere;
}

Table TableFile::read(int64_t first, int64_t count) const {
  Table table = contents_.read(first, count);
  if (drops_repeats_) drop_repeated_neighbors(table);
  return table;
}

Table read_table(const std::string& file_and_variable, std::optional<int64_t> sources,
                 std::optional<int64_t> targets) {
  return TableFile(file_and_variable, sources, targets).whole();
}

}  // namespace fencil
