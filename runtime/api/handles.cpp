#include "runtime/api/handles.hpp"
#include "runtime/ranks/failures.hpp"

namespace fencil::api {
namespace {

thread_local std::string last_error;
thread_local bool all_have_it = false;
thread_local std::array<std::string, 2> texts;

}  // namespace

fencil_status record_failure() noexcept {
  all_have_it = false;
  try {
    FailureReport failure = current_failure();
    last_error = std::move(failure.message);
    try {
      throw;
    } catch (const RankFailure&) {
      all_have_it = true;
    } catch (const std::exception&) {
      all_have_it = false;
    }
    return static_cast<fencil_status>(failure.code);
  } catch (const std::bad_alloc&) {
    last_error.clear();
    return FENCIL_OUT_OF_MEMORY;
  }
}

void refuse_torn_process() {
  fail(
      "this process cannot use fencil, since it was forked while another thread was in a long call "
      "or compilation\nnote: fork once that has ended, or start a new program, as Python's `spawn` "
      "method does");
}

void refuse_null(const char* what) {
  throw std::invalid_argument(fmt::format("the {} is null", what));
}

const char* kept(std::string text, int which) { return (texts[which] = std::move(text)).c_str(); }

}  // namespace fencil::api

const char* fencil_last_error() { return fencil::api::last_error.c_str(); }

int fencil_last_error_is_shared() { return fencil::api::all_have_it ? 1 : 0; }

const char* fencil_version() { return FENCIL_VERSION; }
