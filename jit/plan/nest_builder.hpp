// Collects the kernels, buffers and uniforms of a nest while its expressions are flattened.
#pragma once

#include "frontend/ir/extent.hpp"
#include "jit/plan/stages.hpp"

namespace fencil {

inline constexpr int64_t kFarOffset = int64_t{1} << 40;

class NestBuilder {
 public:
  NestBuilder(Module& target, const PlanOptions& settings, Stages chosen,
              std::vector<AxisId> order);

  Module& module;
  const PlanOptions& options;
  const Stages stages;
  Nest nest;
  OwnLimits limits{module};
  /// The buffer of each staged value. A Scan or an Iterate has one for each of its states.
  std::unordered_map<Expr, std::vector<int>> buffers_of;
  /// The kernel of each group that has been added to the nest.
  std::vector<int> kernel_of;
  /// The axis whose loop goes inside the vector loop, or kNone.
  AxisId inside = kNone;

  /// The loops of a kernel over `axes`. A scan's axis goes last.
  Kernel kernel_over(AxisSet axes, AxisId scan_axis = kNone) const;
  /// The vertical axis, or a new axis like it if the vertical is among `taken`.
  AxisId spare_axis(AxisSet taken);

  /// An Arg node for an expression that the runtime evaluates.
  Expr uniform(Expr e);
  /// The variable that kernels use for the state of a loop that they run as an Iterate.
  int variable_of(Expr loop);
  int input(FieldId field);
  int output(FieldId field);
  /// `order` is outermost first.
  int scratch(Buffer::Kind kind, DType dtype, const std::vector<AxisId>& order);
  /// The field from which a kernel should read a stage: the stage's own, or a transposed copy of
  /// it.
  FieldId readable(int stage, const Kernel& reader);
  /// The buffer that lists the elements of a group, along `location`.
  int list_of(int group, AxisId location);

  /// Adds a store at the kernel's own position in a new scratch buffer, and returns that buffer.
  int store_scratch(Kernel& kernel, Buffer::Kind kind, Expr value);
  /// Returns the kernel's position in the nest.
  int add(Kernel kernel);

 private:
  std::vector<AxisId> ordered(AxisSet axes) const;
  int add(Buffer buffer);

  /// Outermost first.
  std::vector<AxisId> order_;
  std::unordered_map<Expr, Expr> uniforms_;
  std::unordered_map<Expr, int> variables_;
  std::map<FieldId, int> inputs_;
  std::map<int, int> lists_;
  std::map<int, int> twins_;
};

}  // namespace fencil
