#include "runtime/engines/compiled/cache_use.hpp"

#include <algorithm>
#include <set>

#include "runtime/data/field_partition.hpp"

namespace fencil {
namespace {

bool reads(Environment& environment, const Statement& statement, const Field& memory) {
  return std::ranges::any_of(topological_order(expressions_of(statement)), [&](Expr e) {
    return e->op == Op::Field && environment.field(e->ref).overlaps(memory);
  });
}

/// The bytes that this rank holds of a field.
int64_t own_bytes(Environment& environment, FieldId id) {
  const Field& memory = environment.field(id);
  return memory.bounds().volume() / (memory.distributed ? memory.distributed->ranks() : 1) *
         size_of(memory.dtype);
}

}  // namespace

bool stays_in(int64_t cache, Environment& environment, const Program& program) {
  const Module& m = environment.module();
  std::set<FieldId> fields;
  for_each_statement(program.body, [&](const Statement& statement) {
    if (!statement.is_computed()) return;
    for (const FieldId id : targets_of(statement)) fields.insert(id);
    for (const FieldId id : fields_in(expressions_of(statement))) fields.insert(id);
  });
  for (const FieldId id : fields) {
    cache -= own_bytes(environment, id);
    if (cache < 0 || m.fields[m.origin_of(id)].is_resized) return false;
  }
  return true;
}

bool worth_streaming(Environment& environment, FieldId target,
                     std::span<const Statement* const> statements, size_t position, int64_t cache,
                     bool all_stay) {
  const Field& memory = environment.field(target);
  const int64_t bytes = own_bytes(environment, target);
  // Beside fields that flush the cache, even a smaller target is gone before the next call.
  if (bytes < cache / (all_stay ? 4 : 16)) return false;
  // The stage graph of a single segment knows better whether the target is read.
  const Statement* own = statements[position];
  if ((own->segments.size() > 1 || environment.has_aliases()) && reads(environment, *own, memory))
    return false;
  // After a swap, the values are read under the partner's name.
  if (bytes <= cache && std::ranges::count(statements, target, &Statement::partner) > 0)
    return false;
  // Off a mesh, a reader that comes soon after is run in a wavefront with the writer, and finds the
  // line cached.
  const bool on_mesh =
      environment.module().location(AxisSet::of(environment.module().fields[target].axes)) != kNone;
  if (bytes > cache)
    statements = statements.subspan(position + 1)
                     .first(on_mesh || position + 1 == statements.size() ? 0 : 1);
  return std::ranges::none_of(statements, [&](const Statement* other) {
    return other != own && reads(environment, *other, memory);
  });
}

}  // namespace fencil
