#include <algorithm>

#include "frontend/passes/passes.hpp"

namespace fencil {
namespace {

/// Whether an output is assigned its own value under a constant condition. GT4Py's programs leave a
/// field unchanged in this way.
bool changes_nothing(const Output& output) {
  Expr e = output.value;
  while (e->op == Op::If && (*e)[0]->is_literal()) e = (*e)[(*e)[0]->attr ? 1 : 2];
  return e != output.value && e->op == Op::Field && e->ref == output.target;
}

}  // namespace

Program group_outputs(Program program, const ShapeOf& shape_of) {
  for_each_statement(program.body, [&](Statement& statement) {
    if (statement.kind != Statement::Kind::Assign) return;
    // With several segments for one target, merging across them could hide an overlap or change a
    // default.
    size_t outputs = 0;
    for (const Segment& segment : statement.segments) outputs += segment.outputs.size();
    const bool merges = outputs == targets_of(statement).size();

    std::vector<Segment> groups;
    for (const Segment& segment : statement.segments) {
      const size_t first = merges ? 0 : groups.size();
      for (const Output& output : segment.outputs) {
        if (merges && outputs > 1 && changes_nothing(output)) {
          --outputs;
          continue;
        }
        auto group = std::find_if(groups.begin() + first, groups.end(), [&](const Segment& other) {
          return other.set == segment.set && shape_of(other.outputs[0].target, segment.ranged()) ==
                                                 shape_of(output.target, segment.ranged());
        });
        if (group == groups.end())
          group = groups.insert(group, {segment.set, {}, segment.is_default, segment.span});
        group->outputs.push_back(output);
      }
    }
    statement.segments = std::move(groups);
  });
  return program;
}

}  // namespace fencil
