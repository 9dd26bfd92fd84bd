#include "jit/emit/lane_patterns.hpp"

#include <llvm/Analysis/VectorUtils.h>

#include <algorithm>

namespace fencil {
namespace {

using llvm::Value;

constexpr int kMostVectors = 4;
/// Within these three limits, no lane's offset can overflow.
constexpr int kDeepestIndex = 12;
constexpr int64_t kLargestFactor = 8;
constexpr int64_t kLargestTerm = 1 << 20;

class LaneFinder {
 public:
  /// Each lane is `base` plus its offset, and `base` is a multiple of `unit`.
  struct Lanes {
    Value* base = nullptr;
    int64_t unit = 1;
    llvm::SmallVector<int64_t> offsets;
  };

  LaneFinder(llvm::IRBuilder<>& builder, Loops& loops, const std::function<Value*(Expr)>& value)
      : b_(builder), loops_(loops), value_(value) {}

  std::optional<Lanes> of(Expr e, int depth = 0) {
    if (e->op == Op::Index) {
      Lanes lanes{loops_.counter(e->ref), loops_.is_aligned() ? loops_.lanes() : 1};
      for (unsigned n = 0; n < loops_.lanes(); ++n) lanes.offsets.push_back(n);
      return lanes;
    }
    const bool fits =
        e->op == Op::Add || e->op == Op::Sub || e->op == Op::Mul || e->op == Op::FloorDiv;
    if (!fits || depth > kDeepestIndex || loops_.is_vector((*e)[0]) == loops_.is_vector((*e)[1]))
      return std::nullopt;
    const bool is_left = loops_.is_vector((*e)[0]);
    std::optional<Lanes> lanes = of((*e)[is_left ? 0 : 1], depth + 1);
    if (!lanes || !apply_to(*lanes, e, (*e)[is_left ? 1 : 0], is_left)) return std::nullopt;
    return lanes;
  }

 private:
  static bool is_within(Expr e, int64_t limit) {
    return e->is_literal() && e->attr >= -limit && e->attr <= limit;
  }

  bool apply_to(Lanes& lanes, Expr e, Expr other, bool is_left) {
    Value* scalar = value_(other);
    loops_.enter(loops_.level_of(e));
    if (e->op == Op::Mul) {
      if (!is_within(other, kLargestFactor)) return false;
      scale(lanes, other->attr);
      return true;
    }
    if (e->op == Op::FloorDiv) {
      // Only a power of two will do. If the base has wrapped, it is still a multiple of that.
      if (!is_left || !other->is_literal() || other->attr < 1 ||
          !llvm::isPowerOf2_64(other->attr) || lanes.unit % other->attr != 0)
        return false;
      const unsigned bits = llvm::Log2_64(other->attr);
      lanes.base = b_.CreateAShr(lanes.base, bits);
      lanes.unit >>= bits;
      for (int64_t& offset : lanes.offsets) offset >>= bits;
      return true;
    }
    if (e->op == Op::Sub && !is_left) scale(lanes, -1);
    const bool subtracts = e->op == Op::Sub && is_left;
    if (is_within(other, kLargestTerm)) {
      for (int64_t& offset : lanes.offsets) offset += subtracts ? -other->attr : other->attr;
    } else {
      lanes.base = subtracts ? b_.CreateSub(lanes.base, scalar) : b_.CreateAdd(lanes.base, scalar);
      lanes.unit = 1;
    }
    return true;
  }

  void scale(Lanes& lanes, int64_t factor) {
    lanes.base = b_.CreateMul(lanes.base, b_.getInt64(factor));
    lanes.unit *= std::abs(factor);
    for (int64_t& offset : lanes.offsets) offset *= factor;
  }

  llvm::IRBuilder<>& b_;
  Loops& loops_;
  const std::function<Value*(Expr)>& value_;
};

/// The mask for loading one of a pattern's vectors: the elements that the lanes of `mask` read.
Value* needed_of(llvm::IRBuilder<>& b, const LanePattern& pattern, int vector, Value* mask) {
  const auto lanes = static_cast<int>(pattern.distances.size());
  Value* none = llvm::Constant::getNullValue(mask->getType());
  // Several lanes may read one element. Each round is a shuffle that takes one of those lanes.
  std::vector<llvm::SmallVector<int>> rounds;
  std::vector<size_t> readers(lanes);
  for (int lane = 0; lane < lanes; ++lane) {
    if (pattern.distances[lane] / lanes != vector) continue;
    const int element = pattern.distances[lane] % lanes;
    if (readers[element] == rounds.size()) rounds.emplace_back(lanes, lanes);
    rounds[readers[element]++][element] = lane;
  }
  Value* needed = none;
  for (const auto& round : rounds)
    needed = b.CreateOr(b.CreateShuffleVector(mask, none, round), needed);
  return needed;
}

}  // namespace

int LanePattern::vectors() const {
  return std::ranges::max(distances) / static_cast<int>(distances.size()) + 1;
}

std::optional<LanePattern> find_lane_pattern(llvm::IRBuilder<>& builder, Loops& loops, Expr index,
                                             const std::function<Value*(Expr)>& value) {
  const auto lanes = LaneFinder(builder, loops, value).of(index);
  if (!lanes) return std::nullopt;
  const auto [least, most] = std::ranges::minmax(lanes->offsets);
  if (most - least >= int64_t{kMostVectors} * loops.lanes()) return std::nullopt;
  LanePattern pattern{lanes->base, least};
  for (const int64_t offset : lanes->offsets)
    pattern.distances.push_back(static_cast<int>(offset - least));
  return pattern;
}

Value* load_vector(llvm::IRBuilder<>& builder, llvm::Type* element, unsigned lanes, Value* from,
                   Value* mask) {
  llvm::Type* type = llvm::FixedVectorType::get(element, lanes);
  const llvm::Align alignment(element->getScalarSizeInBits() / 8);
  if (!mask) return builder.CreateAlignedLoad(type, from, alignment);
  return builder.CreateMaskedLoad(type, from, alignment, mask, llvm::Constant::getNullValue(type));
}

Value* load_lane_pattern(llvm::IRBuilder<>& builder, const LanePattern& pattern, Value* mask,
                         const LoadVector& load) {
  const int64_t lanes = std::ssize(pattern.distances);
  llvm::SmallVector<Value*> parts;
  for (int n = 0; n < pattern.vectors(); ++n) {
    Value* needed = mask ? needed_of(builder, pattern, n, mask) : nullptr;
    parts.push_back(load(pattern.least + n * lanes, needed));
  }
  return builder.CreateShuffleVector(
      parts.size() == 1 ? parts[0] : llvm::concatenateVectors(builder, parts), pattern.distances);
}

}  // namespace fencil
