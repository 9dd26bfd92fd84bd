// Gives every parameter of a fencil an owned field, from numbers, expressions and files.
#pragma once

#include "runtime/service/options.hpp"

namespace fencil {

struct ValueOptions {
  /// The extents that the user has given, by axis.
  Assignments sizes;
  Contiguous layout = Contiguous::Vertical;
  bool replicated = false;
  /// Whether to make up what is missing, for a call that is compiled and never run. A parameter
  /// with no value is then zeros, and an axis with no size gets a small one.
  bool placeholders = false;

  /// The next three members say how the values that are expressions get computed.
  std::shared_ptr<Scheduler> scheduler;
  std::shared_ptr<CodeCache> cache;
  bool interpret = false;
  /// If set, this gets the fencil that computes each expression, for the sake of its warnings.
  std::function<void(const Fencil&)> on_checked;
};

/// `sizes` is a list of "AXIS=N" that ends with null, or is null.
ValueOptions value_options(const RuntimeState& runtime, const CallSettings& call,
                           const char* const* sizes);

/// Collective. A parameter in `bound` must not be among `values`, and gets that very field.
std::vector<Field> make_arguments(const Fencil& fencil, const Assignments& values,
                                  const ValueOptions& options,
                                  const std::map<FieldId, Field>& bound = {});

}  // namespace fencil
