#include "frontend/color/lower.hpp"

#include <array>

#include "frontend/ir/dead_stores.hpp"
#include "frontend/passes/passes.hpp"
#include "frontend/support/deep_stack.hpp"

namespace fencil {
namespace {

/// A program on its way through the passes. Each member function is one entry of kPasses.
struct Lowering {
  Program program;
  const LowerOptions& options;
  const LookupTable* lookup = options.lookup;
  ColorCounts colors;
  Lowered result;

  void group_outputs() { program = fencil::group_outputs(std::move(program), options.shape_of); }
  void deduce_colors() {
    if (lookup) colors = fencil::deduce_colors(*program.module, *lookup);
  }
  void regularize_slots() {
    if (lookup && options.reorder) program = fencil::regularize_slots(std::move(program), *lookup);
  }
  void expand_reductions() { program = fencil::expand_reductions(std::move(program)); }
  void contract() {
    if (options.contract) program = fencil::contract(std::move(program));
  }
  void swap_fields() {
    if (options.may_swap) program = fencil::swap_fields(std::move(program), options.may_swap);
  }
  void fuse_statements() {
    if (!options.fuse) return;
    // A temporary that only the statements of one loop read needs no memory.
    program = remove_dead_stores(fencil::fuse_statements(std::move(program), options.shape_of));
  }
  void store_values() {
    if (options.store_values) program = options.store_values(std::move(program));
  }
  void keep_table_program() { result.tables = inlined(); }
  void split_shifts() {
    if (lookup) program = fencil::split_shifts(std::move(program), *lookup);
  }
  void colorize() {
    if (!lookup) return;
    program = fencil::colorize(std::move(program), *lookup, colors, result.axes, options.colorizes);
  }
  void inline_calls() { program = lookup ? result.lattice.emplace(inlined()) : result.tables; }

  /// A condition may become constant only where its function is inlined.
  Program inlined() const { return prune_branches(fencil::inline_calls(program)); }
};

struct LoweringPass {
  /// The name for `fencil ir --after` and for profiles. A step that shows nothing new has none.
  std::string_view name;
  void (Lowering::*run)();
};

constexpr std::string_view kBeforePasses = "core";
constexpr auto kPasses = std::to_array<LoweringPass>({
    // Afterwards each segment has a single location, and so a single number of colors.
    {"group-outputs", &Lowering::group_outputs},
    {"deduce-colors", &Lowering::deduce_colors},
    // The order of a sum can be chosen only while the sum is still one node.
    {"regularize-slots", &Lowering::regularize_slots},
    {"expand-reductions", &Lowering::expand_reductions},
    // This is the last pass that changes bits, so no choice that is made for speed affects it.
    {"contract", &Lowering::contract},
    // Fusing would hide which field is merely handed on.
    {"swap-fields", &Lowering::swap_fields},
    {"fuse-statements", &Lowering::fuse_statements},
    // Both forms of the program get the same statements, so they must be final by now.
    {"store-values", &Lowering::store_values},
    // The program through tables is finished here. The passes below make the lattice's program.
    {"", &Lowering::keep_table_program},
    {"split-shifts", &Lowering::split_shifts},
    {"colorize", &Lowering::colorize},
    {"inline", &Lowering::inline_calls},
});

}  // namespace

Lowered lower(const Program& core, const LowerOptions& options) {
  Lowering lowering{core, options};
  const auto show = [&](std::string_view name) {
    if (options.observe && !name.empty()) options.observe(name, lowering.program);
  };
  with_deep_stack(core.module->depth(), [&] {
    show(kBeforePasses);
    for (const auto& [name, run] : kPasses) {
      (lowering.*run)();
      show(name);
    }
  });
  return std::move(lowering.result);
}

std::span<const std::string_view> pass_names() {
  static const std::vector<std::string_view> names = [] {
    std::vector<std::string_view> all = {kBeforePasses};
    for (const LoweringPass& pass : kPasses) {
      if (!pass.name.empty()) all.push_back(pass.name);
    }
    return all;
  }();
  return names;
}

}  // namespace fencil
