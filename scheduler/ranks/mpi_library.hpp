// Chooses the MPI of this process, and opens the plug-in that was built for it.
//
// The plug-ins `openmpi.so` and `mpich.so` link no MPI, because each serves several libraries with
// different file names. They use the one that has been loaded before them. A plug-in that a user
// has built links its own MPI, and is called `site.so`.
#pragma once

#include <optional>
#include <string>

#include "scheduler/plugin/plugin.h"
#include "scheduler/ranks/launcher.hpp"

namespace fencil {

/// An MPI library in this process. These functions are the same in every MPI, and need no plug-in.
class MpiLibrary {
 public:
  /// The MPI that `handle` of dlopen is, or that it links.
  static std::optional<MpiLibrary> in(void* handle);
  /// The MPI that this process has loaded. Of several, it is one that has been started.
  static std::optional<MpiLibrary> loaded();

  /// Such as "Open MPI v4.1.4".
  std::string name() const;
  const char* file() const;
  bool was_started() const { return ask(initialized_); }
  bool is_running() const { return was_started() && !ask(finalized_); }
  bool operator==(const MpiLibrary&) const = default;

 private:
  using Query = int (*)(int* answer);
  static bool ask(Query query);

  int (*version_)(char* text, int* length) = nullptr;
  Query initialized_ = nullptr;
  Query finalized_ = nullptr;
};

struct Mpi {
  MpiLibrary library;
  const fencil_mpi_plugin* calls;
};

/// The same for the life of the process. The MPI that the host has loaded decides. Otherwise
/// $FENCIL_MPI does, then a plug-in `site.so`, and then the launcher. Throws std::runtime_error if
/// there is no such MPI, or no plug-in for it.
const Mpi& open_mpi(const Launch& launch);

}  // namespace fencil
