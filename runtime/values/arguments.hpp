// Gives every parameter of a fencil an owned field, from numbers, expressions and files.
#pragma once

#include "runtime/call.hpp"
#include "runtime/values/assignments.hpp"

namespace fencil {

struct ValueOptions {
  /// By axis.
  Assignments sizes;
  Contiguous layout = Contiguous::Vertical;
  bool replicated = false;
  /// What has no value is zeros and an axis with no size gets one, for a call that is compiled and
  /// never run.
  bool placeholders = false;

  /// For the expressions.
  std::shared_ptr<Scheduler> scheduler;
  std::shared_ptr<CodeCache> cache;
  bool interpret = false;
};

/// Collective. A parameter in `bound` must not be among `values`, and gets that very field.
std::vector<Field> make_arguments(const Fencil& fencil, const Assignments& values,
                                  const ValueOptions& options,
                                  const std::map<FieldId, Field>& bound = {});

}  // namespace fencil
