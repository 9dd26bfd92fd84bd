// Passes recurse over expressions, which may be thousands of levels deep, and a host's thread may
// have a small stack. So they run on a stack of their own. Batch systems cap a process's addresses,
// and therefore that stack starts small and is extended as deeper expressions appear.
#pragma once

#include <functional>

namespace fencil {

/// The deepest expression that is accepted. A deep stack can be extended to hold it.
inline constexpr int kMaxDepth = 50000;

/// Runs `work` in this thread on a deep stack, with room to recurse over an expression of that
/// `depth`, and passes on its exception. Nested calls share the stack.
void with_deep_stack(int depth, const std::function<void()>& work);

/// On a deep stack, makes room below the caller to recurse over an expression of that `depth`. A
/// recursion that follows no expression calls this with 0 at each level. Throws Error.
void make_room(int depth);

}  // namespace fencil
