#include <algorithm>

#include "frontend/support/error.hpp"
#include "runtime/io/binary_file.hpp"
#include "runtime/io/memory_limit.hpp"
#include "runtime/io/netcdf_copy.hpp"
#include "runtime/io/netcdf_handle.hpp"
#include "runtime/io/record_appender.hpp"

namespace fencil {
namespace {

bool is_classic(DType dtype) { return netcdf_type_of(dtype) <= NC_DOUBLE; }

bool is_classic(const Attributes& attributes) {
  return std::ranges::all_of(attributes.values, [](const auto& attribute) {
    const Array* numbers = std::get_if<Array>(&attribute.second);
    return numbers == nullptr || is_classic(numbers->dtype);
  });
}

/// Returns the old file's format if that can hold the contents. netCDF-4 has to be built in memory,
/// so a new file gets it only for empty dimensions, which no other format can hold.
int format_for(const NetcdfContents& contents) {
  constexpr int64_t kLargestClassicSize = (int64_t{1} << 31) - (1 << 20);
  const NetcdfReader* old = contents.revision.old;
  const int old_format = old ? old->handle().format() : NC_FORMAT_64BIT_OFFSET;
  bool has_classic_types = is_classic(contents.attributes);
  int64_t largest = 0;
  int64_t total = old ? static_cast<int64_t>(std::filesystem::file_size(old->name())) : 0;
  for (const NetcdfOutput& output : contents.outputs) {
    const NetcdfVariable& variable = output.variable;
    const int64_t bytes = byte_size(*variable.dtype, variable.shape);
    if (bytes == 0 && old_format != NC_FORMAT_NETCDF4_CLASSIC) return NC_NETCDF4;
    has_classic_types = has_classic_types && bytes > 0 && is_classic(*variable.dtype) &&
                        is_classic(variable.attributes);
    largest = std::max(largest, bytes);
    total += bytes;
  }
  if (old_format == NC_FORMAT_NETCDF4_CLASSIC && has_classic_types)
    return NC_NETCDF4 | NC_CLASSIC_MODEL;
  if (old && old->handle().is_netcdf4()) return NC_NETCDF4;
  if (old_format == NC_FORMAT_CDF5 || !has_classic_types || largest > kLargestClassicSize)
    return NC_64BIT_DATA;
  return old_format == NC_FORMAT_CLASSIC && total <= kLargestClassicSize ? 0 : NC_64BIT_OFFSET;
}

/// Whether the new file can start as the bytes of the old one. That keeps even what netCDF-C cannot
/// see in a netCDF-4 file, but nothing can be taken out of such a copy.
bool only_adds(const NetcdfContents& contents) {
  const NetcdfRevision& revision = contents.revision;
  if (!revision.old || !revision.old->handle().is_netcdf4()) return false;
  const bool keeps_model = revision.old->handle().format() == NC_FORMAT_NETCDF4 ||
                           (format_for(contents) & NC_CLASSIC_MODEL) != 0;
  return keeps_model && revision.dropped_variables.empty() && revision.dropped_dimensions.empty() &&
         revision.dropped_attributes.empty();
}

/// The variables of the old file whose values have to be copied.
std::vector<const NetcdfVariable*> copied_variables(const NetcdfContents& contents) {
  std::vector<const NetcdfVariable*> copied;
  if (!contents.revision.old || only_adds(contents)) return copied;
  std::set<std::string> gone = contents.revision.dropped_variables;
  for (const NetcdfOutput& output : contents.outputs) gone.insert(output.variable.name);
  for (const NetcdfVariable& variable : contents.revision.old->variables()) {
    if (!gone.contains(variable.name)) copied.push_back(&variable);
  }
  return copied;
}

void check_nothing_is_lost(const NetcdfContents& contents) {
  const NetcdfRevision& revision = contents.revision;
  if (!revision.old || only_adds(contents)) return;
  if (const std::string obstacle = obstacle_to_copying(revision); !obstacle.empty()) {
    fail(
        "{} would have to be written anew, which would lose {}\nnote: write to another file, or "
        "to a variable that is new or that has the field's type and shape and stores it exactly",
        revision.old->name(), obstacle);
  }
}

void write_attributes(const NetcdfHandle& file, int variable, const Attributes& attributes) {
  for (const auto& [name, value] : attributes.values) {
    if (const auto* text = std::get_if<std::string>(&value)) {
      file.call(name, nc_put_att_text, variable, name.c_str(), text->size(), text->data());
    } else {
      const auto& numbers = std::get<Array>(value);
      file.call(name, nc_put_att, variable, name.c_str(), netcdf_type_of(numbers.dtype),
                numbers.size(), numbers.bytes.data());
    }
  }
}

/// Defines a variable and returns its id. A dimension or a variable that the file already has is
/// not defined again.
int define(const NetcdfHandle& file, const NetcdfOutput& output, const NetcdfContents& contents) {
  const NetcdfVariable& variable = output.variable;
  expect(variable.dimensions.size() == variable.shape.size(), "every dimension has a name");
  std::vector<int> ids(variable.shape.size());
  for (size_t d = 0; d < ids.size(); ++d) {
    const std::string& name = variable.dimensions[d];
    const int64_t stated = name == contents.unlimited ? NC_UNLIMITED : variable.shape[d];
    file.call(name, [&](int at) {
      return nc_inq_dimid(at, name.c_str(), &ids[d]) == NC_NOERR
                 ? NC_NOERR
                 : nc_def_dim(at, name.c_str(), stated, &ids[d]);
    });
  }
  int id = 0;
  const NetcdfRevision& revision = contents.revision;
  const NetcdfVariable* old = revision.old ? revision.old->find(variable.name) : nullptr;
  if (old && !revision.dropped_variables.contains(variable.name)) {
    file.call(variable.name, nc_inq_varid, variable.name.c_str(), &id);
    for (const std::string& name : output.dropped_attributes)
      file.call(name, nc_del_att, id, name.c_str());
  } else {
    file.call(variable.name, nc_def_var, variable.name.c_str(), netcdf_type_of(*variable.dtype),
              static_cast<int>(ids.size()), ids.data(), &id);
    if (old && !ids.empty()) copy_compression(*revision.old, *old, file, id);
  }
  write_attributes(file, id, variable.attributes);
  return id;
}

void write_values(const NetcdfHandle& file, int id, const NetcdfOutput& output) {
  const NetcdfVariable& variable = output.variable;
  const int64_t bytes = output.parts ? output.parts->part_bytes : INT64_MAX;
  for_each_part(Part::whole(variable.shape), row_major(variable.shape.size()),
                bytes / size_of(*variable.dtype), [&](const Part& part) {
                  const Array array = output.parts ? output.parts->read(part) : output.values();
                  expect(array.dtype == variable.dtype &&
                             std::ssize(array.bytes) == byte_size(array.dtype, part.shape),
                         "a netCDF variable's values match its description");
                  const Slab slab(part);
                  file.call(variable.name, nc_put_vara, id, slab.start.data(), slab.count.data(),
                            array.bytes.data());
                });
}

/// Whether the ranks can write an output themselves, as one stretch of a classic file.
bool is_left_to_ranks(const NetcdfHandle& file, int id, const NetcdfOutput& output) {
  if (file.is_netcdf4() || !output.parts || !is_shared(*output.parts)) return false;
  int unlimited = -1;
  std::vector<int> dimensions(output.variable.shape.size());
  file.call("", nc_inq_unlimdim, &unlimited);
  file.call("", nc_inq_vardimid, id, dimensions.data());
  return dimensions[0] != unlimited || output.variable.shape[0] == 1;
}

/// Writes one element, so that the library counts the variable's record if it has one.
void touch(const NetcdfHandle& file, int id, const NetcdfVariable& variable) {
  const std::vector<size_t> origin(variable.shape.size());
  const int64_t zero = 0;
  file.call(variable.name, nc_put_var1, id, origin.data(), &zero);
}

}  // namespace

void check_netcdf(const NetcdfContents& contents) {
  check_nothing_is_lost(contents);
  const NetcdfReader* old = contents.revision.old;
  if (!old || !old->handle().is_netcdf4()) return;
  require_memory(static_cast<double>(std::filesystem::file_size(old->name())),
                 "a copy of " + old->name());
  // Damage to a netCDF-4 file may show only when the values are read.
  for (const NetcdfVariable* variable : copied_variables(contents))
    copy_values(*old, *variable, nullptr);
}

void write_netcdf(const NamedPath& path, const NetcdfContents& contents) {
  check_nothing_is_lost(contents);
  const NetcdfReader* old = contents.revision.old;
  const bool is_copy = only_adds(contents);
  NetcdfHandle file = is_copy ? NetcdfHandle(path, NetcdfHandle::CopyOf{old->name()})
                              : NetcdfHandle(path, format_for(contents));
  // Filling is needless, since every value is written. A netCDF-4 file would remember the mode, so
  // it is left alone.
  if (!file.is_netcdf4()) file.call("", nc_set_fill, NC_NOFILL, nullptr);
  if (old && !is_copy) copy_definitions(contents.revision, file);
  write_attributes(file, NC_GLOBAL, contents.attributes);
  std::vector<int> ids(contents.outputs.size());
  std::ranges::transform(contents.outputs, ids.begin(), [&](const NetcdfOutput& output) {
    return define(file, output, contents);
  });
  file.call("", nc_enddef);
  for (const NetcdfVariable* variable : copied_variables(contents))
    copy_values(*old, *variable, &file);
  std::vector<const NetcdfOutput*> left;
  for (size_t n = 0; n < ids.size(); ++n) {
    const NetcdfOutput& output = contents.outputs[n];
    if (is_left_to_ranks(file, ids[n], output)) {
      touch(file, ids[n], output.variable);
      left.push_back(&output);
    } else {
      write_values(file, ids[n], output);
    }
  }
  file.close();
  if (left.empty()) return;
  ClassicRecords places = *check_classic_netcdf(path.path);
  places.starts.merge(places.fixed_starts);
  const Descriptor written(path.path, O_WRONLY);
  if (!written.is_open()) fail_with_errno("write", path.name);
  for (const NetcdfOutput* output : left)
    write_classic_values(path, written, places.starts.at(output->variable.name), *output->parts);
}

}  // namespace fencil
