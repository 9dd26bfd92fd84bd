// A profile as JSON of our own, and as a Chrome trace.
#include <cmath>
#include <nlohmann/json.hpp>

#include "frontend/support/error.hpp"
#include "frontend/support/remedy.hpp"
#include "runtime/tools/profile/summary.hpp"

namespace fencil {
namespace {

/// The library would cast any number to an integer.
template <typename T>
void take_value(const nlohmann::json& value, T& into) {
  if constexpr (std::is_integral_v<T>) {
    // With room for sums.
    constexpr auto kLargest =
        static_cast<double>(std::numeric_limits<T>::max() >> (sizeof(T) == 4 ? 1 : 10));
    if (const double number = value;
        number < -1 || number > kLargest || number != std::floor(number))
      throw std::out_of_range(value.dump() + " is not a count, or is too large");
    value.get_to(into);
  } else if constexpr (std::is_same_v<T, std::vector<int>>) {
    into.resize(value.size());
    for (size_t n = 0; n < into.size(); ++n) take_value(value.at(n), into[n]);
  } else {
    value.get_to(into);
  }
}

template <typename T>
void take_member(const nlohmann::json& object, std::string_view name, T& into) {
  // These members are younger than the format's version.
  if ((name == "tuning_advice" || name == "cause") && !object.contains(name)) return;
  take_value(object.at(name), into);
}

}  // namespace

#undef NLOHMANN_JSON_FROM
#define NLOHMANN_JSON_FROM(member) take_member(nlohmann_json_j, #member, nlohmann_json_t.member);

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Times, calls, total_ms, first_ms, squares, least_ms, most_ms)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KernelProfile, name, place, time, bytes, flops, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StatementProfile, name, place, time, bytes, flops, lattice_ms,
                                   seam_ms, copy_ms, exchange_ms, wait_ms, thread_ms, rank_ms,
                                   elements, colorized, costly_share, plan, cause, kernels)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Limits, gb_per_s, gflop_per_s)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PassTime, name, ms)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FencilProfile, name, place, time, bytes, flops, arguments,
                                   threads, limits, reorder_ms, passes, compilations, disk_hits,
                                   memory_hits, plan, tuning_advice, statements)

void to_json(nlohmann::json& row, const Event& e) {
  row = {e.name, e.category, e.rank, e.caller, e.worker, e.start_us, e.us};
}

void from_json(const nlohmann::json& row, Event& e) {
  size_t n = 0;
  for (int* number : {&e.name, &e.category, &e.rank, &e.caller, &e.worker})
    take_value(row.at(n++), *number);
  e.start_us = row.at(5);
  e.us = row.at(6);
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
  if (!profile.cache_problems.empty()) document["cache_problems"] = profile.cache_problems;
  // A profile that was read without these members is written without them.
  const auto drop_if_empty = [](nlohmann::json& object, const char* name) {
    if (object[name].get_ref<std::string&>().empty()) object.erase(name);
  };
  for (nlohmann::json& fencil : document["fencils"]) {
    drop_if_empty(fencil, "tuning_advice");
    for (nlohmann::json& statement : fencil["statements"]) drop_if_empty(statement, "cause");
  }
  document["format"] = kFormat;
  document["version"] = Profile::kVersion;
  return dumped(document);
}

Profile parse_profile(const std::string& json, const std::string& origin) {
  try {
    const auto document = nlohmann::json::parse(json);
    if (!document.is_object() || document.value("format", "") != kFormat)
      fail_with(remedy(Remedy::SaveProfile), "{} is not a profile", origin);
    if (const double version = document.at("version"); version != Profile::kVersion)
      fail("{} is a profile of version {}, and this fencil reads version {}", origin, version,
           Profile::kVersion);
    auto profile = document.get<Profile>();
    if (document.contains("cache_problems"))
      document.at("cache_problems").get_to(profile.cache_problems);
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
  } catch (const std::out_of_range& error) {
    fail("{} is not a whole profile: {}", origin, error.what());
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
