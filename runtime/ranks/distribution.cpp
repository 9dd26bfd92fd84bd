#include "runtime/ranks/distribution.hpp"

#include "frontend/support/error.hpp"
#include "runtime/include/fencil/fencil.h"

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

std::optional<Slices> Distribution::cut(const Box& bounds, std::span<const int> dimensions) const {
  Box columns{static_cast<int>(dimensions.size())};
  for (int n = 0; n < columns.rank; ++n) columns.stop[n] = bounds.extent(dimensions[n]);
  if (dimensions.empty() || !wanted(columns.volume(), bounds.volume())) return std::nullopt;
  return scheduler->cut(bounds, dimensions, ranks->size());
}

void together(Communicator* ranks, const std::function<void()>& work, bool ends_agreed) {
  if (!ranks) {
    work();
    return;
  }
  try {
    work();
  } catch (const RankFailure&) {
    throw;
  } catch (const std::exception&) {
    const FailureReport failure = current_failure();
    ranks->announce(failure.code, failure.message);
  }
  if (!ends_agreed) ranks->agree("sequence of steps");
}

void deferring(Communicator& ranks, const std::function<void()>& work) {
  try {
    if (!ranks.has_deferred()) work();
  } catch (const std::exception&) {
    FailureReport failure = current_failure();
    ranks.defer(failure.code, std::move(failure.message));
  }
}

FailureReport current_failure() {
  try {
    throw;
  } catch (const MemoryError& error) {
    return {FENCIL_OUT_OF_MEMORY, error.what()};
  } catch (const Error& error) {
    return {FENCIL_ERROR, error.what()};
  } catch (const RankFailure& failure) {
    return {failure.code(), failure.what()};
  } catch (const std::bad_alloc&) {
    return {FENCIL_OUT_OF_MEMORY, "error: out of memory"};
  } catch (const std::invalid_argument& error) {
    return {FENCIL_BAD_USAGE, std::string("error: ") + error.what()};
  } catch (const InternalError& error) {
    return {FENCIL_INTERNAL_ERROR, std::string("error: ") + error.what()};
  } catch (const std::exception& error) {
    return {FENCIL_ERROR, std::string("error: ") + error.what()};
  }
}

}  // namespace fencil
