#include "frontend/elaborate/elaborate.hpp"

#include <algorithm>

#include "frontend/elaborate/blocks.hpp"
#include "frontend/elaborate/parameters.hpp"
#include "frontend/elaborate/reduction_ranges.hpp"
#include "frontend/elaborate/term_types.hpp"
#include "frontend/ir/dead_stores.hpp"
#include "frontend/support/deep_stack.hpp"
#include "frontend/support/remedy.hpp"

namespace fencil {
namespace elaboration {
namespace {

void elaborate_fencil(Frame& frame, const syntax::Fencil& fencil, const syntax::File& file,
                      const ElaborateOptions& options, Program& program) {
  Module& m = frame.module;
  const syntax::Name& vertical = file.vertical;
  const SpanScope span(m, fencil.name.span);
  frame.dimensions.check_periodic();
  program.name = fencil.name.text;
  frame.context.require_same_slots = options.require_same_slots;
  program.parameters =
      declare_parameters(frame.context, frame.dimensions, fencil, options.spare_parameters);
  for (size_t id = 0; id < options.shapes.size(); ++id) {
    m.fields[id].bounds = options.shapes[id].bounds;
    m.fields[id].is_partial = options.shapes[id].is_partial;
    if (options.shapes[id].overhangs && !m.fields[id].axes.empty())
      m.axes[m.location(AxisSet::of(m.fields[id].axes))].is_open = true;
  }
  for (const std::string& axis : file.axes) frame.dimensions.introduce(axis);
  m.vertical = frame.context.axis(frame.dimensions.introduce(vertical.text));
  if (m.axes[m.vertical].kind != AxisKind::Cartesian) {
    fail_at(vertical.span,
            fmt::format("{} is a location, so it cannot be the vertical axis", vertical.text));
  }
  frame.variables.fencil = &fencil;
  for (const Parameter& parameter : program.parameters)
    frame.variables.stored[parameter.name] = parameter;
  const std::vector<FieldId> fields = parameter_fields(program.parameters);
  for (const FieldId id : fields) frame.variables.arguments.push_back(m.field(id));
  frame.renew({fields.begin(), fields.end()}, program.body);
  elaborate_block(frame, file, fencil.body, program.body);
  frame.versions.finish(program.body);
}

const syntax::Fencil& entry_of(const syntax::File& file, const std::string& entry) {
  if (entry.empty() && file.default_fencil()) return *file.default_fencil();
  std::vector<std::string> names;
  for (const syntax::Fencil& fencil : file.fencils) {
    if (fencil.name.text == entry) return fencil;
    names.push_back(fencil.name.text);
  }
  const std::string& path = file.source->name;
  if (names.empty())
    fail("{} has no fencil\nnote: one starts with `fencil name(parameter: type, ...) {{`", path);
  if (entry.empty())
    fail_with(remedy(Remedy::ChooseEntry), "{} has several fencils: {}", path, join(names));
  fail("{} has no fencil `{}`\nnote: it has {}", path, entry, join(names));
}

}  // namespace
}  // namespace elaboration

Program elaborate(const syntax::File& file, const ElaborateOptions& options) {
  Program program{std::make_shared<Module>()};
  program.module->source = file.source;
  const syntax::Fencil& fencil = elaboration::entry_of(file, options.entry);
  with_deep_stack(0, [&] {
    {
      elaboration::Frame frame(*program.module, file, options);
      elaboration::elaborate_fencil(frame, fencil, file, options, program);
      elaboration::find_reduction_ranges(frame.context, program);
    }
    program = remove_dead_stores(std::move(program));
  });
  if (file.source)
    elaboration::restore_original_names(*program.module, program.parameters, *file.source);
  return program;
}

TermType type_of_term(const syntax::File& file, ElaborateOptions options,
                      const syntax::Term& term) {
  TermType result{.program = {std::make_shared<Module>()}};
  options.keep_functions = false;
  with_deep_stack(0, [&] {
    elaboration::Frame frame(*result.program.module, file, options);
    elaboration::elaborate_fencil(frame, elaboration::entry_of(file, options.entry), file, options,
                                  result.program);
    const SpanScope span(frame.module, term.span);
    elaboration::find_type(frame.context, frame.evaluate(term), result);
  });
  return result;
}

}  // namespace fencil
