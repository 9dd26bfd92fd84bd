// A profile as JSON of our own, and as a Chrome trace.
#include <nlohmann/json.hpp>

#include "frontend/support/error.hpp"
#include "runtime/profile/summary.hpp"

namespace fencil {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Times, calls, total_ms, first_ms, squares, least_ms, most_ms)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KernelProfile, name, place, time, bytes, flops, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StatementProfile, name, place, time, bytes, flops, lattice_ms,
                                   seam_ms, copy_ms, exchange_ms, wait_ms, thread_ms, rank_ms,
                                   elements, colorized, costly_share, plan, kernels)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Limits, gb_per_s, gflop_per_s)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PassTime, name, ms)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FencilProfile, name, place, time, bytes, flops, arguments,
                                   threads, limits, reorder_ms, passes, compilations, disk_hits,
                                   memory_hits, plan, statements)

void to_json(nlohmann::json& row, const Event& e) {
  row = {e.name, e.category, e.rank, e.caller, e.worker, e.start_us, e.us};
}

void from_json(const nlohmann::json& row, Event& e) {
  e = {row.at(0), row.at(1), row.at(2), row.at(3), row.at(4), row.at(5), row.at(6)};
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Profile, cpu, ranks, origin_us, fencils, labels, events,
                                   dropped_events)

namespace {

constexpr const char* kFormat = "fencil-profile";

/// A path need not be UTF-8.
std::string dumped(const nlohmann::json& document) {
  return document.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

}  // namespace

std::string to_json(const Profile& profile) {
  nlohmann::json document;
  to_json(document, profile);
  document["format"] = kFormat;
  document["version"] = Profile::kVersion;
  return dumped(document);
}

Profile parse_profile(const std::string& json, const std::string& origin) {
  try {
    const auto document = nlohmann::json::parse(json);
    if (!document.is_object() || document.value("format", "") != kFormat)
      fail("{} is not a profile\nnote: `fencil profile --save FILE` writes one", origin);
    if (const int version = document.at("version"); version != Profile::kVersion)
      fail("{} is a profile of version {}, and this fencil reads version {}", origin, version,
           Profile::kVersion);
    auto profile = document.get<Profile>();
    const auto is_label = [&](int n) { return n >= 0 && n < std::ssize(profile.labels); };
    for (const Event& event : profile.events) {
      if (!is_label(event.name) || !is_label(event.category))
        fail("{} has an event whose label it lacks", origin);
    }
    if (profile.ranks.empty()) fail("{} names no rank", origin);
    return profile;
  } catch (const nlohmann::json::exception& error) {
    const std::string_view text = error.what();
    fail("{} is not a whole profile: {}", origin, text.substr(text.find("] ") + 2));
  }
}

std::string to_trace(const Profile& profile) {
  using nlohmann::json;
  std::map<std::tuple<int, int, int>, int> tracks;
  for (const Event& event : profile.events) tracks[{event.rank, event.caller, event.worker}];
  json events = json::array();
  const auto name = [&](const char* what, int rank, int track, const std::string& text) {
    events.push_back(
        {{"ph", "M"}, {"name", what}, {"pid", rank}, {"tid", track}, {"args", {{"name", text}}}});
  };
  for (const int rank : profile.ranks) name("process_name", rank, 0, fmt::format("rank {}", rank));
  int count = 0;
  for (auto& [key, track] : tracks) {
    const auto [rank, caller, worker] = key;
    name("thread_name", rank, track = ++count, track_name(caller, worker));
  }
  for (const Event& e : profile.events) {
    events.push_back({{"ph", "X"},
                      {"name", profile.labels[e.name]},
                      {"cat", profile.labels[e.category]},
                      {"pid", e.rank},
                      {"tid", tracks.at({e.rank, e.caller, e.worker})},
                      {"ts", e.start_us},
                      {"dur", e.us}});
  }
  return dumped({{"displayTimeUnit", "ms"}, {"traceEvents", std::move(events)}});
}

}  // namespace fencil
