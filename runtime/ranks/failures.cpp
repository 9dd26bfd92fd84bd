#include "runtime/ranks/failures.hpp"

#include "frontend/support/error.hpp"
#include "runtime/include/fencil/fencil.h"

namespace fencil {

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
