// Judges by the sizes of a program's fields whether prefetches and streaming stores pay. Each
// `cache` is a number of bytes.
#pragma once

#include "runtime/run/environment.hpp"

namespace fencil {

/// Whether all fields of the program fit a cache together, so that prefetching gains nothing.
bool stays_in(int64_t cache, Environment& environment, const Program& program);

/// An ordinary store reads its line into the cache first. That read is wasted on a large target
/// that the statement does not read, unless another statement reads the target while it is still
/// cached. `all_stay` is what stays_in() says of the program.
bool worth_streaming(Environment& environment, FieldId target,
                     std::span<const Statement* const> statements, size_t position, int64_t cache,
                     bool all_stay);

}  // namespace fencil
