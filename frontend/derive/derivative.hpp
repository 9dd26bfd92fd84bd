// Turns a fencil into one that also computes a derivative. Both are core IR, so every engine runs
// the result, and the printer prints it.
#pragma once

#include "frontend/elaborate/elaborate.hpp"

namespace fencil {

/// What a host asks for. A name is that of a parameter or of a tuple's component.
struct Derivative {
  enum class Kind : uint8_t {
    Gradient,  ///< of one scalar, into `NAME.gradient` for each input
    Vjp,       ///< the same for the outputs' sum, weighted by their `NAME.cotangent`
    Jvp,       ///< from `NAME.tangent` of the inputs to that of the outputs
  };

  /// The limit for a host that sets a budget.
  static constexpr int64_t kMostCheckpoints = 1 << 20;

  Kind kind = Kind::Gradient;
  std::vector<std::string> outputs;
  std::vector<std::string> inputs;
  /// The derivative goes through so many calls of the fencil.
  int64_t steps = 1;
  /// The most bytes for the checkpoints of one loop. With 0, the runtime chooses.
  int64_t checkpoint_bytes = 0;
  /// The most checkpoints of one loop. With this many, each of 1,035 rounds is computed at most
  /// three times.
  int64_t most_checkpoints = 45;

  auto operator<=>(const Derivative&) const = default;
};

inline constexpr std::string_view kGradient = ".gradient";
inline constexpr std::string_view kCotangent = ".cotangent";
inline constexpr std::string_view kTangent = ".tangent";

/// A parameter that a derivative adds. It has the type and the bounds of the parameter `of`.
struct Twin {
  FieldId of = kNone;
  std::string name;
};

/// Respells `p[0]` as `p.0`, as in the name of a twin.
std::string with_dots(std::string name);

/// Throws Error if the derivative names anything but floats, or an output that is never assigned.
std::vector<Twin> twins_for(const Program& program, const Derivative& derivative);

/// The program must have been elaborated with a spare parameter for each twin, and with its calls
/// inlined. `options` are those of that elaboration. Throws Error.
Program differentiate(Program program, const Derivative& derivative,
                      const ElaborateOptions& options);

}  // namespace fencil
