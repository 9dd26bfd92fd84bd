#include "runtime/mesh/sound_tables.hpp"

#include <bit>
#include <tuple>
#include <utility>

#include "frontend/support/error.hpp"
#include "runtime/mesh/base_tables.hpp"
#include "runtime/mesh/check_tables.hpp"
#include "runtime/mesh/edge_ends.hpp"

namespace fencil {
namespace {

/// Bit i stands for kBaseConnectivities[i].
using TableSet = unsigned;

constexpr TableSet set_of(std::string_view name) {
  return 1U << (find_base_connectivity(name) - kBaseConnectivities.data());
}

constexpr TableSet kCellVertex = set_of("C2V") | set_of("V2C");
constexpr TableSet kCellEdge = set_of("C2E") | set_of("E2C");
constexpr TableSet kEdgeVertex = set_of("E2V") | set_of("V2E");

/// How much the agreement of these tables counts. A table and its inverse are one witness, since
/// one is usually made from the other. C2V defines the cells, so it wins a tie.
auto weight_of(TableSet set) {
  const auto has = [&](TableSet any) { return (set & any) != 0; };
  const int witnesses = has(kCellVertex) + has(kCellEdge) + has(kEdgeVertex);
  return std::tuple(witnesses, has(set_of("C2V")), std::popcount(set));
}

/// The message of the Error that completing `parts` ends in; empty if it succeeds.
std::string try_completing(MeshParts& parts) {
  try {
    complete_base_tables(parts);
    return "";
  } catch (const MemoryError&) {
    throw;
  } catch (const Error& error) {
    return error.what();
  }
}

class TableVote {
 public:
  explicit TableVote(MeshParts parts) : tables_(std::exchange(parts.tables, {})) {
    for (const auto& entry : tables_) given_ |= set_of(entry.first);
    parts.unusable.clear();
    blank_ = std::move(parts);
  }

  MeshParts with_only(TableSet set) const {
    MeshParts parts = blank_;
    for (const auto& [name, table] : tables_) {
      if ((set & set_of(name)) != 0) parts.tables[name] = table;
    }
    std::erase_if(parts.variables, [&](const auto& at) { return (set & set_of(at.first)) == 0; });
    return parts;
  }

  /// Empty if these tables agree.
  const std::string& conflict_in(TableSet set) {
    if (conflicts_.contains(set)) return conflicts_.at(set);
    MeshParts parts = with_only(set);
    return conflicts_[set] = try_completing(parts);
  }

  /// The sets of tables that agree, and that no such set outweighs.
  std::vector<TableSet> winners() {
    std::vector<TableSet> sets;
    for (TableSet set = given_; set != 0; set = (set - 1) & given_) sets.push_back(set);
    std::ranges::sort(sets, std::greater(),
                      [](TableSet set) { return std::pair(weight_of(set), set); });
    std::vector<TableSet> best;
    for (const TableSet set : sets) {
      if (!best.empty() && weight_of(set) < weight_of(best[0])) break;
      if (conflict_in(set).empty()) best.push_back(set);
    }
    const auto is_weak = [&](TableSet set) { return has_slots_in_no_order(set); };
    if (!std::ranges::all_of(best, is_weak)) std::erase_if(best, is_weak);
    return best;
  }

 private:
  /// Such a C2E fits C2V even if its edges on the rim are all mixed up.
  bool has_slots_in_no_order(TableSet set) const {
    if ((set & ~set_of("V2C")) != (set_of("C2V") | set_of("C2E"))) return false;
    MeshParts parts = with_only(set);
    complete_base_tables(parts);
    return !ends_by_slots(parts);
  }

  std::map<std::string, Table> tables_;
  TableSet given_ = 0;
  MeshParts blank_;
  std::map<TableSet, std::string> conflicts_;
};

std::string remedy_for(const MeshParts& parts, const std::string& name, bool is_in_doubt) {
  return fmt::format(
      "\nnote: {}{} is not used; correct the file, {}or give the table as {}=table.npy",
      is_in_doubt ? "nothing tells which table is wrong, so " : "", label_of(parts, name),
      name == "C2V" ? "" : "remove the wrong table from it to have one derived, ", name);
}

/// Marks the tables that the file lacks, and that its sound ones do not give.
void block_underived(MeshParts& parts) {
  const auto wrong = std::ranges::find_if(kBaseConnectivities, [&](const BaseConnectivity& each) {
    return parts.variables.contains(each.name) && parts.unusable.contains(each.name);
  });
  for (const BaseConnectivity& each : kBaseConnectivities) {
    if (parts.variables.contains(each.name) || parts.unusable.contains(each.name)) continue;
    // The slots of a derived C2E or E2V follow those of C2V.
    const bool lacks_slots = (set_of(each.name) & (set_of("C2E") | set_of("E2V"))) != 0 &&
                             parts.unusable.contains("C2V");
    if (parts.tables.contains(each.name) && !lacks_slots) continue;
    parts.unusable[each.name] = fmt::format("{}\nnote: {} would be derived from {}",
                                            parts.unusable.at(wrong->name), each.name, wrong->name);
  }
}

}  // namespace

void complete_sound_tables(MeshParts& parts) {
  std::map<std::string, std::string> wrong = std::exchange(parts.unusable, {});
  const PerLocation<std::optional<int64_t>> counts = parts.counts;
  std::string first_error = wrong.contains("C2V") ? wrong.at("C2V") : "";
  if (wrong.empty()) {
    first_error = try_completing(parts);
    if (first_error.empty()) return;
    std::erase_if(parts.tables,
                  [&](const auto& at) { return !parts.variables.contains(at.first); });
    parts.counts = counts;
  }
  const std::map<std::string, std::string> variables = parts.variables;
  TableVote vote(std::move(parts));
  const std::vector<TableSet> winners = vote.winners();
  TableSet sound = winners.empty() ? 0 : winners[0];
  TableSet believed = 0;
  for (const TableSet set : winners) {
    sound &= set;
    believed |= set;
  }
  if (first_error.empty()) first_error = vote.conflict_in(set_of("C2V"));
  if (sound == 0) throw Error(first_error.empty() ? wrong.begin()->second : first_error);

  parts = vote.with_only(sound);
  complete_base_tables(parts);
  if (!std::ranges::all_of(parts.counts.values, &std::optional<int64_t>::has_value))
    throw Error(first_error);
  if ((sound & ~kCellVertex) == 0 && !parts.own_edges) {
    // Edges that were numbered just now are not those of the file.
    std::erase_if(parts.tables,
                  [](const auto& at) { return (set_of(at.first) & kCellVertex) == 0; });
    if (counts[Location::Edge]) parts.counts[Location::Edge] = counts[Location::Edge];
  }
  parts.variables = variables;
  for (const auto& entry : variables) {
    const std::string& name = entry.first;
    if ((sound & set_of(name)) != 0) continue;
    if (!wrong.contains(name)) {
      const TableSet against =
          *std::ranges::find_if(winners, [&](TableSet set) { return (set & set_of(name)) == 0; });
      wrong[name] = vote.conflict_in(against | set_of(name));
    }
    parts.unusable[name] = wrong[name] + remedy_for(parts, name, (believed & set_of(name)) != 0);
  }
  block_underived(parts);
}

}  // namespace fencil
