// Temporaries that stand for an expression, and so need no memory or bounds. Assigning a part of
// one makes it a `concat_where` of the new value and the old. stored_temporaries.hpp has the other
// kind.
#pragma once

#include <map>

#include "frontend/elaborate/context.hpp"
#include "frontend/text/syntax.hpp"

namespace fencil::elaboration {

/// The values of the temporaries that are in scope.
using Temporaries = std::map<std::string, Value>;

/// Returns the first value of a temporary, which is missing everywhere.
Value new_temporary(Context& context, const syntax::Type& type);

/// Returns `old` after `value` has been assigned on `set` to the component that `subscripts`
/// select.
Value with_assigned(Context& context, Value old, std::span<const int64_t> subscripts,
                    const std::vector<AxisRange>& set, const Value& value);

}  // namespace fencil::elaboration
