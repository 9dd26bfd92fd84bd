// The names that every program starts with.
#pragma once

#include <map>

#include "frontend/elaborate/context.hpp"

namespace fencil::elaboration {

/// The functions refer to `context`.
std::map<std::string, Value> make_builtins(Context& context);
std::vector<std::string> builtin_names();

/// Checks the parts of one axis of an index set, and adds it to `set`.
void add_range(Context& context, Value& set, AxisRange range);

Value component_of(Context& context, Value tuple, Value position);

}  // namespace fencil::elaboration
