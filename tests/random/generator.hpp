// Writes random fencils from a seed. Most are valid; the rest read out of bounds or have
// overlapping sets.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace fencil::test {

struct ProgramKind {
  /// On Cell, Edge and Vertex, and not on I and J.
  bool on_mesh = false;
  /// Also through the connectivities that only triangles have.
  bool triangles = true;
  /// Without floats, the order of a sum cannot matter.
  bool floats = true;
  /// With math functions, whose last bits are not the interpreter's.
  bool math = false;
  /// Several statements of some hundred operations, and not one or two of a few.
  bool large = false;
};

/// It leaves this many indices free at both ends of each Cartesian axis.
inline constexpr int kMargin = 3;

std::string random_program(uint64_t seed, ProgramKind kind);

/// The same program, without each statement and expression that `fails` can do without.
std::string shrunk_program(uint64_t seed, ProgramKind kind,
                           const std::function<bool(const std::string&)>& fails);

}  // namespace fencil::test
