// One fencil of a module, with its options, and the calls that are made of it.
// The GIL guards every member here.
#pragma once

#include <array>

#include "signature.hpp"

namespace fencil::python {

struct LoadedModule {
  Runtime runtime;
  /// The handle is null for a module that has no mesh.
  Mesh mesh;
  Module module;
  /// Counts the reloads that changed the module.
  uint64_t version = 0;
  /// How many of this version's warnings Python has been given.
  size_t warned = 0;
};

/// A call of the C interface that follows the signature of its fencil through reloads.
class TrackedCall {
 public:
  /// Collective.
  TrackedCall(std::shared_ptr<LoadedModule> module, const std::string& entry, const List& options,
              List frozen);

  const Runtime& runtime() const { return module_->runtime; }
  const Call& call() const { return call_; }
  std::shared_ptr<const Signature> signature();
  /// Makes constants of the scalars that the constructor was told to freeze.
  void freeze();

 private:
  std::shared_ptr<LoadedModule> module_;
  Call call_;
  List frozen_;
  std::shared_ptr<const Signature> signature_;
  uint64_t version_ = 0;
};

class Function {
 public:
  Function(std::shared_ptr<LoadedModule> module, std::string entry, List options, List frozen);

  /// These are collective.
  TrackedCall new_call() const;
  List parameters();
  std::vector<Parameter> components();
  /// As `fencil_call_match_dimensions`.
  std::array<int32_t, FENCIL_MAX_RANK> match_dimensions(const std::string& name,
                                                        const List& dimensions,
                                                        const List& attributes);
  /// Binds, runs and unbinds.
  nb::object call(const nb::tuple& positional, const nb::dict& keywords);

 private:
  class Lease;

  std::shared_ptr<LoadedModule> module_;
  std::string entry_;
  List options_;
  List frozen_;
  /// The calls that are not in use, which have nothing bound. There are as many as have ever been
  /// in use at once, so ranks that call from one thread create theirs at the same points.
  std::vector<TrackedCall> idle_;
  /// Empty, with room for the next call's arguments. Allocating that is slow when the caches are
  /// cold.
  Signature::Arguments spare_;
};

}  // namespace fencil::python
