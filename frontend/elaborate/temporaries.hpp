// Names that are assigned like parameters. Each stands for an expression, so none needs memory or
// bounds: assigning a part makes it a `concat_where` of the new value and the old.
#pragma once

#include <map>

#include "frontend/elaborate/context.hpp"
#include "frontend/text/syntax.hpp"

namespace fencil::elaboration {

/// The values of the temporaries that are in scope.
using Temporaries = std::map<std::string, Value>;

/// Missing everywhere.
Value new_temporary(Context& context, const syntax::Type& type);

/// `old`, with `value` on `set` in the component that `subscripts` lead to.
Value with_assigned(Context& context, Value old, std::span<const int64_t> subscripts,
                    const std::vector<AxisRange>& set, const Value& value);

}  // namespace fencil::elaboration
