#include <algorithm>

#include "frontend/support/error.hpp"
#include "runtime/io/netcdf.hpp"
#include "runtime/io/netcdf_handle.hpp"

namespace fencil {
namespace {

bool is_classic(DType dtype) { return netcdf_type_of(dtype) <= NC_DOUBLE; }

bool is_classic(const Attributes& attributes) {
  return std::ranges::all_of(attributes.values, [](const auto& attribute) {
    const Array* numbers = std::get_if<Array>(&attribute.second);
    return numbers == nullptr || is_classic(numbers->dtype);
  });
}

/// netCDF-4 has to be built in memory, so it is kept for what only it can hold: empty dimensions.
int format_for(const Attributes& attributes, const std::vector<NetcdfOutput>& outputs) {
  constexpr int64_t kLargestClassicVariable = (int64_t{1} << 31) - 4;
  bool classic = is_classic(attributes);
  for (const auto& [variable, values, parts] : outputs) {
    const int64_t bytes = byte_size(*variable.dtype, variable.shape);
    if (bytes == 0) return NC_NETCDF4;
    classic = classic && is_classic(*variable.dtype) && is_classic(variable.attributes) &&
              bytes <= kLargestClassicVariable;
  }
  return classic ? NC_64BIT_OFFSET : NC_64BIT_DATA;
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

struct Dimension {
  int id = 0;
  int64_t extent = 0;
};

void define(const NetcdfHandle& file, const NetcdfVariable& variable, const std::string& unlimited,
            std::map<std::string, Dimension>& dimensions) {
  expect(variable.dimensions.size() == variable.shape.size(), "every dimension has a name");
  std::vector<int> ids;
  for (size_t d = 0; d < variable.shape.size(); ++d) {
    const std::string& name = variable.dimensions[d];
    const auto [at, is_new] = dimensions.try_emplace(name, Dimension{.extent = variable.shape[d]});
    const int64_t stated = name == unlimited ? NC_UNLIMITED : variable.shape[d];
    if (is_new) file.call(name, nc_def_dim, name.c_str(), stated, &at->second.id);
    expect(at->second.extent == variable.shape[d], "a netCDF dimension has one extent");
    ids.push_back(at->second.id);
  }
  int id = 0;
  file.call(variable.name, nc_def_var, variable.name.c_str(), netcdf_type_of(*variable.dtype),
            static_cast<int>(ids.size()), ids.data(), &id);
  write_attributes(file, id, variable.attributes);
}

}  // namespace

void write_netcdf(const std::filesystem::path& path, const Attributes& attributes,
                  const std::vector<NetcdfOutput>& outputs, const std::string& unlimited) {
  NetcdfHandle file(path, format_for(attributes, outputs));
  int old_mode = 0;
  file.call("", nc_set_fill, NC_NOFILL, &old_mode);
  write_attributes(file, NC_GLOBAL, attributes);
  std::map<std::string, Dimension> dimensions;
  for (const NetcdfOutput& output : outputs) define(file, output.variable, unlimited, dimensions);
  file.call("", nc_enddef);
  int id = 0;
  for (const NetcdfOutput& output : outputs) {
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
    ++id;
  }
  file.close();
}

}  // namespace fencil
