// The names that every program starts with.
#pragma once

#include <map>

#include "frontend/elaborate/context.hpp"

namespace fencil::elaboration {

/// Returns the builtins by name. Their functions refer to `context`, which must outlive them.
std::map<std::string, Value> make_builtins(Context& context);
std::vector<std::string> builtin_names();

/// Adds `range` to the index set `set`. Refuses a repeated axis, and a constant step below 1.
void add_range(Context& context, Value& set, AxisRange range);

/// Returns the component of `tuple` at a constant position. A list of tuples gives a list.
Value component_of(Context& context, Value tuple, Value position);

}  // namespace fencil::elaboration
