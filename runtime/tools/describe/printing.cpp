#include "runtime/tools/describe/printing.hpp"

#include <algorithm>

#include "frontend/print/printer.hpp"
#include "frontend/support/remedy.hpp"
#include "runtime/engines/compiled/schedule_printer.hpp"
#include "runtime/service/planned_fencil.hpp"
#include "runtime/tools/files/input_arrays.hpp"

namespace fencil {
namespace {

/// Stands in where no mesh is given: the lattice of triangles, with regular slots.
constexpr const char* kDefaultMesh = "torus:16x16";

std::string text_after(const std::string& stage, const Program& program,
                       const LookupTable& lookup) {
  if (stage != "deduce-colors") return print(program);
  const ColorCounts colors = deduce_colors(*program.module, lookup);
  std::vector<std::string> counts;
  for (const FieldId id : parameter_fields(program.parameters)) {
    counts.push_back(fmt::format("{}: {}", program.module->fields[id].name,
                                 colors(AxisSet::of(program.module->fields[id].axes))));
  }
  return fmt::format("# colors of {}({})\n", program.name, join(counts)) +
         print(program,
               [&](const Function& function) { return "colors of " + colors.signature(function); });
}

/// Prints for a mesh that has only a lookup table. Planning needs tables, so `stage` must be a
/// pass.
std::string print_for_lookup(const std::string& stage, const syntax::File& file,
                             const std::string& entry, const MeshState& mesh, bool strict) {
  if (std::ranges::count(pass_names(), stage) == 0)
    fail_with<UsageError>(remedy(Remedy::GiveMesh),
                          "printing after `{}` needs a mesh, and a lattice alone is none", stage);
  const LookupTable& lookup = *mesh.lookup();
  const Program core = elaborate(
      file, {entry, [&](const TableRequest& request) {
               const auto found = lookup.connectivities.find(request.name);
               if (found == lookup.connectivities.end())
                 fail_with(remedy(Remedy::GiveMesh), "the lattice `{}` has no entry for {}",
                           lookup.name, request.name);
               return TableShape{static_cast<int>(found->second.moves[0].size())};
             }});
  std::string text;
  lower(core, {mesh.colorizes() ? &lookup : nullptr, !strict, !strict, own_shape,
               [&](std::string_view pass, const Program& program) {
                 if (pass == stage) text = text_after(stage, program, lookup);
               }});
  return text;
}

/// The stage graphs are worth seeing even if the made-up sizes do not fit the index sets, so an
/// error here is printed and not thrown.
std::string schedule_text(PlannedFencil& planned, int workers) {
  const auto refused = [](const std::exception& error) {
    return fmt::format("no schedule, because a run with these sizes and values would fail:\n{}\n",
                       error.what());
  };
  try {
    return print(planned.compilation(), planned.schedule(workers));
  } catch (const Error& error) {
    return refused(error);
  } catch (const RankFailure& failure) {
    return refused(failure);
  }
}

void check_stage(const std::string& stage) {
  if (std::ranges::count(printable_stages(), stage) == 0)
    throw std::invalid_argument(
        fmt::format("there is no pass `{}`\nnote: they are {}", stage, join(printable_stages())));
}

}  // namespace

const std::vector<std::string>& printable_stages() {
  static const std::vector<std::string> all = [] {
    std::vector<std::string> stages(pass_names().begin(), pass_names().end());
    stages.insert(stages.end(), {"plan", "llvm", "asm"});
    return stages;
  }();
  return all;
}

std::string print_after(const std::string& stage, const Fencil& fencil,
                        const std::vector<Field>& arguments, const CallOptions& options,
                        int workers) {
  check_stage(stage);
  CallOptions settings = options;
  const Lattice* lattice = fencil.topology()->lattice();
  std::string text;
  settings.observe = [&](std::string_view pass, const Program& program) {
    if (pass == stage) text = text_after(stage, program, lattice ? lattice->lookup : LookupTable{});
  };
  PlannedFencil planned(fencil, arguments, settings);
  const Compilation& compilation = planned.compilation();
  if (stage == "plan") {
    // Scheduling comes first, since it plans the nests of sets that turn out to be narrow.
    const std::string schedule = schedule_text(planned, workers);
    return compilation.plan_text() + "\n" + schedule;
  }
  if (stage == "llvm" || stage == "asm")
    return compilation.code_text(stage == "llvm" ? CodeForm::LlvmIr : CodeForm::Assembly);
  return text;
}

std::string print_after(const std::string& stage, ModuleState& module, const std::string& entry,
                        const Assignments& values, ValueOptions settings,
                        const CallSettings& call) {
  check_stage(stage);
  const CallOptions& options = call.options;
  const std::shared_ptr<Version> version = module.version();
  MeshState& mesh = *module.mesh();
  if (mesh.is_blank() && mesh.lookup() && !call.derivative)
    return print_for_lookup(stage, version->file(), entry, mesh, options.strict);
  const bool reads_files =
      std::ranges::any_of(values, [](const auto& pair) { return names_a_file(pair.second); });
  Fencil fencil(
      version->file(), entry,
      mesh.is_blank() && !reads_files
          ? std::make_shared<Topology>(Mesh::open(kDefaultMesh), TopologyOptions{mesh.colorizes()})
          : mesh.ordered());
  version->add_warnings(fencil);
  if (call.derivative) fencil = fencil.differentiated(*call.derivative);
  if (stage == "core") return print(fencil.program());
  settings.placeholders = true;
  return print_after(stage, fencil, make_arguments(fencil, values, settings), options,
                     module.runtime().scheduler()->workers());
}

}  // namespace fencil
