#include "runtime/hosts/c/handles.hpp"
#include "runtime/tools/profile/profiler.hpp"

#include "frontend/support/remedy.hpp"

using namespace fencil;
using namespace fencil::api;

namespace {

/// `given` is a profile's JSON, or the path of a file that holds the JSON.
Profile profile_from(const std::string& given) {
  if (given.starts_with('{') && given.find('"') != std::string::npos)
    return parse_profile(given, "the text");
  return parse_profile(Source::read(given)->text, given);
}

}  // namespace

fencil_status fencil_runtime_profile(fencil_runtime* runtime, int clear, const char** json) {
  return guarded(runtime, [&] {
    const RuntimeState& state = *open(runtime).state;
    state.together([&] {
      given(json, "place for the result");
      const auto profiler = std::dynamic_pointer_cast<Profiler>(state.profiler());
      if (!profiler)
        fail_with<UsageError>(remedy(Remedy::EnableProfile), "this runtime does not profile");
      Communicator* ranks = state.ranks();
      std::string text = to_json(profiler->snapshot(ranks ? ranks->rank() : 0, clear != 0));
      if (ranks) {
        std::vector<Profile> parts;
        for (const auto& letter : ranks->deliver({{0, text}}))
          parts.push_back(parse_profile(letter.second, "a rank's"));
        text = ranks->broadcast(0, parts.empty() ? "" : to_json(merge_ranks(std::move(parts))));
      }
      *json = kept(std::move(text));
    });
  });
}

fencil_status fencil_profile_render(const char* const* profiles, const char* format,
                                    const char* path, const char** text) {
  return guarded([&] {
    std::vector<Profile> parts;
    for (given(profiles, "list of profiles"); *profiles; ++profiles)
      parts.push_back(profile_from(*profiles));
    if (parts.empty()) throw std::invalid_argument("the list of profiles is empty");
    std::string report =
        render(merge_ranks(std::move(parts)), format ? format : format_for(path ? path : ""));
    if (path) write_report(path, report);
    if (text) *text = kept(std::move(report));
  });
}

fencil_status fencil_profile_compare(const char* before, const char* after, const char** text) {
  return guarded([&] {
    const Profile old = profile_from(given(before, "profile"));
    *given(text, "place for the result") =
        kept(compare(old, profile_from(given(after, "profile"))));
  });
}
