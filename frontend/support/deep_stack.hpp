// Passes recurse over expressions, which may be thousands of levels deep, and a host's thread may
// have a small stack.
#pragma once

#include <functional>

namespace fencil {

/// The deepest expression that is accepted. with_deep_stack has room for it.
inline constexpr int kMaxDepth = 50000;

/// Runs `work` in this thread on a large stack, and passes on its exception. Nested calls share the
/// stack.
void with_deep_stack(const std::function<void()>& work);

}  // namespace fencil
