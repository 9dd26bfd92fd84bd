// The fencils of one source text, which may be replaced while they run.
#pragma once

#include <atomic>
#include <deque>

#include "runtime/service/options.hpp"
#include "runtime/service/prepared_call.hpp"
#include "runtime/stopwatch.hpp"

namespace fencil {

/// One text of a module. Safe to share between threads.
class Version {
 public:
  /// `reading` was started before the source was read.
  Version(std::shared_ptr<const Source> source, std::shared_ptr<MeshState> mesh,
          const Stopwatch& reading);

  const syntax::File& file() const { return file_; }
  /// On the mesh's plain topology. `entry` may be empty if there is one. Throws Error.
  std::shared_ptr<const Fencil> fencil(const std::string& entry);
  /// Throws Error for any fencil that is wrong, unless the mesh lacks its tables.
  void check_all();
  /// So that later calls find the code in memory. Only the latest few hundred are kept.
  void keep(const Call& call);

 private:
  syntax::File file_;
  std::shared_ptr<MeshState> mesh_;
  std::mutex mutex_;
  std::shared_ptr<std::atomic<double>> parse_ms_;
  std::map<std::string, std::shared_ptr<const Fencil>> fencils_;
  std::deque<std::shared_ptr<LoadedCode>> code_;
};

/// What a call has bound, for a reload to try its text on while the call runs.
struct Usage {
  std::string entry;
  CallOptions options;
  /// The call holds it to change what follows, and never during a run.
  std::mutex mutex;
  Bindings bindings;
  /// Of the text that the call runs.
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
  /// Changes with the version, and is quicker to ask for.
  uint64_t generation() const { return generation_.load(std::memory_order_acquire); }

  /// With null, reads the file again. Returns whether the text has changed.
  bool reload(const char* text);

  /// Calls are numbered in the order of their making, which is the same on all ranks.
  void enroll(const std::shared_ptr<Usage>& usage);

 private:
  std::vector<std::shared_ptr<Usage>> usages();
  std::shared_ptr<const Source> translated(std::shared_ptr<const Source> given) const;
  void try_on(Version& next, Usage& usage) const;

  std::shared_ptr<MeshState> mesh_;
  ModuleSettings settings_;
  std::atomic<uint64_t> generation_ = 0;

  /// Held for a whole reload.
  std::mutex reloading_;
  /// Guards the next three, briefly.
  mutable std::mutex mutex_;
  std::shared_ptr<Version> version_;
  uint64_t calls_ = 0;
  std::map<uint64_t, std::weak_ptr<Usage>> usages_;
};

/// Gives each scalar output that is not bound a value of its own.
void add_scalar_outputs(const Fencil& fencil, Bindings& bindings);

}  // namespace fencil
