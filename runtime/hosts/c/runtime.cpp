#include "runtime/hosts/c/handles.hpp"
#include "runtime/service/same_inputs.hpp"
#include "runtime/tools/profile/process_profile.hpp"

using namespace fencil;
using namespace fencil::api;

namespace {

std::shared_ptr<ObserverFactory> find_profiler(bool is_wanted, const Wording& wording) {
  std::shared_ptr<Profiler> profiler = profiler_of_process();
  if (is_wanted && !profiler) profiler = std::make_shared<Profiler>();
  if (profiler) profiler->set_wording(wording);
  return profiler;
}

fencil_status make_runtime(const char* const* options, std::optional<int> host,
                           fencil_runtime** runtime) {
  return guarded([&] {
    given(runtime, "place for the result");
    const auto state =
        std::make_shared<RuntimeState>(options, host, wording_for_c(), find_profiler);
    *runtime = new fencil_runtime{.state = state};
  });
}

}  // namespace

fencil_status fencil_runtime_create(const char* const* options, fencil_runtime** runtime) {
  return make_runtime(options, std::nullopt, runtime);
}

fencil_status fencil_runtime_create_mpi(int communicator, const char* const* options,
                                        fencil_runtime** runtime) {
  return make_runtime(options, communicator, runtime);
}

fencil_status fencil_runtime_finalize(fencil_runtime* runtime) {
  return guarded(runtime, [&] {
    if (const std::shared_ptr<Communicator>& ranks = open(runtime).state->distribution().ranks)
      ranks->close();
  });
}

void fencil_runtime_free(fencil_runtime* runtime) { release(runtime); }

fencil_status fencil_runtime_info(const fencil_runtime* runtime, int* threads, int* rank,
                                  int* ranks) {
  return guarded(runtime, [&] {
    const RuntimeState& state = *open(runtime).state;
    const Communicator* all = state.distribution().ranks.get();
    if (threads) *threads = state.scheduler()->workers();
    if (rank) *rank = all ? all->rank() : 0;
    if (ranks) *ranks = all ? all->size() : 1;
  });
}

fencil_status fencil_runtime_cache_problem(const fencil_runtime* runtime, const char** text) {
  return guarded([&] {
    const RuntimeState& state = *open(runtime).state;
    given(text, "place for the result");
    *text = kept(state.cache()->disk_problem());
  });
}

fencil_status fencil_runtime_agree(fencil_runtime* runtime, fencil_status status,
                                   const char* message) {
  return guarded(runtime, [&] {
    Communicator* ranks = open(runtime).state->ranks();
    const std::string text = message ? message : "";
    if (status == FENCIL_OK) {
      if (ranks) ranks->agree(text.empty() ? "sequence of calls" : text);
      return;
    }
    announce(ranks, failure_of_host(status, text));
  });
}

fencil_status fencil_runtime_compare(fencil_runtime* runtime, const char* subject,
                                     const char* value) {
  return guarded(runtime, [&] {
    require_same_text(open(runtime).state->ranks(), given(subject, "subject"),
                      given(value, "value"));
  });
}
