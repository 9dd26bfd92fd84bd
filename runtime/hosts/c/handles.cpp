#include "runtime/hosts/c/handles.hpp"

namespace fencil::api {
namespace {

thread_local std::array<std::string, 2> texts;

}  // namespace

void refuse_torn_process() {
  fail(
      "this process cannot use fencil, since it was forked while another thread was in a long call "
      "or compilation\nnote: fork once that has ended, or start a new program, as Python's `spawn` "
      "method does");
}

void refuse_null(const char* what) {
  throw std::invalid_argument(fmt::format("the {} is null", what));
}

void refuse_reentry(const fencil_call& call) {
  if (call.asking == std::this_thread::get_id())
    throw std::invalid_argument(
        "the call is in the middle of a loop, so it cannot be used\nnote: stop the run first");
}

const char* kept(std::string text, int which) { return (texts[which] = std::move(text)).c_str(); }

}  // namespace fencil::api

const char* fencil_version() { return FENCIL_VERSION; }
