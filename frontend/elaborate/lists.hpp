// Neighbor lists. A list is one expression in a slot variable, with a second expression that says
// which slots are present, so a sum stays a single node until a pass chooses its order.
#pragma once

#include "frontend/elaborate/context.hpp"

namespace fencil::elaboration {

/// Returns a list over all neighbors of a connectivity. `item` gives the value at a slot.
Value make_list(Context& context, ConnectivityId connectivity,
                const std::function<Value(Expr slot)>& item);

/// Dereferences the values, and applies `f` to the items of the lists among them, however deep.
Value map_over_lists(Context& context, Values values, const std::function<Value(Values)>& f);

/// The builtin `map_list`, which applies the user's function to the items of the outermost lists
/// only.
Value map_list(Context& context, const Value& function, Values lists);

/// Returns the sparse axis among `axes` that `value` can fill slot by slot, or kNone if there is no
/// such axis or `value` is no list.
AxisId slots_to_fill(Context& context, const Value& value, AxisSet axes);

/// Returns `slot` as an int64. A constant slot is checked against the width of the connectivity.
Expr slot_of(Context& context, ConnectivityId connectivity, Value slot);
Value list_item(Context& context, const Value& list, Value slot);

/// Combines the items of `list` that are present. `op` is Add, Min or Max.
Value fold_list(Context& context, Op op, Value list);

/// The builtin `reduce`, which applies `function` to the state and the items of each slot, in the
/// mesh file's slot order.
Value reduce_lists(Context& context, const Value& function, Value state, Values lists);

}  // namespace fencil::elaboration
