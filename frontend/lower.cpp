#include "frontend/lower.hpp"

#include <array>

#include "frontend/passes/passes.hpp"
#include "frontend/support/deep_stack.hpp"

namespace fencil {
namespace {

constexpr auto kPasses = std::to_array<std::string_view>(
    {"core", "deduce-colors", "regularize-slots", "expand-reductions", "contract",
     "fuse-statements", "split-shifts", "colorize", "inline"});

Lowered run_passes(Program program, const LowerOptions& options) {
  const LookupTable* lookup = options.lookup;
  const auto* pass = kPasses.begin();
  const auto done = [&] {
    if (options.observe) options.observe(*pass, program);
    ++pass;
  };
  done();
  // Elaboration has made one function per combination of locations, so colors follow from its
  // types. Grouping gives each segment a single location, and so a single number of colors.
  program = group_outputs(std::move(program), options.shape_of);
  done();
  // While a sum is still one node, its order can be chosen.
  if (lookup && options.reorder) program = regularize_slots(std::move(program), *lookup);
  done();
  program = expand_reductions(std::move(program));
  done();
  // The last pass that changes bits, so it comes before anything that is a matter of planning.
  if (options.contract) program = contract(std::move(program));
  done();

  if (options.fuse) program = fuse_statements(std::move(program), options.shape_of);
  done();

  // A condition may become constant only where its function is inlined.
  const auto inlined = [](Program calls) { return prune_branches(inline_calls(std::move(calls))); };
  Lowered lowered{inlined(program)};
  if (lookup) program = split_shifts(std::move(program), *lookup);
  done();
  if (lookup) program = colorize(std::move(program), *lookup, lowered.axes, options.colorizes);
  done();
  program = lookup ? lowered.lattice.emplace(inlined(program)) : lowered.tables;
  done();
  return lowered;
}

}  // namespace

Lowered lower(const Program& core, const LowerOptions& options) {
  Lowered lowered;
  with_deep_stack([&] { lowered = run_passes(core, options); });
  return lowered;
}

std::span<const std::string_view> pass_names() { return kPasses; }

}  // namespace fencil
