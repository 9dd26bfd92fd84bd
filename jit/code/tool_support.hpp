// Tells perf and gdb of compiled code. Their interfaces belong to the process, and neither is told
// that code has gone, so such code must stay loaded.
#pragma once

namespace llvm::orc {
class ObjectLinkingLayer;
}  // namespace llvm::orc

namespace fencil {

/// Must be called before any object is added to the linker.
void announce_to_tools(llvm::orc::ObjectLinkingLayer& linker);

}  // namespace fencil
