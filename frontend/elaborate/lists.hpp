// Neighbor lists. A list is one expression in a slot variable, with a second that says which slots
// are present, so a sum stays a single node until a pass chooses its order.
#pragma once

#include "frontend/elaborate/context.hpp"

namespace fencil::elaboration {

/// A list over all neighbors; `item` gives the value at a slot.
Value make_list(Context& context, ConnectivityId connectivity,
                const std::function<Value(Expr slot)>& item);

/// Dereferences the values, and applies `f` to the items of the lists among them, however deep.
Value map_over_lists(Context& context, Values values, const std::function<Value(Values)>& f);

/// The builtin: one level, with the user's function.
Value map_list(Context& context, const Value& function, Values lists);

/// An int64 slot, checked against the width of the connectivity if it is a constant.
Expr slot_of(Context& context, ConnectivityId connectivity, Value slot);
Value list_item(Context& context, const Value& list, Value slot);

/// `op` is Add, Min or Max.
Value fold_list(Context& context, Op op, Value list);

/// In the file's slot order.
Value reduce_lists(Context& context, const Value& function, Value state, Values lists);

}  // namespace fencil::elaboration
