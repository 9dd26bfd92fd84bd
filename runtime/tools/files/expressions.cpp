#include "runtime/tools/files/expressions.hpp"

#include <algorithm>

#include "frontend/elaborate/builtins.hpp"
#include "frontend/elaborate/connectivities.hpp"
#include "frontend/text/free_names.hpp"
#include "frontend/text/parser.hpp"
#include "runtime/data/field_copy.hpp"
#include "runtime/service/executable.hpp"
#include "runtime/tools/files/first_reads.hpp"
#include "runtime/tools/files/input_arrays.hpp"

namespace fencil {
namespace {

syntax::Type type_of(const Module& m, const Parameter& parameter) {
  syntax::Type type;
  for (const Parameter& component : parameter.components)
    type.components.push_back(type_of(m, component));
  if (parameter.field == kNone) return type;
  type.dtype = m.fields[parameter.field].dtype;
  for (const AxisId axis : m.fields[parameter.field].axes) type.axes.push_back({m.axes[axis].name});
  return type;
}

/// The dimensions of a mesh's variable, but for a time that has only one record.
std::vector<FileDimension> spatial_dimensions(const OpenVariable& variable) {
  std::vector<FileDimension> dimensions = variable.dimensions;
  std::erase_if(dimensions, [](const FileDimension& d) { return d.is_time() && d.extent == 1; });
  return dimensions;
}

/// The connectivity from `location` that has `width` slots: the usual one, or else the only such
/// one that the file declares.
std::string slots_for(const Topology& topology, const syntax::File& file, const syntax::Name& name,
                      Location location, int64_t width) {
  constexpr std::array kUsual = {"C2E", "E2C", "V2E"};
  std::string usual = kUsual[static_cast<size_t>(location)];
  const auto fits = [&](const TableRequest& request) {
    try {
      return request.from == name_of(location) && topology.shape(request).width == width;
    } catch (const MissingTable&) {
      return false;
    }
  };
  const auto [from, to] = *elaboration::standard_connectivity(usual);
  if (fits({usual, from, to})) return usual;
  std::vector<std::string> found;
  for (const syntax::ConnectivityDeclaration& each : file.connectivities) {
    if (fits({each.name.text, each.from.text, each.to.text})) found.push_back(each.name.text);
  }
  if (found.size() > 1) {
    fail_at(name.span,
            fmt::format("the slots of `{}` may be those of {}", name.text, join(found, " or ")),
            "read it into a field whose type says which");
  }
  return found.empty() ? usual : found[0];
}

/// Like type_of_variable(), but a second dimension that is not vertical is the target's sparse axis
/// if that fits.
syntax::Type type_of(const Fencil& fencil, const Parameter& target, const syntax::Name& name,
                     const OpenVariable& variable) {
  const Module& m = fencil.module();
  const Mesh& mesh = *fencil.topology()->mesh();
  const std::string& vertical = m.axes[m.vertical].name;
  syntax::Type type = type_of_variable(*fencil.topology(), fencil.file(), name, variable);
  if (type.axes.size() < 2 || type.axes[1].text == vertical) return type;
  const std::vector<FileDimension> dimensions = spatial_dimensions(variable);
  const int64_t width = dimensions[mesh.location_of_dimension(dimensions[0].name) ? 1 : 0].extent;
  const AxisSet axes = target.field == kNone ? AxisSet() : AxisSet::of(m.fields[target.field].axes);
  for (const AxisId slots : m.axes_of_kind(axes, AxisKind::Slot)) {
    const Connectivity& link = m.connectivities[m.axes[slots].connectivity];
    if (link.width == width && m.axes[link.from].name == type.axes[0].text)
      type.axes[1] = {link.name};
  }
  return type;
}

/// Suggests a mesh variable for a misspelled name. The elaborator refuses any unknown name, but
/// does not know the mesh's variables.
void refuse_misspelled_variable(const Fencil& fencil, const syntax::Name& name) {
  const Mesh* mesh = fencil.topology()->mesh();
  const bool is_connectivity =
      elaboration::standard_connectivity(name.text) ||
      std::ranges::any_of(fencil.file().connectivities,
                          [&](const auto& c) { return c.name.text == name.text; });
  if (!mesh || is_connectivity || location_named(name.text) ||
      fencil.module().find_axis(name.text) ||
      std::ranges::count(elaboration::builtin_names(), name.text) > 0) {
    return;
  }
  const std::string guess = suggest(name.text, mesh->variable_names());
  if (!guess.empty()) fail_at(name.span, fmt::format("`{}` is not defined", name.text), guess);
}

/// Refuses a host's array in an expression: it is in the host's numbering, and the target is in the
/// lattice's.
void refuse_host_array(const Parameter& parameter, const syntax::Name& name,
                       const std::vector<Field>& arguments) {
  for (const FieldId id : parameter_fields({parameter})) {
    const Field& field = arguments[id];
    if (field.data && !field.owner && !field.dimensions.empty())
      fail_at(name.span, fmt::format("`{}` is an array of the host", name.text),
              "an expression can use only owned fields and scalars");
  }
}

}  // namespace

OpenVariable open_for_expression(const Mesh& mesh, const std::string& name, bool wants_integers) {
  OpenVariable stored = open_mesh_variable(mesh, name);
  if (wants_integers || !stored.file || !is_integer(stored.array.dtype) ||
      !stored.file->has_missing_values(*stored.variable))
    return stored;
  return open_mesh_variable(mesh, name, DType::Float64);
}

syntax::Type type_of_variable(const Topology& topology, const syntax::File& file,
                              const syntax::Name& name, const OpenVariable& variable) {
  const Mesh& mesh = *topology.mesh();
  const std::string& vertical = file.vertical.text;
  syntax::Type type{variable.array.dtype};
  const std::vector<FileDimension> dimensions = spatial_dimensions(variable);
  if (dimensions.empty()) return type;
  const auto along = std::ranges::find_if(dimensions, [&](const FileDimension& d) {
    return mesh.location_of_dimension(d.name).has_value();
  });
  if (along == dimensions.end() || dimensions.size() > 2) {
    fail_at(name.span, fmt::format("the mesh's `{}` has the dimensions ({}), which no field has",
                                   name.text, join(variable.array.dimensions)));
  }
  const Location location = *mesh.location_of_dimension(along->name);
  type.axes.push_back({std::string(name_of(location))});
  if (dimensions.size() == 1) return type;
  const FileDimension& second = dimensions[along == dimensions.begin() ? 1 : 0];
  const bool is_vertical =
      second.role == AxisRole::Z || second.name == vertical || second.axis == vertical;
  type.axes.push_back(
      {is_vertical ? vertical : slots_for(topology, file, name, location, second.extent)});
  return type;
}

const syntax::Term* rounded_to(DType dtype, const syntax::Term* term, syntax::File& file) {
  if (!is_float(dtype)) return term;
  const syntax::Name cast{std::string(name_of(dtype)), term->span};
  const syntax::Term* callee =
      &file.terms->emplace_back(syntax::Term{syntax::Term::Kind::Name, term->span, {cast}});
  return &file.terms->emplace_back(
      syntax::Term{syntax::Term::Kind::Call, term->span, {}, {callee, term}});
}

bool is_mesh_variable(const Fencil& fencil, const std::string& name) {
  const Mesh* mesh = fencil.topology()->mesh();
  return mesh && std::ranges::count(mesh->variable_names(), name) > 0;
}

void assign_expression(const Fencil& fencil, const Parameter& target, const std::string& text,
                       const std::vector<Field>& arguments, const std::vector<bool>& ready,
                       const ValueOptions& options) {
  const Module& m = fencil.module();
  const Source source{"the value of " + target.name, text};
  syntax::File file = fencil.file();
  // The file's old terms are shared with the fencil, which other threads may be reading.
  file.terms = std::make_shared<std::deque<syntax::Term>>();
  const syntax::Term* term = parse_expression(source, file);

  syntax::Fencil wrapper{{"value", term->span}};
  std::vector<Field> fields;
  const auto pass = [&](const Parameter& parameter, const std::string& name) {
    wrapper.parameters.push_back({{name, term->span}, type_of(m, parameter)});
    for (const FieldId id : parameter_fields({parameter})) fields.push_back(arguments[id]);
  };
  std::map<size_t, std::pair<std::string, OpenVariable>> variables;
  // The parameters with no value yet. The expression may ask for their bounds, but not read them.
  std::map<FieldId, syntax::Name> unready;
  const std::vector<syntax::Name> used = free_names(*term);
  for (const syntax::Name& name : used) {
    const auto parameter =
        std::ranges::find(fencil.program().parameters, name.text, &Parameter::name);
    const bool declared = parameter != fencil.program().parameters.end();
    const bool defined = std::ranges::any_of(
        file.definitions, [&](const auto& d) { return d.name.text == name.text; });
    if (declared && std::ranges::all_of(parameter_fields({*parameter}),
                                        [&](FieldId id) { return ready[id]; })) {
      refuse_host_array(*parameter, name, arguments);
      pass(*parameter, name.text);
    } else if (!defined && is_mesh_variable(fencil, name.text)) {
      const bool wants_integers = target.field != kNone && !is_float(m.fields[target.field].dtype);
      OpenVariable variable =
          open_for_expression(*fencil.topology()->mesh(), name.text, wants_integers);
      wrapper.parameters.push_back({name, type_of(fencil, target, name, variable)});
      variables[fields.size()] = {name.text, std::move(variable)};
      fields.emplace_back();
    } else if (declared && !defined && source.text[name.span.end] != '(') {
      refuse_host_array(*parameter, name, arguments);
      for (auto own = static_cast<FieldId>(fields.size());
           const FieldId id : parameter_fields({*parameter})) {
        if (!ready[id]) unready[own] = {m.fields[id].name, name.span};
        ++own;
      }
      pass(*parameter, name.text);
    } else if (!declared && !defined) {
      refuse_misspelled_variable(fencil, name);
    }
  }
  // The expression may use the target's name for a variable of the mesh, so the target is renamed.
  const std::string name = std::ranges::count(used, target.name, &syntax::Name::text) > 0
                               ? target.name + "'"
                               : target.name;
  pass(target, name);

  if (target.field != kNone) term = rounded_to(m.fields[target.field].dtype, term, file);
  wrapper.body.push_back({syntax::Statement::Kind::Assign,
                          term->span,
                          {.name = {name, term->span}, .span = term->span},
                          term});
  file.fencils = {std::move(wrapper)};

  const Fencil initializer(std::move(file), {}, fencil.topology());
  if (options.on_checked) options.on_checked(initializer);
  for (const FieldId id :
       unready.empty() ? std::set<FieldId>() : read_before_written(initializer)) {
    if (!unready.contains(id)) continue;
    fail_at(unready[id].span, fmt::format("`{}` has no value yet", unready[id].text),
            fmt::format("an expression can use the values that come before it, such as {}=0",
                        unready[id].text));
  }
  std::vector<Labelled> labelled;
  for (size_t id = 0; id < arguments.size(); ++id) {
    if (arguments[id].labels) labelled.push_back({m.fields[id].name, arguments[id].as_array()});
  }
  for (auto& [id, variable] : variables) {
    const LazyArray array =
        fit(initializer, static_cast<FieldId>(id), variable.second, "the mesh's " + variable.first);
    fields[id] = initializer.load(
        static_cast<FieldId>(id),
        aligned({variable.first, array}, labelled, [](const auto&) { return true; }));
  }
  // Among ranks, the expression may need a wider halo than the fields have.
  const std::vector<Field> originals = fields;
  for (FieldId id = 0; fencil.topology()->slices() && id < std::ssize(fields); ++id) {
    if (initializer.has_order_of(fields[id])) continue;
    fields[id] = initializer.allocate(id, fields[id].indices(), options.layout, false);
    copy_own(fields[id], originals[id]);
  }
  // Inputs should not depend on the flags of the run that they feed.
  CallOptions settings;
  settings.strict = true;
  settings.interpret = options.interpret || std::ranges::all_of(fields, [](const Field& field) {
                         return field.dimensions.empty();
                       });
  settings.cache = options.cache;
  Executable(initializer, fields, options.scheduler, settings).run();
  for (FieldId id = 0; id < std::ssize(fields); ++id) {
    if (initializer.is_output(id) && fields[id].data != originals[id].data)
      copy_own(originals[id], fields[id]);
  }
}

}  // namespace fencil
