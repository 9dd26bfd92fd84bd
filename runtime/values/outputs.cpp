#include "runtime/values/outputs.hpp"

#include <algorithm>

#include "runtime/io/field_netcdf.hpp"
#include "runtime/io/npy.hpp"
#include "runtime/io/output_files.hpp"
#include "runtime/ranks/gather.hpp"
#include "runtime/values/input_arrays.hpp"

namespace fencil {

Outputs::Outputs(const Fencil& fencil, const Assignments& requests) : fencil_(fencil) {
  for (const auto& [name, value] : requests) {
    const Parameter& parameter = find_parameter(fencil.program(), name);
    if (!names_a_file(value)) fail("cannot write {}: fields go to .npy and .nc files", value);
    const auto netcdf = as_netcdf(value);
    const std::filesystem::path path = netcdf ? netcdf->first : value;
    const Communicator* ranks = fencil.topology()->ranks();
    if (!ranks || ranks->rank() == 0) OutputFiles::check_writable(path);
    File& file =
        files_
            .try_emplace(std::filesystem::weakly_canonical(std::filesystem::absolute(path)),
                         File{path, netcdf.has_value()})
            .first->second;
    for (const FieldId id : parameter_fields({parameter})) {
      std::string variable = fencil.module().fields[id].name;
      if (netcdf && !netcdf->second.empty()) variable.replace(0, name.size(), netcdf->second);
      std::ranges::replace(variable, '[', '_');
      std::erase(variable, ']');
      if (std::ranges::count(file.fields, variable, &std::pair<std::string, FieldId>::first) > 0)
        fail("`{}` is written to {} twice", variable, path.string());
      file.fields.emplace_back(variable, id);
    }
    if (!netcdf && file.fields.size() > 1) {
      fail(
          "{} can hold only one field\nnote: write several to one .nc file, or name a component, "
          "as in `pair.0`",
          value);
    }
  }
}

std::vector<FieldId> Outputs::fields() const {
  std::vector<FieldId> all;
  for (const auto& entry : files_) {
    for (const auto& field : entry.second.fields) all.push_back(field.second);
  }
  return all;
}

void Outputs::write(const std::vector<Field>& arguments) const {
  with_gathered(fencil_.topology()->ranks(), arguments,
                [this](const std::vector<LazyArray>& arrays) { write_files(arrays); });
}

void Outputs::write_files(const std::vector<LazyArray>& arguments) const {
  OutputFiles staged;
  const Module& m = fencil_.module();
  for (const auto& entry : files_) {
    const File& file = entry.second;
    std::vector<NamedArray> arrays;
    arrays.reserve(file.fields.size());
    for (const auto& [name, id] : file.fields) arrays.push_back({name, arguments[id]});
    if (file.is_netcdf) {
      write_netcdf_fields(staged.stage(file.path), arrays, fencil_.topology()->mesh(),
                          m.axes[m.vertical].name);
    } else {
      write_npy(staged.stage(file.path), arrays[0].array);
    }
  }
  staged.commit();
}

}  // namespace fencil
