// The way back through a branch or a round needs the values that the block has computed. So the
// block runs again, on copies of the fields that it writes, and the fencil's own results stay.
#pragma once

#include "frontend/derive/bodies.hpp"

namespace fencil::derive {

struct Replay {
  /// Puts copies in the place of the fields that `block` writes, within `statements`. Of those,
  /// it keeps only what the fields `wanted` need.
  Replay(Module& m, const Body& block, Body statements, FieldSet wanted);

  /// The fields whose copies `statements` need to start with the values from before the block.
  FieldSet needed_by(const Body& statements) const;
  /// Statements that give the copies of some fields these values.
  Body restore(Module& m, const std::map<FieldId, Expr>& values) const;
  /// restore() and then `body`, which reads the values where they are for as long as it can.
  Body from(Module& m, const std::map<FieldId, Expr>& values) const;

  std::map<FieldId, FieldId> copies;
  /// These give the copies their bounds, and have to run first.
  Body resizes;
  Body body;
  FieldSet results;
};

}  // namespace fencil::derive
