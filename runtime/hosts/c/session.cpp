#include "runtime/hosts/c/handles.hpp"
#include "runtime/tools/repl/commands.hpp"

using namespace fencil;
using namespace fencil::api;

struct fencil_session {
  static constexpr const char* kKind = "session";
  const char* tag = kKind;
  std::unique_ptr<session::Session> state;
  std::mutex mutex;

  const Wording& wording() const { return state->wording; }
};

fencil_status fencil_session_create(fencil_runtime* runtime, fencil_write_function write,
                                    fencil_progress_function progress, void* context,
                                    fencil_session** session) {
  return guarded(runtime, [&] {
    given(write, "function that writes");
    create(*open(runtime).state, session, [&](fencil_session& made) {
      made.state = std::make_unique<session::Session>(runtime->state);
      made.state->console = {[=](const std::string& text) { write(context, text.c_str()); },
                             [=](int64_t done, int64_t total) {
                               if (progress) progress(context, done, total);
                             }};
    });
  });
}

void fencil_session_free(fencil_session* session) { release(session); }

fencil_status fencil_session_evaluate(fencil_session* session, const char* input,
                                      const char* const* options) {
  return guarded(session, [&] {
    constexpr int64_t kLastLine = 1 << 24;
    const Options chosen(options, {"color", "columns", "name", "line", "include"});
    const std::scoped_lock lock(open(session).mutex);
    session::Console& console = session->state->console;
    console.color = chosen.flag("color");
    console.columns =
        static_cast<int>(std::min<int64_t>(chosen.count("columns").value_or(0), INT16_MAX));
    session->state->include_folders = chosen.include_folders();
    session->state->evaluate(given(input, "input"), chosen.text("name").value_or("<input>"),
                             std::clamp<int64_t>(chosen.count("line").value_or(1), 1, kLastLine));
  });
}

fencil_status fencil_session_needs_more(fencil_session* session, const char* input,
                                        int* needs_more) {
  return guarded(session, [&] {
    open(session);
    *given(needs_more, "place for the result") =
        session::is_unfinished_input(given(input, "input"));
  });
}

fencil_status fencil_session_complete(fencil_session* session, const char* text, int* start,
                                      const char** words) {
  return guarded(session, [&] {
    const std::scoped_lock lock(open(session).mutex);
    const session::Completions found = session::complete(*session->state, given(text, "text"));
    given(words, "place for the result");
    *given(start, "place for the result") = static_cast<int>(found.start);
    *words = kept(join(found.words, "\n"));
  });
}

void fencil_session_interrupt(fencil_session* session) {
  if (session && session->tag == fencil_session::kKind) session->state->interrupt();
}
