#include "runtime/io/time_units.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <tuple>

#include "runtime/io/names.hpp"

namespace fencil {
namespace {

std::optional<double> seconds_per(std::string unit) {
  constexpr std::array<std::pair<std::string_view, double>, 7> kDurations = {{
      {" ns nanosecond ", 1e-9},
      {" us microsecond ", 1e-6},
      {" ms msec millisecond ", 1e-3},
      {" s sec second ", 1},
      {" min minute ", 60},
      {" h hr hour ", 3600},
      {" d day ", 86400},
  }};
  if (unit.size() > 2 && unit.ends_with('s')) unit.pop_back();
  for (const auto& [names, seconds] : kDurations) {
    if (names.find(" " + unit + " ") != std::string_view::npos) return seconds;
  }
  return std::nullopt;
}

/// Returns one name for the calendars that can be compared, and the number of a date in it.
std::optional<std::pair<std::string, double>> day_number(const std::string& calendar, double year,
                                                         double month, double day) {
  if (calendar == "360_day") return {{calendar, 360 * year + 30 * month + day}};
  const bool is_julian =
      calendar == "julian" || (calendar != "proleptic_gregorian" &&
                               std::tuple(year, month, day) < std::tuple(1582, 10, 15));
  // Years start in March here, so that a leap day comes last.
  if (month < 3) std::tie(year, month) = std::pair(year - 1, month + 12);
  const double plain = 365 * year + std::floor((153 * (month - 3) + 2) / 5) + day;
  if (calendar == "noleap" || calendar == "365_day") return {{"noleap", plain}};
  if (calendar == "all_leap" || calendar == "366_day") return {{"all_leap", plain + year}};
  constexpr std::array kReal = {"", "standard", "gregorian", "proleptic_gregorian", "julian"};
  if (std::ranges::count(kReal, calendar) == 0) return std::nullopt;
  const double skipped = is_julian ? 2 : std::floor(year / 100) - std::floor(year / 400);
  return {{"standard", plain + std::floor(year / 4) - skipped}};
}

/// Removes one of the `separators` and the number after it from the start of `text`. Returns the
/// number, or `otherwise` if the text starts differently.
double take_number(std::string_view& text, std::string_view separators, double otherwise) {
  if (text.size() < 2 || separators.find(text[0]) == std::string_view::npos || text[1] < '0' ||
      text[1] > '9')
    return otherwise;
  const char* end =
      std::from_chars(&text[1], text.data() + text.size(), otherwise, std::chars_format::fixed).ptr;
  text.remove_prefix(end - text.data());
  return otherwise;
}

}  // namespace

std::optional<TimeUnits> time_units(const Attributes& attributes) {
  const std::vector<std::string> words = attributes.words("units");
  if (words.size() < 3 || lowercase(words[1]) != "since") return std::nullopt;
  std::string date;
  for (size_t n = 2; n < words.size(); ++n) date += " " + lowercase(words[n]);
  std::string_view rest = date;
  const double year = take_number(rest, " ", 0);
  const double month = take_number(rest, "-", 1);
  const auto day =
      day_number(attributes.keyword("calendar"), year, month, take_number(rest, "-", 1));
  double clock = 3600 * take_number(rest, " t", 0);
  clock += 60 * take_number(rest, ":", 0);
  clock += take_number(rest, ":", 0);
  if (rest.starts_with(' ')) rest.remove_prefix(1);
  // A time zone is written as -6, -06:30 or -0630.
  const double sign = rest.starts_with('-') ? -1 : 1;
  const double zone = take_number(rest, "+-", 0);
  const double minutes = zone < 100 ? 60 * zone + take_number(rest, ":", 0)
                                    : 60 * std::floor(zone / 100) + std::fmod(zone, 100);
  const std::optional<double> seconds = seconds_per(lowercase(words[0]));
  if (!day || !seconds || !(rest.empty() || rest == "z" || rest == "utc" || rest == "gmt"))
    return std::nullopt;
  return TimeUnits{day->first, *seconds, 86400 * day->second + clock - sign * 60 * minutes};
}

}  // namespace fencil
