// fencil ir
#include <algorithm>

#include "frontend/text/parser.hpp"
#include "frontend/text/printer.hpp"
#include "runtime/cli/arguments.hpp"
#include "runtime/cli/input_arrays.hpp"
#include "runtime/exec/compiler.hpp"

namespace fencil::cli {
namespace {

/// Stands in where no mesh is given: the lattice of triangles, with regular slots.
constexpr const char* kDefaultMesh = "torus:16x16";

std::string text_after(const Options& options, const Program& program, const LookupTable& lookup) {
  if (options.after != "deduce-colors") return print(program);
  const ColorCounts colors(*program.module, lookup);
  std::vector<std::string> counts;
  for (const FieldId id : parameter_fields(program.parameters)) {
    counts.push_back(fmt::format("{}: {}", program.module->fields[id].name,
                                 colors(AxisSet::of(program.module->fields[id].axes))));
  }
  return fmt::format("# colors of {}({})\n", program.name, join(counts)) +
         print(program,
               [&](const Function& function) { return "colors of " + colors.signature(function); });
}

/// With a lookup table alone there are no tables, so this ends before the backend.
void print_for_lookup(const Options& options, const syntax::File& file) {
  if (std::ranges::count(pass_names(), options.after) == 0)
    throw UsageError(fmt::format("--after {} with --lattice needs --mesh", options.after));
  const LookupTable lookup = *read_lookup_table(options.lattice);
  const Program core =
      elaborate(file, {options.entry, [&](const TableRequest& request) {
                         const auto found = lookup.connectivities.find(request.name);
                         if (found == lookup.connectivities.end())
                           fail("{} has no entry for {}\nnote: give --mesh too", options.lattice,
                                request.name);
                         return TableShape{static_cast<int>(found->second.moves[0].size())};
                       }});
  lower(core, {options.no_colorize ? nullptr : &lookup, !options.strict, !options.strict,
               std::identity(), [&](std::string_view pass, const Program& program) {
                 if (pass == options.after) fmt::print("{}", text_after(options, program, lookup));
               }});
}

}  // namespace

std::vector<std::string> ir_stages() {
  std::vector<std::string> stages(pass_names().begin(), pass_names().end());
  stages.insert(stages.end(), {"plan", "llvm", "asm"});
  return stages;
}

void ir_command(const Options& options) {
  Assignments values = parse_assignments(options.values, "NAME=VALUE");
  syntax::File file = parse(Source::read(options.file));
  if (options.mesh.empty() && !options.lattice.empty()) {
    print_for_lookup(options, file);
    return;
  }
  Options settled = options;
  const bool reads_files =
      std::ranges::any_of(values, [](const auto& pair) { return names_a_file(pair.second); });
  if (options.mesh.empty() && !reads_files) settled.mesh = kDefaultMesh;
  const Fencil fencil = load_fencil(settled, std::move(file), values);
  if (options.after == "core") {
    fmt::print("{}", print(fencil.program()));
    return;
  }
  const std::vector<Field> arguments =
      make_arguments(fencil, values, settled, make_sequential_scheduler(), true);
  const Program core = fencil.elaborated(true, {});
  Environment environment(*core.module, *fencil.topology(), arguments,
                          check_arguments(fencil, arguments));
  const Compilation compilation(
      core, environment,
      {.strict = options.strict, .observe = [&](std::string_view pass, const Program& program) {
         const Lattice* lattice = fencil.topology()->lattice();
         if (pass == options.after)
           fmt::print("{}",
                      text_after(options, program, lattice ? lattice->lookup : LookupTable{}));
       }});
  if (options.after == "plan") fmt::print("{}", compilation.plan_text());
  if (options.after == "llvm") fmt::print("{}", compilation.code_text(CodeForm::LlvmIr));
  if (options.after == "asm") fmt::print("{}", compilation.code_text(CodeForm::Assembly));
}

}  // namespace fencil::cli
