#include "runtime/data/distribution.hpp"

namespace fencil {
namespace {

/// Below both of these, computing all of a field takes about as long as a round of messages.
constexpr int64_t kFewestColumns = 4096;
constexpr int64_t kFewestValues = int64_t{1} << 18;

}  // namespace

bool Distribution::wanted(int64_t columns, int64_t values) const {
  if (!ranks || when == When::Never) return false;
  return when == When::Always || columns >= kFewestColumns || values >= kFewestValues;
}

std::optional<BoxPartition> Distribution::cut(const Box& bounds,
                                              std::span<const int> dimensions) const {
  Box columns{static_cast<int>(dimensions.size())};
  for (int n = 0; n < columns.rank; ++n) columns.stop[n] = bounds.extent(dimensions[n]);
  if (dimensions.empty() || !wanted(columns.volume(), bounds.volume())) return std::nullopt;
  return scheduler->cut(bounds, dimensions, ranks->size());
}

}  // namespace fencil
