// The remedies whose words depend on the interface. To give a mesh, say, is a flag of the command,
// a command of the REPL and an argument in Python. The core names the kind, and each interface
// gives its runtime a Wording.
#pragma once

#include <cstdint>

#include "frontend/support/diagnostic.hpp"

namespace fencil {

/// remedy.cpp has the public name of each, and words that suit any interface. A new kind also
/// belongs in fencil.h, and in the wording of each interface.
enum class Remedy : uint8_t {
  ChooseEntry,
  GiveMesh,
  /// These three take the name of an axis.
  GiveSize,
  GiveMeshOrSize,
  ChooseSize,
  /// These two take the name of a connectivity.
  GiveTable,
  ReplaceTable,
  /// These two take the name of a field, and one that is not defined.
  Redeclare,
  Define,
  GiveIncludeFolder,
  GiveImportFolder,
  EnableProfile,
  SaveProfile,
  /// These two are the profiler's advice, so each is a whole sentence.
  UseHorizontalLayout,
  TryTuning,
};

Note remedy(Remedy kind, std::vector<std::string> arguments = {});

/// From entries of the form "KIND=TEMPLATE". Throws std::invalid_argument for an unknown kind.
Wording parse_wording(const std::vector<std::string>& entries);

}  // namespace fencil
