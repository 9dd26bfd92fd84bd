#include "runtime/io/netcdf_copy.hpp"

#include <netcdf.h>
#include <netcdf_filter.h>

#include <algorithm>
#include <array>

#include "runtime/io/file_names.hpp"
#include "runtime/io/netcdf_handle.hpp"

namespace fencil {
namespace {

constexpr int64_t kCopiedBytes = 1 << 24;

nc_type type_of_stored(const NetcdfReader& file, const NetcdfVariable& variable) {
  nc_type type = NC_NAT;
  file.handle().call(variable.name, nc_inq_vartype, file.id_of(variable), &type);
  return type;
}

/// Returns a variable's filters, in the order in which they are applied.
std::vector<unsigned> filters_of(const NetcdfReader& file, const NetcdfVariable& variable) {
  if (!file.handle().is_netcdf4()) return {};
  size_t count = 0;
  file.handle().call(variable.name, nc_inq_var_filter_ids, file.id_of(variable), &count, nullptr);
  std::vector<unsigned> ids(count);
  file.handle().call(variable.name, nc_inq_var_filter_ids, file.id_of(variable), &count,
                     ids.data());
  return ids;
}

/// Whether each of a variable's filters is installed, and is known to lose nothing.
bool has_lossless_filters(const NetcdfReader& file, const NetcdfVariable& variable) {
  constexpr unsigned kLz4 = 32004;
  constexpr auto kLossless = std::to_array<unsigned>(
      {H5Z_FILTER_DEFLATE, H5Z_FILTER_SHUFFLE, H5Z_FILTER_FLETCHER32, H5Z_FILTER_SZIP,
       H5Z_FILTER_BZIP2, H5Z_FILTER_BLOSC, H5Z_FILTER_ZSTD, kLz4});
  return std::ranges::all_of(filters_of(file, variable), [&](unsigned filter) {
    bool is_installed = false;
    file.handle().call("", [&](int id) {
      is_installed = nc_inq_filter_avail(id, filter) == NC_NOERR;
      return NC_NOERR;
    });
    return is_installed && std::ranges::count(kLossless, filter) > 0;
  });
}

void copy_attributes(const NetcdfHandle& from, int source, const NetcdfHandle& to, int target,
                     const std::set<std::string>& dropped) {
  int count = 0;
  from.call("", nc_inq_varnatts, source, &count);
  for (int n = 0; n < count; ++n) {
    std::array<char, NC_MAX_NAME + 1> name{};
    from.call("", nc_inq_attname, source, n, name.data());
    if (dropped.contains(name.data())) continue;
    to.call(name.data(),
            [&](int id) { return nc_copy_att(from.id(), source, name.data(), id, target); });
  }
}

/// Copies a variable's chunking, filters and byte order. Quantization is left out, so that values
/// are not quantized twice.
void copy_storage(const NetcdfReader& file, const NetcdfVariable& variable, const NetcdfHandle& to,
                  int target) {
  const NetcdfHandle& from = file.handle();
  const int source = file.id_of(variable);
  int setting = 0;
  std::vector<size_t> chunk(variable.shape.size() + 1);
  from.call(variable.name, nc_inq_var_chunking, source, &setting, chunk.data());
  if (setting == NC_CHUNKED)
    to.call(variable.name, nc_def_var_chunking, target, setting, chunk.data());
  from.call(variable.name, nc_inq_var_endian, source, &setting);
  if (variable.dtype && setting == NC_ENDIAN_BIG)
    to.call(variable.name, nc_def_var_endian, target, setting);
  for (const unsigned filter : filters_of(file, variable)) {
    size_t count = 0;
    from.call(variable.name, nc_inq_var_filter_info, source, filter, &count, nullptr);
    std::vector<unsigned> parameters(count);
    from.call(variable.name, nc_inq_var_filter_info, source, filter, &count, parameters.data());
    to.call(variable.name, nc_def_var_filter, target, filter, count, parameters.data());
  }
}

}  // namespace

bool stores_exactly(const NetcdfReader& file, const NetcdfVariable& variable) {
  if (!file.handle().is_netcdf4()) return true;
  int endian = 0;
  file.handle().call(variable.name, nc_inq_var_endian, file.id_of(variable), &endian);
  return endian != NC_ENDIAN_BIG && has_lossless_filters(file, variable) &&
         std::ranges::none_of(variable.attributes.values, [](const auto& attribute) {
           return attribute.first.starts_with("_Quantize");
         });
}

std::string obstacle_to_copying(const NetcdfRevision& revision) {
  const NetcdfReader& file = *revision.old;
  if (file.has_groups()) return "its groups";
  if (file.handle().is_netcdf4() && has_user_block(file.name())) return "its user block";
  int types = 0;
  file.handle().call("", nc_inq_typeids, &types, nullptr);
  if (types > 0) return "its user-defined types";
  for (const NetcdfVariable& variable : file.variables()) {
    if (!revision.dropped_variables.contains(variable.name) &&
        !has_lossless_filters(file, variable))
      return "`" + variable.name + "`, which has a filter that is lossy or not installed";
  }
  return {};
}

void copy_definitions(const NetcdfRevision& revision, const NetcdfHandle& to) {
  const NetcdfReader& file = *revision.old;
  copy_attributes(file.handle(), NC_GLOBAL, to, NC_GLOBAL, revision.dropped_attributes);
  std::map<std::string, int> dimensions;
  for (const auto& [name, extent, is_unlimited] : file.dimensions()) {
    if (revision.dropped_dimensions.contains(name)) continue;
    to.call(name, nc_def_dim, name.c_str(), is_unlimited ? NC_UNLIMITED : extent,
            &dimensions[name]);
  }
  for (const NetcdfVariable& variable : file.variables()) {
    if (revision.dropped_variables.contains(variable.name)) continue;
    std::vector<int> ids(variable.dimensions.size());
    std::ranges::transform(variable.dimensions, ids.begin(),
                           [&](const std::string& name) { return dimensions.at(name); });
    int id = 0;
    to.call(variable.name, nc_def_var, variable.name.c_str(), type_of_stored(file, variable),
            static_cast<int>(ids.size()), ids.data(), &id);
    if (file.handle().is_netcdf4()) copy_storage(file, variable, to, id);
    copy_attributes(file.handle(), file.id_of(variable), to, id, {});
  }
}

void copy_compression(const NetcdfReader& file, const NetcdfVariable& variable,
                      const NetcdfHandle& to, int id) {
  if (std::ranges::count(filters_of(file, variable), H5Z_FILTER_DEFLATE) == 0) return;
  int shuffle = 0;
  int deflate = 0;
  int level = 0;
  file.handle().call(variable.name, nc_inq_var_deflate, file.id_of(variable), &shuffle, &deflate,
                     &level);
  to.call(variable.name, nc_def_var_deflate, id, shuffle, deflate, level);
}

void copy_values(const NetcdfReader& file, const NetcdfVariable& variable, const NetcdfHandle* to) {
  const nc_type type = type_of_stored(file, variable);
  size_t size = 0;
  file.handle().call(variable.name, nc_inq_type, type, nullptr, &size);
  int id = 0;
  if (to) to->call(variable.name, nc_inq_varid, variable.name.c_str(), &id);
  const auto copy = [&](const Part& part) {
    const int64_t count = byte_size(DType::Int8, part.shape);
    std::vector<std::byte> values(count * size);
    file.handle().read(variable.name, file.id_of(variable), part, values.data());
    const Slab slab(part);
    if (to)
      to->call(variable.name, nc_put_vara, id, slab.start.data(), slab.count.data(), values.data());
    if (type == NC_STRING) nc_free_string(count, reinterpret_cast<char**>(values.data()));
  };
  for_each_part(Part::whole(variable.shape), row_major(variable.shape.size()),
                kCopiedBytes / static_cast<int64_t>(size), copy);
}

}  // namespace fencil
