// Made-up arguments for a program, and comparison of what two runs make of them.
#pragma once

#include "tests/support/programs.hpp"

namespace fencil::test {

/// Scalars are 1, and fields lie between -8 and 13. `extents` has those that the mesh does not fix.
Arrays random_arguments(const Fencil& fencil, const std::map<std::string, int64_t>& extents,
                        uint64_t seed);

/// Empty if all bits agree. All NaNs count as one value.
std::string first_difference(const Arrays& expected, const Arrays& found);

/// An error's cause, without its place, its source line and its notes.
std::string cause_of(const std::string& message);

}  // namespace fencil::test
