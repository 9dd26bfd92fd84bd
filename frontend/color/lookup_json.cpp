// The lookup-table file, as docs/lattices.md describes it.
#include <algorithm>
#include <array>
#include <filesystem>
#include <limits>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "frontend/color/lookup_table.hpp"
#include "frontend/support/error.hpp"

namespace fencil {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kFormat = "fencil-lattice";
constexpr int kVersion = 1;
constexpr int kMostNested = 16;
constexpr int kMostObjects = 64;
constexpr std::array<std::string_view, 5> kKeys = {"format", "version", "name", "colors",
                                                   "connectivities"};

Json parse_json(std::string_view text) {
  // The parser would keep the last of two equal keys without a word.
  std::vector<std::set<std::string>> open_objects;
  int objects = 0;
  const auto refuse_repeats = [&](int depth, Json::parse_event_t event, Json& value) {
    // With a callback, the parser takes time with the square of the number of objects.
    if (depth > kMostNested ||
        (event == Json::parse_event_t::object_start && ++objects > kMostObjects))
      fail("this is not a lookup table\nnote: one has three objects, with lists nested three deep");
    if (event == Json::parse_event_t::object_start) open_objects.emplace_back();
    if (event == Json::parse_event_t::object_end) open_objects.pop_back();
    if (event == Json::parse_event_t::key &&
        !open_objects.back().insert(value.get<std::string>()).second) {
      fail("the key \"{}\" appears twice", value.get<std::string>());
    }
    return true;
  };
  try {
    return Json::parse(text, refuse_repeats);
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    fail("this is not JSON: {}", what.substr(what.find("] ") + 2));
  }
}

const Json& object_at(const Json& document, const char* key) {
  const auto found = document.find(key);
  if (found == document.end()) fail("\"{}\" is missing", key);
  if (!found->is_object()) fail("\"{}\" must be an object", key);
  return *found;
}

int read_integer(const Json& value, const std::string& what) {
  if (!value.is_number()) fail("{} must be an integer", what);
  if (std::abs(value.get<double>()) > std::numeric_limits<int>::max()) {
    fail("{} is {}, which is out of range", what, value.dump());
  }
  if (!value.is_number_integer()) fail("{} must be an integer, not {}", what, value.dump());
  return value.get<int>();
}

void check_header(const Json& document) {
  const auto format = document.find("format");
  if (format == document.end() || !format->is_string() || format->get<std::string>() != kFormat) {
    fail("this is not a lookup table\nnote: one is a JSON object with \"format\": \"{}\"", kFormat);
  }
  if (!document.contains("version")) {
    fail("\"version\" is missing\nnote: add \"version\": {}", kVersion);
  }
  const int version = read_integer(document["version"], "\"version\"");
  if (version > kVersion) {
    fail("the file has version {}, but this fencil reads version {}\nnote: use a newer fencil",
         version, kVersion);
  }
  if (version < 1) fail("there is no version {}\nnote: the first version is 1", version);
  for (const auto& item : document.items()) {
    if (std::find(kKeys.begin(), kKeys.end(), item.key()) == kKeys.end()) {
      fail("unknown key \"{}\"\nnote: the keys are format, version, name, colors, connectivities",
           item.key());
    }
  }
}

LatticeMove read_move(const Json& value, const std::string& what) {
  if (value.is_null()) return {};
  if (!value.is_array() || value.size() != 3) fail("{} must be [di, dj, color] or null", what);
  const LatticeMove move{read_integer(value[0], "di of " + what),
                         read_integer(value[1], "dj of " + what),
                         read_integer(value[2], "the color of " + what)};
  if (move.is_padding()) {
    fail("{} has a negative color\nnote: write null for a slot with no neighbor", what);
  }
  return move;
}

ConnectivityLookup read_connectivity(const Json& rows, const std::string& name) {
  if (!rows.is_array()) fail("{} must be a list with a row for each color", name);
  ConnectivityLookup lookup;
  for (const Json& slots : rows) {
    const std::string what = fmt::format("{}[{}]", name, lookup.moves.size());
    if (!slots.is_array()) fail("{} must be a list of slots", what);
    std::vector<LatticeMove>& row = lookup.moves.emplace_back();
    for (const Json& slot : slots) {
      row.push_back(read_move(slot, fmt::format("{}[{}]", what, row.size())));
    }
  }
  return lookup;
}

LookupTable read_table(const Json& document, const std::string& default_name) {
  check_header(document);
  LookupTable table{.name = default_name};
  if (const auto name = document.find("name"); name != document.end()) {
    if (!name->is_string()) fail("\"name\" must be a string");
    table.name = name->get<std::string>();
    if (table.name.empty() ||
        std::ranges::any_of(table.name, [](unsigned char byte) { return byte < ' '; }))
      fail("\"name\" must not be empty, or hold a control character");
  }
  for (const auto& item : object_at(document, "colors").items()) {
    table.colors[item.key()] =
        read_integer(item.value(), "the number of " + item.key() + " colors");
  }
  for (const auto& item : object_at(document, "connectivities").items()) {
    table.connectivities[item.key()] = read_connectivity(item.value(), item.key());
  }
  return table;
}

std::string quote(const std::string& text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

template <typename Range, typename Print>
std::string join(const Range& items, std::string_view separator, Print print) {
  std::string text;
  for (const auto& item : items) {
    if (!text.empty()) text += separator;
    text += print(item);
  }
  return text;
}

std::string print_row(const std::vector<LatticeMove>& row) {
  const auto print_move = [](const LatticeMove& move) {
    return move.is_padding() ? "null" : fmt::format("[{}, {}, {}]", move.di, move.dj, move.color);
  };
  return fmt::format("      [{}]", join(row, ", ", print_move));
}

}  // namespace

LookupTable parse_lookup_table(std::string_view json, const std::string& file_name) {
  LookupTable table;
  try {
    table = read_table(parse_json(json), std::filesystem::path(file_name).stem().string());
  } catch (Error& error) {
    error.set_place({file_name});
    throw;
  }
  return complete_lookup_table(std::move(table), file_name);
}

std::string print_lookup_table(const LookupTable& table) {
  const auto print_colors = [](const auto& entry) {
    return fmt::format("{}: {}", quote(entry.first), entry.second);
  };
  const auto print_connectivity = [](const auto& entry) {
    return fmt::format("    {}: [\n{}\n    ]", quote(entry.first),
                       join(entry.second.moves, ",\n", print_row));
  };
  return fmt::format(
      "{{\n  \"format\": \"{}\",\n  \"version\": {},\n  \"name\": {},\n  \"colors\": {{{}}},\n"
      "  \"connectivities\": {{\n{}\n  }}\n}}\n",
      kFormat, kVersion, quote(table.name), join(table.colors, ", ", print_colors),
      join(table.connectivities, ",\n", print_connectivity));
}

}  // namespace fencil
