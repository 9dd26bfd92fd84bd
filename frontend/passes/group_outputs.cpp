#include <algorithm>

#include "frontend/passes/passes.hpp"

namespace fencil {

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
