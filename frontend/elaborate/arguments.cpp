#include "frontend/elaborate/arguments.hpp"

#include <algorithm>

#include "frontend/elaborate/assigned_names.hpp"
#include "frontend/elaborate/lists.hpp"
#include "frontend/elaborate/numbers.hpp"
#include "frontend/elaborate/parameters.hpp"

namespace fencil::elaboration {
namespace {

class ArgumentFitter {
 public:
  ArgumentFitter(Frame& frame, const syntax::Parameter& parameter)
      : c_(frame.context), m_(frame.module) {
    const SpanScope span(m_, parameter.name.span);
    declared = declare_fields(c_, frame.dimensions, parameter.name.text, parameter.type,
                              [&](FieldDecl field) {
                                types_.push_back(std::move(field));
                                return static_cast<FieldId>(types_.size() - 1);
                              });
  }

  /// The parameter, whose field ids count in `types_` and not in the module.
  Parameter declared;

  /// Says how the fields of `given` differ from the type, or nothing if they do not.
  std::string difference(const Parameter& wanted, const Parameter& given) const {
    if (wanted.components.size() != given.components.size())
      return fmt::format("`{}` and `{}` have different components", given.name, wanted.name);
    for (size_t n = 0; n < wanted.components.size(); ++n) {
      if (std::string found = difference(wanted.components[n], given.components[n]); !found.empty())
        return found;
    }
    if (wanted.field == kNone) return {};
    const FieldDecl& a = m_.fields[given.field];
    const FieldDecl& b = types_[wanted.field];
    if (a.dtype == b.dtype && AxisSet::of(a.axes) == AxisSet::of(b.axes)) return {};
    return fmt::format("`{}` is {}, but the parameter `{}` is {}", given.name, text_of(a), b.name,
                       text_of(b));
  }

  Value converted(const Parameter& wanted, Value value) {
    if (wanted.field != kNone) return converted(types_[wanted.field], std::move(value));
    if (!value.is(Value::Kind::Tuple) || value.parts.size() != wanted.components.size()) {
      c_.refuse(fmt::format("the parameter `{}` is a tuple of {}, but this is {}", wanted.name,
                            wanted.components.size(), describe(m_, value)));
    }
    for (size_t n = 0; n < value.parts.size(); ++n)
      value.parts[n] = converted(wanted.components[n], std::move(value.parts[n]));
    return value;
  }

 private:
  std::string text_of(const FieldDecl& field) const {
    std::vector<std::string> axes;
    axes.reserve(field.axes.size());
    for (const AxisId axis : field.axes) axes.push_back(m_.axes[axis].name);
    return std::string(name_of(field.dtype)) + (axes.empty() ? "" : "[" + join(axes) + "]");
  }

  Value converted(const FieldDecl& type, Value value) {
    const auto number = [&](Value item) {
      item = c_.number(std::move(item));
      if (const AxisSet extra = item.expr->axes - AxisSet::of(type.axes); !extra.empty()) {
        c_.refuse(fmt::format("this varies along {}, but the parameter `{}` is {}",
                              m_.axes[*extra].name, type.name, text_of(type)));
      }
      return Value::number(
          convert(c_, item, type.dtype, fmt::format("the parameter `{}`", type.name)));
    };
    const AxisSet slots = m_.axes_of_kind(AxisSet::of(type.axes), AxisKind::Slot);
    if (slots.empty()) return number(std::move(value));
    const ConnectivityId connectivity = m_.axes[*slots].connectivity;
    const bool is_list = slots_to_fill(c_, value, AxisSet::of(*slots)) != kNone;
    return make_list(c_, connectivity, [&](Expr slot) {
      return number(is_list ? list_item(c_, value, Value::number(slot)) : value);
    });
  }

  Context& c_;
  Module& m_;
  std::vector<FieldDecl> types_;
};

/// The fields that a term names, or null if it is any other expression.
const Parameter* fields_named(const Frame& frame, const syntax::Term& term) {
  const std::optional<syntax::Target> target = as_target(term);
  if (!target || !frame.variables.stored.contains(target->name.text)) return nullptr;
  const Parameter* part = &frame.variables.stored.at(target->name.text);
  for (const int64_t subscript : target->subscripts) {
    if (subscript < 0 || subscript >= std::ssize(part->components)) return nullptr;
    part = &part->components[subscript];
  }
  return part;
}

}  // namespace

Argument pass_argument(Frame& frame, const syntax::Parameter& parameter, const syntax::Term& term,
                       bool is_assigned) {
  ArgumentFitter fitter(frame, parameter);
  const SpanScope span(frame.module, term.span);
  const Value value = frame.value(term);
  const Parameter* named = fields_named(frame, term);
  const std::string difference =
      named ? fitter.difference(fitter.declared, *named) : "this is no parameter or temporary";
  if (difference.empty()) return {*named, value};
  if (is_assigned) {
    frame.context.refuse(
        fmt::format("the fencil assigns `{}`, and {}", parameter.name.text, difference),
        "pass the name of a parameter or a temporary of just that type");
  }
  return {std::nullopt, fitter.converted(fitter.declared, value)};
}

}  // namespace fencil::elaboration
