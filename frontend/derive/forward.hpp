// Forward mode for statements. Each varied field gets a field for its tangent, and each statement
// writes both.
#pragma once

#include "frontend/derive/bodies.hpp"

namespace fencil::derive {

/// `tangents` has the parameter for the tangent of each of the `inputs`, and of each output.
Body with_tangents(Module& m, const Body& body, const FieldSet& inputs,
                   std::map<FieldId, FieldId> tangents);

}  // namespace fencil::derive
