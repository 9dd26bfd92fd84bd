#include "runtime/mesh/check_tables.hpp"

#include "frontend/support/error.hpp"
#include "runtime/mesh/rows.hpp"

namespace fencil {
namespace {

void check_neighbor_count(const MeshParts& parts, const BaseConnectivity& connectivity,
                          int64_t element, int count) {
  const char* needed = nullptr;
  if (connectivity.source == Location::Cell && count < 3) needed = "at least 3";
  if (connectivity.source == Location::Edge) {
    if (connectivity.target == Location::Vertex && count != 2) needed = "2";
    if (connectivity.target == Location::Cell && count > 2) needed = "at most 2";
  }
  if (needed != nullptr) {
    fail_at(
        parts, connectivity.name, element,
        fmt::format("has {} neighbor{}, but must have {}", count, count == 1 ? "" : "s", needed));
  }
}

int64_t entry_count(const Table& table) {
  return std::ranges::count_if(table.entries, [](int32_t entry) { return entry >= 0; });
}

void check_inverse(const MeshParts& parts, const BaseConnectivity& there,
                   const BaseConnectivity& back) {
  const Table& table = parts.tables.at(there.name);
  const Table& inverse = parts.tables.at(back.name);
  for (int32_t element = 0, rows = table.rows(); element < rows; ++element) {
    for (const int32_t neighbor : table.row(element)) {
      if (neighbor < 0 || holds(inverse.row(neighbor), element)) continue;
      fail_at(parts, there.name, element,
              fmt::format("has {0} {1}, but {2} of {0} {1} does not have {3} {4}",
                          noun_of(there.target), neighbor, label_of(parts, back.name),
                          noun_of(there.source), element));
    }
  }
}

bool is_side(Row corners, int32_t a, int32_t b) {
  for (size_t slot = 0; slot < corners.size(); ++slot) {
    if (corners[slot] == a && next_present(corners, slot) == b) return true;
    if (corners[slot] == b && next_present(corners, slot) == a) return true;
  }
  return false;
}

void check_sides(const MeshParts& parts) {
  const Table& c2v = parts.tables.at("C2V");
  const Table& c2e = parts.tables.at("C2E");
  const Table& e2v = parts.tables.at("E2V");
  std::vector<std::pair<int32_t, int32_t>> sides;
  for (int64_t cell = 0, cells = c2v.rows(); cell < cells; ++cell) {
    sides.clear();
    for (const int32_t edge : c2e.row(cell)) {
      if (edge < 0) continue;
      const auto [a, b] = first_present<2>(e2v.row(edge));
      const std::pair<int32_t, int32_t> side = std::minmax(a, b);
      const bool taken = std::ranges::find(sides, side) != sides.end();
      if (taken || !is_side(c2v.row(cell), a, b)) {
        fail_at(parts, "C2E", cell,
                fmt::format("has edge {}, which {} puts between vertices {} and {}, but {}", edge,
                            label_of(parts, "E2V"), a, b,
                            taken ? "another of its edges is there too"
                                  : label_of(parts, "C2V") + " gives the cell no such side"));
      }
      sides.push_back(side);
    }
    if (const int corners = present_count(c2v.row(cell)); corners != std::ssize(sides)) {
      fail_at(parts, "C2E", cell,
              fmt::format("has {} edges, but {} has {} vertices", sides.size(),
                          label_of(parts, "C2V"), corners));
    }
  }
}

}  // namespace

std::string label_of(const MeshParts& parts, const std::string& connectivity) {
  const auto found = parts.variables.find(connectivity);
  return found == parts.variables.end() ? connectivity
                                        : fmt::format("{} (`{}`)", connectivity, found->second);
}

void fail_at(const MeshParts& parts, const std::string& connectivity, int64_t element,
             const std::string& complaint) {
  const Location source = find_base_connectivity(connectivity)->source;
  fail("{}: {} of {} {} {}\nnote: elements are counted from 0 here", parts.name,
       label_of(parts, connectivity), noun_of(source), element, complaint);
}

void check_table(const MeshParts& parts, const BaseConnectivity& connectivity) {
  const Table& table = parts.tables.at(connectivity.name);
  const int64_t sources = *parts.counts[connectivity.source];
  const int64_t targets = *parts.counts[connectivity.target];
  if (table.rows() != sources) {
    fail("{}: {} has {} rows, but the {} count is {}", parts.name,
         label_of(parts, connectivity.name), table.rows(), noun_of(connectivity.source), sources);
  }
  const char* target = noun_of(connectivity.target);
  for (int64_t element = 0; element < sources; ++element) {
    const Row row = table.row(element);
    for (size_t slot = 0; slot < row.size(); ++slot) {
      if (row[slot] >= targets) {
        fail_at(
            parts, connectivity.name, element,
            fmt::format("has {0} {1}, but the last {0} is {2}", target, row[slot], targets - 1));
      }
      if (row[slot] >= 0 && holds(row.first(slot), row[slot])) {
        fail_at(parts, connectivity.name, element,
                fmt::format("has {} {} twice", target, row[slot]));
      }
    }
    check_neighbor_count(parts, connectivity, element, present_count(row));
  }
}

void check_agreement(const MeshParts& parts) {
  const auto has = [&](const char* name) { return parts.tables.contains(name); };
  if (has("C2V") && has("C2E") && has("E2V")) check_sides(parts);
  for (size_t i = 0; i < kBaseConnectivities.size(); i += 2) {
    const BaseConnectivity& there = kBaseConnectivities[i];
    const BaseConnectivity& back = kBaseConnectivities[i + 1];
    if (!has(there.name) || !has(back.name)) continue;
    check_inverse(parts, there, back);
    // No row has a neighbor twice, so equal counts prove the other direction.
    if (entry_count(parts.tables.at(there.name)) != entry_count(parts.tables.at(back.name))) {
      check_inverse(parts, back, there);
    }
  }
}

}  // namespace fencil
