// The commands that differentiate an input, and keep the results in variables.
#include <ranges>

#include "runtime/data/field_copy.hpp"
#include "runtime/tools/repl/commands.hpp"
#include "runtime/tools/repl/display.hpp"

namespace fencil::session {
namespace {

/// The names that the job's fencil has for the variables of a list such as `q,w`.
std::vector<std::string> parameters_for(const Job& job, const std::string& list) {
  std::vector<std::string> names;
  for (const auto part : list | std::views::split(',')) {
    const std::string name(part.begin(), part.end());
    const auto found = std::ranges::find(job.names, name);
    if (found == job.names.end()) fail("the input has no variable `{}`", name);
    names.push_back(job.fencil.program().parameters[found - job.names.begin()].name);
  }
  return names;
}

/// The variable for a parameter that the derivative has added: `q_gradient` for that of `q`.
std::string variable_for(const Job& job, const FieldDecl& twin) {
  const std::vector<Parameter>& parameters = job.fencil.program().parameters;
  const auto owner = std::ranges::find_if(parameters, [&](const Parameter& each) {
    return std::ranges::count(parameter_fields({each}), twin.of) > 0;
  });
  std::string name =
      with_dots(job.names[owner - parameters.begin()]) + twin.name.substr(owner->name.size());
  std::ranges::replace(name, '.', '_');
  return name;
}

template <Derivative::Kind kKind>
void differentiate_input(Session& session, Words& words) {
  const std::string outputs = words.take();
  const std::string inputs = words.take();
  std::map<std::string, Variable> results;
  {
    const Scope::Trial trial(session.scope);
    const std::vector<Job> jobs = on_copies(jobs_in(session, words));
    if (jobs.size() != 1) words.refuse("only one call, or only statements, can be differentiated");
    const Job& given = jobs[0];
    const Derivative wanted{kKind, parameters_for(given, outputs), parameters_for(given, inputs)};
    Job job{given.fencil.differentiated(wanted), given.arguments, given.names};
    const Module& m = job.fencil.module();
    for (FieldId id = given.fencil.arguments(); id < job.fencil.arguments(); ++id) {
      const FieldDecl& twin = m.fields[id];
      const std::string name = job.names.emplace_back(variable_for(given, twin));
      const Field& field = job.arguments.emplace_back(given.arguments[twin.of].blank_copy());
      const bool is_seed = kKind == Derivative::Kind::Jvp
                               ? std::ranges::any_of(wanted.inputs,
                                                     [&](const std::string& input) {
                                                       return twin.name.starts_with(input + ".");
                                                     })
                               : twin.name.ends_with(kCotangent);
      if (is_seed) {
        const Variable* seed = session.scope.find({name});
        if (!seed || seed->fields.size() != 1 || seed->fields[0].type_text() != field.type_text())
          fail("this needs a variable `{}` of the type {}", name, field.type_text());
        copy_own(field, seed->fields[0]);
      }
      if (!job.fencil.is_output(id)) continue;
      syntax::Type type{twin.dtype};
      for (const AxisId axis : twin.axes) type.axes.push_back({m.axes[axis].name});
      results[name] = {type, {field}, session.scope.topology};
    }
    session.run({job}, session.options, [](int64_t count) { return count == 1; });
  }
  Scope::Trial trial(session.scope);
  std::string text;
  for (auto& [name, variable] : results) {
    const Field& field = variable.fields[0];
    text += name + (field.dimensions.empty() ? " = " : ": ") + summary_of(field) + "\n";
    session.scope.set({name}, std::move(variable));
  }
  trial.keep();
  session.console.write(text);
}

constexpr auto kDerivativeCommands = std::to_array<Command>({
    {"gradient", "SCALAR A,B INPUT", "its gradients, as A_gradient and B_gradient",
     differentiate_input<Derivative::Kind::Gradient>, true},
    {"vjp", "U,V A,B INPUT", "the same for outputs with the weights U_cotangent and so on",
     differentiate_input<Derivative::Kind::Vjp>, true},
    {"jvp", "U,V A,B INPUT", "U_tangent and so on, from A_tangent and B_tangent",
     differentiate_input<Derivative::Kind::Jvp>, true},
});

}  // namespace

std::span<const Command> derivative_commands() { return kDerivativeCommands; }

}  // namespace fencil::session
