// Refuses a size before it is allocated: where memory is overcommitted, an allocation succeeds and
// the process is killed later.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

namespace fencil {

/// The bytes that the machine, the control group and the resource limits allow this process.
double memory_limit();

/// Throws MemoryError if `bytes`, on top of what this process has, is more than that. `what` is the
/// subject of the message.
void require_memory(double bytes, std::string_view what);

/// Like require_memory(), for memory that is not touched at once, which the system does not count
/// yet. Later checks count the bytes for as long as the result lives.
std::shared_ptr<void> claim_memory(int64_t bytes, std::string_view what);

}  // namespace fencil
