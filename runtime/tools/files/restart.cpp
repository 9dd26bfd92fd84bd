#include "runtime/tools/files/restart.hpp"

#include "runtime/tools/files/first_reads.hpp"
#include "runtime/tools/files/input_arrays.hpp"

namespace fencil {
namespace {

/// The value that names the variable, at its last record if it has more dimensions than `axes`.
std::string last_record(const NetcdfReader& file, const NetcdfVariable& variable, size_t axes) {
  std::string value = file.name() + ":" + variable.name;
  if (variable.dimensions.size() > axes &&
      describe_dimension(file, variable.dimensions[0]).is_time())
    value += ":" + variable.dimensions[0] + "=-1";
  return value;
}

}  // namespace

std::vector<Field> restart_arguments(const Fencil& fencil, const std::string& path,
                                     const Assignments& values, const ValueOptions& options,
                                     const std::map<FieldId, Field>& bound) {
  const NetcdfReader file(path);
  const std::set<FieldId> state = read_before_written(fencil);
  std::set<FieldId> given;
  for (const auto& value : values) {
    for (const FieldId id : parameter_fields({find_parameter(fencil.program(), value.first)}))
      given.insert(id);
  }
  Assignments first = values;
  std::map<FieldId, std::string> replaced;
  for (FieldId id = 0; id < fencil.arguments(); ++id) {
    const FieldDecl& declared = fencil.module().fields[id];
    const NetcdfVariable* variable = file.find(variable_name(declared.name));
    if (!variable && fencil.is_output(id) && state.contains(id)) {
      fail(
          "cannot restart from {}: it has no `{}`, which `{}` carries from step to step\nnote: "
          "restart from a checkpoint, or write all of the state to the file",
          path, declared.name, fencil.program().name);
    }
    if (!variable) continue;
    if (bound.contains(id) && fencil.is_output(id) && !declared.axes.empty()) {
      fail(
          "cannot restart `{}`, since it is bound to the host's own value\nnote: leave it unbound, "
          "and copy the field that the restart makes",
          declared.name);
    }
    const std::string value = last_record(file, *variable, declared.axes.size());
    if (!given.contains(id) && !bound.contains(id)) {
      first.emplace_back(declared.name, value);
    } else if (fencil.is_output(id)) {
      replaced[id] = value;
    }
  }
  const std::vector<Field> fields = make_arguments(fencil, first, options, bound);
  std::map<FieldId, Field> kept;
  Assignments second;
  for (FieldId id = 0; id < fencil.arguments(); ++id) {
    if (replaced.contains(id)) {
      second.emplace_back(fencil.module().fields[id].name, replaced.at(id));
    } else {
      kept[id] = fields[id];
    }
  }
  return make_arguments(fencil, second, options, kept);
}

}  // namespace fencil
