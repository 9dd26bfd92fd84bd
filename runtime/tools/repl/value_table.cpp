#include "runtime/tools/repl/value_table.hpp"

#include <algorithm>
#include <regex>

namespace fencil::session {
namespace {

constexpr int64_t kMostLevels = 200;
constexpr int64_t kMostRows = 20;
constexpr int64_t kMostColumns = 6;
/// Stands for the indices that are left out.
constexpr int64_t kGap = INT64_MIN;

std::vector<int64_t> shown_indices(Run all, int64_t most) {
  std::vector<int64_t> shown;
  for (int64_t i = all.start; i < all.stop; ++i) {
    if (all.size() > most && i == all.start + most / 2) {
      shown.push_back(kGap);
      i = all.stop - most / 2;
    }
    shown.push_back(i);
  }
  return shown;
}

std::string aligned(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths(rows[0].size());
  for (const std::vector<std::string>& row : rows) {
    for (size_t n = 0; n < row.size(); ++n) widths[n] = std::max(widths[n], row[n].size());
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    for (size_t n = 0; n < row.size(); ++n) text += fmt::format("  {:>{}}", row[n], widths[n]);
    text += "\n";
  }
  return text;
}

std::vector<Run> ranges_of(const std::string& name, const Field& field, const Slices& slices) {
  std::vector<Run> ranges;
  ranges.reserve(field.dimensions.size());
  for (const Dimension& d : field.dimensions) ranges.push_back({d.lo, d.lo + d.count()});
  for (const auto& [axis, wanted] : slices) {
    const auto found = std::ranges::find(field.dimensions, axis, &Dimension::axis);
    if (found == field.dimensions.end()) fail("`{}` has no axis {}", name, axis);
    Run& range = ranges[found - field.dimensions.begin()];
    if (wanted.start < range.start || wanted.stop > range.stop || wanted.start >= wanted.stop)
      fail("`{0}` has {1}: {2} .. {3}, so it cannot be shown at {1}: {4} .. {5}", name, axis,
           range.start, range.stop, wanted.start, wanted.stop);
    range = wanted;
  }
  return ranges;
}

}  // namespace

bool add_slice(std::string_view word, Slices& slices) {
  std::match_results<std::string_view::const_iterator> parts;
  if (!std::regex_match(word.begin(), word.end(), parts,
                        std::regex(R"((\w+)=(-?\d{1,15})(\.\.(-?\d{1,15}))?)")))
    return false;
  const int64_t first = std::stoll(parts[2]);
  slices[parts[1]] = {first, parts[4].matched ? std::stoll(parts[4]) : first + 1};
  return true;
}

std::string table_of(const std::string& name, const Field& field, const Slices& slices) {
  const std::vector<Run> ranges = ranges_of(name, field, slices);
  if (field.bounds().empty()) return field.type_text() + "  empty\n";
  std::vector<size_t> free;
  std::vector<int64_t> at;
  for (size_t d = 0; d < ranges.size(); ++d) {
    if (ranges[d].size() > 1) free.push_back(d);
    at.push_back(ranges[d].start);
  }
  const auto axis = [&](size_t d) { return field.dimensions[d].axis; };
  if (free.size() > 2)
    fail("`{}` has {} axes, and a table shows two\nnote: pick an index, as in `{}={}`", name,
         free.size(), axis(free[0]), at[free[0]]);
  const LazyArray array = field.as_array();
  const auto value = [&] {
    Part part{at, std::vector<int64_t>(at.size(), 1)};
    for (size_t d = 0; d < at.size(); ++d) part.start[d] -= field.dimensions[d].lo;
    const Scalar read = Scalar::load(field.dtype, array.read(part).bytes.data());
    return is_float(read.dtype) && free.size() == 2 ? fmt::format("{:.6g}", read.as<double>())
                                                    : read.text();
  };
  if (free.empty()) return value() + "\n";
  const auto shown = [&](size_t d, int64_t most) {
    return shown_indices(ranges[d], slices.contains(axis(d)) ? INT64_MAX : most);
  };
  const bool is_column = free.size() == 1;
  const std::vector<int64_t> columns =
      is_column ? std::vector<int64_t>{0} : shown(free[1], kMostColumns);
  std::vector<std::vector<std::string>> rows = {{axis(free[0])}};
  for (const int64_t j : columns)
    rows[0].push_back(is_column   ? name
                      : j == kGap ? "..."
                                  : fmt::format("{}={}", axis(free[1]), j));
  for (const int64_t i : shown(
           free[0], is_column && ranges[free[0]].size() <= kMostLevels ? kMostLevels : kMostRows)) {
    std::vector<std::string>& row = rows.emplace_back(1, i == kGap ? "..." : std::to_string(i));
    for (const int64_t j : columns) {
      at[free[0]] = i;
      if (!is_column) at[free[1]] = j;
      row.push_back(i == kGap || j == kGap ? "..." : value());
    }
  }
  return aligned(rows);
}

}  // namespace fencil::session
