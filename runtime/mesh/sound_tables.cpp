#include "runtime/mesh/sound_tables.hpp"

#include <bit>
#include <tuple>
#include <utility>

#include "frontend/support/error.hpp"
#include "frontend/support/remedy.hpp"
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

/// Why `parts` cannot be completed, or nothing if completing them succeeds.
std::optional<Diagnostic> try_completing(MeshParts& parts) {
  try {
    complete_base_tables(parts);
    return std::nullopt;
  } catch (const MemoryError&) {
    throw;
  } catch (const Error& error) {
    return error.diagnostic();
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
  const std::optional<Diagnostic>& conflict_in(TableSet set) {
    if (conflicts_.contains(set)) return conflicts_.at(set);
    MeshParts parts = with_only(set);
    return conflicts_[set] = try_completing(parts);
  }

  /// Returns the sets of tables that agree and have the greatest weight.
  std::vector<TableSet> winners() {
    std::vector<TableSet> sets;
    for (TableSet set = given_; set != 0; set = (set - 1) & given_) sets.push_back(set);
    std::ranges::sort(sets, std::greater(),
                      [](TableSet set) { return std::pair(weight_of(set), set); });
    std::vector<TableSet> best;
    for (const TableSet set : sets) {
      if (!best.empty() && weight_of(set) < weight_of(best[0])) break;
      if (!conflict_in(set)) best.push_back(set);
    }
    const auto is_weak = [&](TableSet set) { return has_slots_in_no_order(set); };
    if (!std::ranges::all_of(best, is_weak)) std::erase_if(best, is_weak);
    return best;
  }

 private:
  /// Whether `set` rests on a C2E whose slots follow no rule. Such a C2E fits C2V even if its edges
  /// on the rim are all mixed up.
  bool has_slots_in_no_order(TableSet set) const {
    if ((set & ~set_of("V2C")) != (set_of("C2V") | set_of("C2E"))) return false;
    MeshParts parts = with_only(set);
    complete_base_tables(parts);
    return !ends_by_slots(parts);
  }

  std::map<std::string, Table> tables_;
  TableSet given_ = 0;
  MeshParts blank_;
  std::map<TableSet, std::optional<Diagnostic>> conflicts_;
};

Diagnostic with_remedies(Diagnostic fault, const MeshParts& parts, const std::string& name,
                         bool is_in_doubt) {
  fault.notes.push_back({fmt::format(
      "{}{} is not used; correct the file{}",
      is_in_doubt ? "nothing tells which table is wrong, so " : "", label_of(parts, name),
      name == "C2V" ? "" : ", or remove the wrong table from it to have one derived")});
  fault.notes.push_back(remedy(Remedy::ReplaceTable, {name}));
  return fault;
}

/// Marks as unusable the tables that the file lacks and that its sound tables do not give.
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
    Diagnostic& fault = parts.unusable[each.name] = parts.unusable.at(wrong->name);
    fault.notes.push_back({fmt::format("{} would be derived from {}", each.name, wrong->name)});
  }
}

}  // namespace

void complete_sound_tables(MeshParts& parts) {
  std::map<std::string, Diagnostic> wrong = std::exchange(parts.unusable, {});
  const PerLocation<std::optional<int64_t>> counts = parts.counts;
  std::optional<Diagnostic> first_error;
  if (wrong.contains("C2V")) first_error = wrong.at("C2V");
  if (wrong.empty()) {
    first_error = try_completing(parts);
    if (!first_error) return;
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
  if (!first_error) first_error = vote.conflict_in(set_of("C2V"));
  if (!first_error) first_error = wrong.begin()->second;
  if (sound == 0) throw Error(*first_error);

  parts = vote.with_only(sound);
  complete_base_tables(parts);
  if (!std::ranges::all_of(parts.counts.values, &std::optional<int64_t>::has_value))
    throw Error(*first_error);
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
      wrong[name] = vote.conflict_in(against | set_of(name)).value_or(*first_error);
    }
    parts.unusable[name] = with_remedies(wrong[name], parts, name, (believed & set_of(name)) != 0);
  }
  block_underived(parts);
}

}  // namespace fencil
