#include "frontend/elaborate/parameters.hpp"

#include <algorithm>

#include "frontend/elaborate/connectivities.hpp"
#include "frontend/elaborate/lists.hpp"

namespace fencil::elaboration {
namespace {

void check_axes(const Context& c, const FieldDecl& field) {
  const Module& m = c.module;
  const AxisSet axes = AxisSet::of(field.axes);
  const AxisSet slots = m.axes_of_kind(axes, AxisKind::Slot);
  if (axes.size() != std::ssize(field.axes))
    c.refuse(fmt::format("`{}` names an axis twice", field.name));
  if (axes.size() > kMaxFieldRank)
    c.refuse(fmt::format("`{}` has more than {} axes", field.name, kMaxFieldRank));
  if (m.axes_of_kind(axes, AxisKind::Location).size() > 1) {
    c.refuse(fmt::format("`{}` lives on more than one location", field.name),
             "a value per neighbor is a sparse field, such as `float64[Cell, C2E]`");
  }
  if (slots.size() > 1) c.refuse(fmt::format("`{}` has more than one sparse axis", field.name));
  for (const AxisId slot : slots) {
    const Connectivity& link = m.connectivities[m.axes[slot].connectivity];
    if (axes.has(link.from)) continue;
    c.refuse(
        fmt::format("{} starts from {}, which is no axis of `{}`", link.name,
                    m.axes[link.from].name, field.name),
        fmt::format("write `{}[{}, {}]`", name_of(field.dtype), m.axes[link.from].name, link.name));
  }
}

Parameter declare(Context& c, Dimensions& dimensions, const std::string& name,
                  const syntax::Type& type, const std::vector<AxisId>& outer_axes,
                  const std::function<FieldId(FieldDecl)>& add) {
  std::vector<AxisId> axes = outer_axes;
  for (const syntax::Name& axis : type.axes) {
    const SpanScope span(c.module, axis.span);
    axes.push_back(c.axis(dimensions.introduce(axis.text)));
  }
  Parameter parameter{name};
  for (size_t i = 0; i < type.components.size(); ++i) {
    parameter.components.push_back(
        declare(c, dimensions, fmt::format("{}[{}]", name, i), type.components[i], axes, add));
  }
  if (type.components.empty()) {
    FieldDecl field{name, type.dtype, axes};
    check_axes(c, field);
    parameter.field = add(std::move(field));
  }
  return parameter;
}

size_t count_fields(const syntax::Type& type) {
  size_t count = type.components.empty() ? 1 : 0;
  for (const syntax::Type& component : type.components) count += count_fields(component);
  return count;
}

void rename(Module& module, Parameter& parameter, const std::string& name) {
  parameter.name = name;
  if (parameter.field != kNone) module.fields[parameter.field].name = name;
  for (size_t i = 0; i < parameter.components.size(); ++i)
    rename(module, parameter.components[i], fmt::format("{}[{}]", name, i));
}

}  // namespace

void restore_original_names(Module& module, std::vector<Parameter>& parameters,
                            const Source& source) {
  for (Parameter& parameter : parameters) {
    const auto original = source.original_names.find(parameter.name);
    if (original != source.original_names.end()) rename(module, parameter, original->second);
  }
}

Parameter declare_fields(Context& context, Dimensions& dimensions, const std::string& name,
                         const syntax::Type& type, const std::function<FieldId(FieldDecl)>& add) {
  return declare(context, dimensions, name, type, {}, add);
}

std::vector<Parameter> declare_parameters(Context& context, Dimensions& dimensions,
                                          const syntax::Fencil& fencil, int spares) {
  // The parameters' fields must come first, so they are set aside before a sparse axis can add the
  // field of its table.
  for (const syntax::Parameter& declared : fencil.parameters) {
    context.module.fields.resize(context.module.fields.size() + count_fields(declared.type));
  }
  context.module.fields.resize(context.module.fields.size() + spares);
  FieldId next = 0;
  std::vector<Parameter> parameters;
  for (const syntax::Parameter& declared : fencil.parameters) {
    const SpanScope span(context.module, declared.name.span);
    parameters.push_back(declare_fields(context, dimensions, declared.name.text, declared.type,
                                        [&](FieldDecl field) {
                                          context.module.fields[next] = std::move(field);
                                          return next++;
                                        }));
  }
  for (const syntax::Parameter& declared : fencil.parameters) {
    const std::string& name = declared.name.text;
    const bool is_axis = context.module.find_axis(name) || standard_connectivity(name);
    if (is_axis || name == "inf" || name == "nan") {
      fail_at(declared.name.span,
              fmt::format("`{}` already names {}", name, is_axis ? "an axis" : "a number"),
              "give the parameter another name");
    }
  }
  return parameters;
}

Value value_of(Context& context, const Parameter& parameter,
               const std::map<FieldId, int>& versions) {
  Module& m = context.module;
  if (parameter.field == kNone) {
    Values parts(parameter.components.size());
    std::ranges::transform(parameter.components, parts.begin(),
                           [&](const Parameter& p) { return value_of(context, p, versions); });
    return Value::tuple(std::move(parts));
  }
  Expr field = m.field(parameter.field, versions.at(parameter.field));
  const AxisSet slots = m.axes_of_kind(field->axes, AxisKind::Slot);
  if (slots.empty()) return Value::number(field);
  return make_list(context, m.axes[*slots].connectivity,
                   [&](Expr slot) { return Value::number(m.at(*slots, slot, field)); });
}

}  // namespace fencil::elaboration
