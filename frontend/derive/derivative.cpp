#include "frontend/derive/derivative.hpp"

#include <algorithm>

#include "frontend/derive/forward.hpp"
#include "frontend/derive/reverse.hpp"
#include "frontend/derive/slopes.hpp"
#include "frontend/ir/dead_stores.hpp"
#include "frontend/ir/stored_temporaries.hpp"
#include "frontend/support/deep_stack.hpp"

namespace fencil {
namespace derive {
namespace {

/// A derivative's expressions are up to so many times as deep as those of its fencil.
constexpr int kDeepening = 8;

/// The floats among the fields that `names` stand for, each once.
std::vector<FieldId> floats_named(const Program& program, std::span<const std::string> names) {
  const Module& m = *program.module;
  std::vector<FieldId> floats;
  for (const std::string& name : names) {
    const std::vector<FieldId> fields = parameter_fields({find_parameter(program, name)});
    const auto holds_floats = [&](FieldId id) { return is_float(m.fields[id].dtype); };
    if (std::ranges::none_of(fields, holds_floats)) {
      fail("`{}` holds {}, and only floats have derivatives", name,
           name_of(m.fields[fields[0]].dtype));
    }
    std::ranges::copy_if(fields, std::back_inserter(floats), [&](FieldId id) {
      return holds_floats(id) && std::ranges::count(floats, id) == 0;
    });
  }
  return floats;
}

void check_outputs(const Program& program, const Derivative& derivative,
                   std::span<const FieldId> outputs) {
  const Module& m = *program.module;
  const FieldSet written = written_by(program.body);
  for (const std::string& name : derivative.outputs) {
    const std::vector<FieldId> fields = parameter_fields({find_parameter(program, name)});
    if (std::ranges::find_first_of(fields, written) == fields.end())
      fail("`{}` never assigns `{}`, so that is no output", program.name, name);
  }
  if (derivative.kind != Derivative::Kind::Gradient) return;
  const FieldDecl& first = m.fields[outputs[0]];
  if (outputs.size() == 1 && first.axes.empty()) return;
  fail(
      "a gradient is that of one scalar, but `{}` is {}\nnote: add it up into a scalar output, or "
      "ask for a vector-Jacobian product",
      join(derivative.outputs), outputs.size() == 1 ? "a field" : "several");
}

/// Gives the spare parameters their names and types. Returns the first of them.
FieldId declare_twins(Program& program, std::span<const Twin> twins) {
  Module& m = *program.module;
  const auto first = static_cast<FieldId>(parameter_fields(program.parameters).size());
  for (FieldId id = first; const Twin& twin : twins) {
    FieldDecl& field = m.fields[id];
    const FieldDecl& original = m.fields[twin.of];
    if (field.bounds != original.bounds)
      fail("`{}` must have the bounds of `{}`", twin.name, original.name);
    field = original;
    field.name = twin.name;
    field.of = twin.of;
    program.parameters.push_back({twin.name, id++});
  }
  return first;
}

void refuse_shared_memory(const Program& program, const ElaborateOptions& options) {
  const Module& m = *program.module;
  const FieldSet written = written_by(program.body);
  const auto is_written = [&](FieldId id) {
    return written.contains(id) ||
           (m.fields[id].of != kNone && !m.fields[id].name.ends_with(kCotangent));
  };
  for (const auto& [a, b] : options.aliases) {
    if (!is_written(a) && !is_written(b)) continue;
    fail(
        "`{}` and `{}` share memory, so the fencil cannot be differentiated\nnote: give each its "
        "own array",
        m.fields[a].name, m.fields[b].name);
  }
}

void refuse_overhangs(const Module& m) {
  const auto open = std::ranges::find_if(m.axes, &Axis::is_open);
  if (open != m.axes.end())
    fail("an array reaches beyond the elements of {}, so there is no derivative", open->name);
}

/// Makes each snapshot a temporary that an assignment fills, and names the elements that a
/// statement writes of a partial field. A field can then be replaced by any temporary like it.
void make_plain(Module& m, Body& body) {
  std::map<FieldId, FieldId> temporaries;
  const auto replace_keeps = [&](const auto& self, Body& block) -> void {
    for (Statement& statement : std::exchange(block, {})) {
      self(self, statement.then_body);
      self(self, statement.else_body);
      if (statement.kind != Statement::Kind::Keep) {
        for (Segment& segment : statement.segments) name_elements(m, segment);
        block.push_back(std::move(statement));
        continue;
      }
      const SpanScope span(m, statement.span);
      const FieldId original = m.fields[statement.target].of;
      temporaries[statement.target] = temporary_like(m, original, "_before", block);
      block.push_back(copy_of(m, temporaries[statement.target], original));
    }
  };
  replace_keeps(replace_keeps, body);
  rename_fields(m, body, temporaries);
}

Body repeated(Module& m, Body body, int64_t steps) {
  if (steps == 1) return body;
  return {for_loop(m, add_scalar(m, "step", DType::Int64), {m.integer(0), m.integer(steps)},
                   std::move(body))};
}

Body derived(Program& program, const Derivative& derivative, const ElaborateOptions& options) {
  Module& m = *program.module;
  const std::vector<FieldId> inputs = floats_named(program, derivative.inputs);
  const std::vector<Twin> twins = twins_for(program, derivative);
  const FieldId output = floats_named(program, derivative.outputs)[0];
  FieldId id = declare_twins(program, twins);
  refuse_shared_memory(program, options);
  refuse_overhangs(m);
  make_plain(m, program.body);
  const Body body = repeated(m, program.body, derivative.steps);

  std::map<FieldId, FieldId> results;
  std::map<FieldId, Expr> seeds;
  for (const Twin& twin : twins) {
    if (twin.name.ends_with(kCotangent)) seeds[twin.of] = m.field(id);
    if (!twin.name.ends_with(kCotangent)) results[twin.of] = id;
    ++id;
  }
  if (derivative.kind == Derivative::Kind::Jvp)
    return with_tangents(m, body, {inputs.begin(), inputs.end()}, results);
  if (derivative.kind == Derivative::Kind::Gradient)
    seeds[output] = constant(m, m.fields[output].dtype, 1);
  return with_adjoints(m, body, {seeds, results, derivative, options.tables});
}

}  // namespace
}  // namespace derive

std::string with_dots(std::string name) {
  std::ranges::replace(name, '[', '.');
  std::erase(name, ']');
  return name;
}

std::vector<Twin> twins_for(const Program& program, const Derivative& derivative) {
  if (derivative.inputs.empty() || derivative.outputs.empty())
    fail("a derivative needs an output, and an input that it is taken with respect to");
  const std::vector<FieldId> outputs = derive::floats_named(program, derivative.outputs);
  derive::check_outputs(program, derivative, outputs);
  std::vector<Twin> twins;
  const auto add = [&](std::span<const FieldId> fields, std::string_view suffix) {
    for (const FieldId id : fields) {
      // The twin of a component is no part of that tuple, so its name has no brackets.
      const std::string name = with_dots(program.module->fields[id].name) + std::string(suffix);
      if (std::ranges::count(twins, name, &Twin::name) == 0) twins.push_back({id, name});
    }
  };
  const bool is_forward = derivative.kind == Derivative::Kind::Jvp;
  add(derive::floats_named(program, derivative.inputs), is_forward ? kTangent : kGradient);
  if (derivative.kind != Derivative::Kind::Gradient)
    add(outputs, is_forward ? kTangent : kCotangent);
  return twins;
}

Program differentiate(Program program, const Derivative& derivative,
                      const ElaborateOptions& options) {
  with_deep_stack(derive::kDeepening * program.module->depth(), [&] {
    program.body = derive::derived(program, derivative, options);
    program = remove_dead_stores(std::move(program));
  });
  return program;
}

}  // namespace fencil
