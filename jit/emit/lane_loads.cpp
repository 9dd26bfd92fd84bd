#include "jit/emit/lane_loads.hpp"

#include <algorithm>

#include "jit/emit/stand_ins.hpp"

namespace fencil {

using llvm::Value;

bool LaneLoads::is_simple(Expr e, int depth) const {
  constexpr int kDeepest = 14;
  if (!loops_.is_vector(e) || e->op == Op::Index) return true;
  if (depth == kDeepest || (depth > 0 && !is_integer(e->dtype) && e->op == Op::Load)) return false;
  // The place in a block takes more steps, which pay if an inner loop shares them.
  const bool scales = (e->op == Op::Mul || e->op == Op::Div) && (*e)[1]->is_literal() &&
                      loops_.level_of(e) < loops_.innermost();
  const bool is_cheap =
      e->op == Op::Load
          ? addresses_.has_one_stride(*inputs_.at(e->ref), std::span(e->operands).subspan(1))
          : e->op == Op::Cast || e->op == Op::Add || e->op == Op::And || e->op == Op::Ge || scales;
  return is_cheap && std::ranges::all_of(
                         e->operands, [&](Expr operand) { return is_simple(operand, depth + 1); });
}

Value* LaneLoads::in_lane(Expr e, unsigned lane) {
  if (!loops_.is_vector(e)) return emit_(e, false);
  if (Value* known = addresses_.lane_value(e, lane)) return known;
  Value* made = nullptr;
  if (e->op == Op::Index) {
    made = loops_.nearest_index(lane);
  } else if (e->op == Op::Load) {
    made = load_lane(e, lane);
  } else {
    llvm::SmallVector<Value*, 2> operands;
    for (Expr operand : e->operands) operands.push_back(in_lane(operand, lane));
    loops_.enter(loops_.level_of(e));
    made = arithmetic_.emit(e, operands);
  }
  return addresses_.lane_value(e, lane) = made;
}

Value* LaneLoads::load_lane(Expr load, unsigned lane) {
  const std::span<const Expr> indices = std::span(load->operands).subspan(1);
  Expr along = *std::ranges::find_if(indices, [&](Expr index) { return loops_.is_vector(index); });
  Value* is_present = in_lane((*load)[0], lane);
  Value* address = addresses_.of_lane(*inputs_.at(load->ref), indices, in_lane(along, lane));
  loops_.enter(loops_.level_of(load));
  llvm::Constant* missing = arithmetic_.constant(
      Scalar::missing(load->dtype == DType::Bool ? DType::UInt8 : load->dtype));
  if (!(*load)[0]->is(1))
    address = b_.CreateSelect(is_present, address, constant_row(b_, missing, 1));
  return b_.CreateLoad(missing->getType(), address);
}

Value* LaneLoads::gather(Expr load) {
  Value* data = nullptr;
  for (unsigned lane = 0; lane < loops_.lanes(); ++lane) {
    Value* element = load_lane(load, lane);
    if (!data)
      data = llvm::PoisonValue::get(llvm::FixedVectorType::get(element->getType(), loops_.lanes()));
    data = b_.CreateInsertElement(data, element, lane);
  }
  return data;
}

}  // namespace fencil
