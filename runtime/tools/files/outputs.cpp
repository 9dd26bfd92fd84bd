#include "runtime/tools/files/outputs.hpp"

#include <algorithm>
#include <cctype>

#include "runtime/data/gather.hpp"
#include "runtime/io/npy.hpp"
#include "runtime/io/output_files.hpp"
#include "runtime/tools/files/input_arrays.hpp"

namespace fencil {
namespace {

using Old = OutputFiles::Old;

/// Refuses a bad name for a variable. netCDF would accept most of them, and then hold a variable
/// that nobody asked for.
void check_variable_name(const std::string& name, const std::string& value) {
  if (name.find_first_of(":=") != std::string::npos) {
    fail(
        "cannot write {}: an output is a whole variable, and no index can be picked\nnote: to keep "
        "several times, append them to a history",
        value);
  }
  constexpr size_t kLongest = 255;
  const auto is_control = [](unsigned char c) { return c < ' ' || c == 0x7f || c == '/'; };
  const auto first = static_cast<unsigned char>(name[0]);
  if (name.size() > kLongest || name.ends_with(' ') || std::ranges::any_of(name, is_control) ||
      (first < 0x80 && first != '_' && !std::isalnum(first)))
    fail("cannot write {}: netCDF does not allow `{}` as the name of a variable", value, name);
}

std::vector<LazyArray> arrays_of(const std::vector<Field>& fields) {
  std::vector<LazyArray> arrays(fields.size());
  std::ranges::transform(fields, arrays.begin(), &Field::as_array);
  return arrays;
}

/// Calls `write` on rank 0, with the arguments and the coordinates that the other ranks help to
/// write. Collective.
void on_first_rank(
    const Fencil& fencil, const std::vector<Field>& arguments,
    const std::function<void(const std::vector<LazyArray>&, const AxisContext&)>& write) {
  Communicator* ranks = fencil.topology()->ranks();
  AxisContext context = axis_context(fencil);
  std::vector<LazyArray> computed;
  // Without an atlas, each rank would have to work out the geometry of the whole mesh.
  if (ranks && context.mesh && context.mesh->parts().atlas) {
    for (const Location location : kLocations) {
      const std::optional<MeshCoordinates> found = coordinates_of(*context.mesh, location);
      if (!found) continue;
      std::ranges::copy(found->arrays, std::back_inserter(computed));
      context.coordinates[location] = *found;
    }
  }
  const auto use = [&](const std::vector<LazyArray>& arrays) {
    auto next = arrays.begin() + std::ssize(arguments);
    for (auto& entry : context.coordinates) {
      for (LazyArray& array : entry.second.arrays) array = *next++;
    }
    write(arrays, context);
  };
  with_gathered(ranks, arguments, use, computed);
}

}  // namespace

Outputs::Outputs(const Fencil& fencil, const Assignments& requests) : fencil_(fencil) {
  for (const auto& [name, value] : requests) {
    const Parameter& parameter = find_parameter(fencil.program(), name);
    const auto png = as_png(value);
    if (!png && !names_a_file(value))
      fail("cannot write {}: fields go to .npy, .nc and .png files", value);
    const auto netcdf = png ? std::nullopt : as_netcdf(value);
    const std::filesystem::path path = png ? png->first : netcdf ? netcdf->path : value;
    const Communicator* ranks = fencil.topology()->ranks();
    if (!ranks || ranks->rank() == 0)
      OutputFiles::check_writable(path, netcdf ? Old::Revised : Old::Discarded);
    File& file =
        files_
            .try_emplace(std::filesystem::weakly_canonical(std::filesystem::absolute(path)),
                         File{path, netcdf.has_value()})
            .first->second;
    for (const FieldId id : parameter_fields({parameter})) {
      std::string variable = fencil.module().fields[id].name;
      if (netcdf && !netcdf->variable.empty()) variable.replace(0, name.size(), netcdf->variable);
      variable = variable_name(variable);
      if (netcdf) check_variable_name(variable, value);
      if (std::ranges::count(file.fields, variable, &std::pair<std::string, FieldId>::first) > 0)
        fail("`{}` is written to {} twice", variable, path.string());
      file.fields.emplace_back(variable, id);
      if (!png) continue;
      std::vector<std::string> axes;
      for (const AxisId axis : fencil.module().fields[id].axes)
        axes.push_back(fencil.module().axes[axis].name);
      check_picks(name, axes, file.picks.emplace(png->second));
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

void Outputs::check_old_files(const std::vector<Field>& arguments) const {
  if (const Communicator* ranks = fencil_.topology()->ranks(); ranks && ranks->rank() != 0) return;
  const std::vector<LazyArray> arrays = arrays_of(arguments);
  for (const auto& [path, file] : files_) {
    if (file.is_netcdf) check_field_file(file.path, file.named(arrays), axis_context(fencil_));
  }
}

std::vector<NamedArray> Outputs::File::named(const std::vector<LazyArray>& arguments) const {
  std::vector<NamedArray> arrays;
  arrays.reserve(fields.size());
  for (const auto& [name, id] : fields) arrays.push_back({name, arguments[id]});
  return arrays;
}

void Outputs::keep_time(std::optional<FieldId> clock) {
  for (auto& [path, file] : files_) {
    if (!file.is_netcdf)
      fail("cannot append to {}: only a netCDF file holds records", file.path.string());
    if (!clock) continue;
    // A restart finds the scalar under its own name, which may be that of the coordinate.
    const std::pair entry(variable_name(fencil_.module().fields[*clock].name), *clock);
    std::erase(file.fields, entry);
    if (entry.first == kTime) continue;
    if (std::ranges::count(file.fields, entry.first, &std::pair<std::string, FieldId>::first) == 0)
      file.fields.push_back(entry);
  }
}

void Outputs::check_histories(const std::vector<Field>& arguments, const Moment& moment,
                              Due due) const {
  if (const Communicator* ranks = fencil_.topology()->ranks(); ranks && ranks->rank() != 0) return;
  const std::vector<LazyArray> arrays = arrays_of(arguments);
  for (const auto& [path, file] : files_)
    check_history(file.path, file.named(arrays), axis_context(fencil_), moment, due);
}

void Outputs::append(const std::vector<Field>& arguments, const Moment& moment) const {
  on_first_rank(fencil_, arguments, [&](const auto& arrays, const AxisContext& context) {
    check_histories(arguments, moment, Due::Now);
    for (const auto& [path, file] : files_)
      append_record(file.path, file.named(arrays), context, moment);
  });
}

void Outputs::write(const std::vector<Field>& arguments) const {
  on_first_rank(fencil_, arguments, [&](const auto& arrays, const AxisContext& context) {
    write_files(arguments, arrays, context);
  });
}

void Outputs::write_files(const std::vector<Field>& fields, const std::vector<LazyArray>& arguments,
                          const AxisContext& context) const {
  OutputFiles staged(OutputFiles::drafts_for(std::ranges::any_of(arguments, is_shared)));
  const Module& m = fencil_.module();
  for (const auto& entry : files_) {
    const File& file = entry.second;
    const std::vector<NamedArray> arrays = file.named(arguments);
    staged.write(
        file.path,
        [&](const NamedPath& path) {
          if (file.picks) {
            const auto& [name, id] = file.fields[0];
            plot_field({name, fields[id], arguments[id], fencil_.topology()->mesh(),
                        m.axes[m.vertical].name},
                       *file.picks)
                .canvas.save_png(path);
          } else if (file.is_netcdf) {
            write_field_file(path, file.path, arrays, context);
          } else {
            write_npy(path, arrays[0].array);
          }
        },
        file.is_netcdf ? Old::Revised : Old::Discarded);
  }
  staged.commit();
}

}  // namespace fencil
