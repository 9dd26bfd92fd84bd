// The fencils of one source text, which may be replaced while they run.
#pragma once

#include <atomic>
#include <deque>

#include "frontend/support/stopwatch.hpp"
#include "runtime/service/options.hpp"
#include "runtime/service/specialization.hpp"

namespace fencil {

/// One text of a module. Safe to share between threads.
class Version {
 public:
  /// `reading` was started before the source was read.
  Version(syntax::File file, std::shared_ptr<MeshState> mesh, const Stopwatch& reading);

  const syntax::File& file() const { return file_; }
  /// Returns a fencil on the mesh's plain topology. An empty `entry` means the default
  /// fencil. Throws Error.
  std::shared_ptr<const Fencil> fencil(const std::string& entry,
                                       const std::optional<Derivative>& derivative = {});
  /// Checks every fencil, and throws Error for a wrong one. A fencil whose tables the mesh lacks is
  /// skipped.
  void check_all();
  /// The topology of owned fields, with a halo that serves all fencils that have been checked.
  /// Fields in that order go from one fencil to the next without a copy. Collective.
  std::shared_ptr<const Topology> ordered();
  /// Keeps an executable's code in memory for later calls. Only the latest few hundred are kept.
  void keep(const Executable& call);
  /// Adds the warnings about a fencil, but for those that are known already.
  void add_warnings(const Fencil& fencil);
  /// The warnings so far, in the order in which they were found.
  std::vector<Diagnostic> warnings();

 private:
  syntax::File file_;
  std::shared_ptr<MeshState> mesh_;
  std::recursive_mutex mutex_;
  std::vector<Diagnostic> warnings_;
  std::shared_ptr<std::atomic<double>> parse_ms_;
  std::map<std::pair<std::string, std::optional<Derivative>>, std::shared_ptr<const Fencil>>
      fencils_;
  std::deque<std::shared_ptr<LoadedCode>> code_;
};

/// A call's bindings. A reload checks its new text against them, even while the call runs.
struct Usage {
  std::string entry;
  std::optional<Derivative> derivative;
  CallOptions options;
  /// Guards the members below. The call holds it only to change them, and never during a run.
  std::mutex mutex;
  Bindings bindings;
  /// The names of the outputs, in the version that the call runs.
  std::set<std::string> outputs;
};

/// Safe to share between threads.
class ModuleState {
 public:
  ModuleState(std::shared_ptr<MeshState> mesh, std::shared_ptr<const Source> source,
              ModuleSettings settings, const Stopwatch& reading = {});

  const std::shared_ptr<MeshState>& mesh() const { return mesh_; }
  RuntimeState& runtime() const { return *mesh_->runtime(); }
  std::shared_ptr<Version> version() const;
  /// A number that changes with the version, and is quicker to get than version().
  uint64_t generation() const { return generation_.load(std::memory_order_acquire); }

  /// Replaces the text, or reads the file again if `text` is null. Returns whether the text
  /// changed.
  bool reload(const char* text);

  /// Registers a call, so that reloads check it. Calls are numbered in the order in which they are
  /// made, which is the same on all ranks.
  void enroll(const std::shared_ptr<Usage>& usage);

 private:
  std::vector<std::shared_ptr<Usage>> usages();
  syntax::File parsed(std::shared_ptr<const Source> given) const;
  void try_on(Version& next, Usage& usage) const;

  std::shared_ptr<MeshState> mesh_;
  ModuleSettings settings_;
  std::atomic<uint64_t> generation_ = 0;

  /// Held for a whole reload.
  std::mutex reloading_;
  /// Guards the three members below, and is held only briefly.
  mutable std::mutex mutex_;
  std::shared_ptr<Version> version_;
  uint64_t calls_ = 0;
  std::map<uint64_t, std::weak_ptr<Usage>> usages_;
};

/// Gives each scalar output that is not bound a value of its own.
void add_scalar_outputs(const Fencil& fencil, Bindings& bindings);

}  // namespace fencil
