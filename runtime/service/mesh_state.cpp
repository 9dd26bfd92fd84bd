#include "runtime/service/mesh_state.hpp"

#include "frontend/elaborate/connectivities.hpp"
#include "frontend/support/hash.hpp"
#include "runtime/mesh/generators.hpp"
#include "runtime/mesh/mesh_parts.hpp"
#include "runtime/service/options.hpp"
#include "runtime/service/same_inputs.hpp"

namespace fencil {
namespace {

void require_same_tables(Communicator& ranks, const std::map<std::string, Table>& tables) {
  std::vector<std::string> names;
  names.reserve(tables.size());
  for (const auto& entry : tables) names.push_back(entry.first);
  require_same_text(&ranks, "tables", join(names));
  for (const auto& [name, table] : tables)
    ranks.compare("table", name, mix_bytes(table.width, std::as_bytes(std::span(table.entries))));
}

Readers readers_of(Communicator& ranks) {
  return {ranks.rank(), ranks.size(), [&ranks](uint64_t own) { return ranks.sum(own); }};
}

}  // namespace

MeshState::MeshState(std::shared_ptr<RuntimeState> runtime, const char* source,
                     const char* const* options)
    : runtime_(std::move(runtime)) {
  const Options given(options, {"colorize", "lattice"});
  options_.colorize = given.flag("colorize", true);
  options_.distribution = runtime_->distribution();
  Communicator* ranks = runtime_->ranks();
  if (ranks && source && !is_mesh_spec(source)) {
    const auto [file, topology] = find_mesh_file(source);
    require_same_file(ranks, "mesh", file);
    require_same_text(ranks, "mesh of the file", topology);
  } else {
    require_same_text(ranks, "mesh", source ? source : "");
  }
  if (source) mesh_ = ranks ? Mesh::open(source, readers_of(*ranks)) : Mesh::open(source);
  const std::optional<std::string> path = given.text("lattice");
  const std::string lattice = path ? Source::read(*path)->text : "";
  if (path) options_.lookup = parse_lookup_table(lattice, *path);
  if (ranks) ranks->compare("lattice", path.value_or(""), std::hash<std::string>()(lattice));
}

bool MeshState::is_blank() const {
  const std::scoped_lock lock(mutex_);
  return !mesh_ && options_.tables.empty();
}

void MeshState::require_unused() const {
  if (in_use_)
    throw std::invalid_argument(
        "the mesh is in use, so it cannot be changed\nnote: give it all its tables and owners "
        "before a program is loaded on it");
}

void MeshState::set_table(const std::string& name, Table table) {
  const std::scoped_lock lock(mutex_);
  require_unused();
  const auto ends = elaboration::standard_connectivity(name);
  if (ends && mesh_)
    check_table_fits({name, ends->first, ends->second}, table, *count(ends->first),
                     *count(ends->second));
  table_files_.erase(name);
  options_.tables[name] = std::move(table);
}

void MeshState::set_table(const std::string& name, const std::string& from, TableFile file) {
  const std::scoped_lock lock(mutex_);
  require_unused();
  const bool may_be_sliced = mesh_ && location_named(from) &&
                             options_.distribution.wanted(mesh_->count(Location::Cell), 0);
  if (!may_be_sliced) {
    set_table(name, file.whole());
    return;
  }
  options_.tables.erase(name);
  table_files_.insert_or_assign(name, std::move(file));
}

void MeshState::spread_table_files() {
  Communicator* ranks = runtime_->ranks();
  if (!ranks || !mesh_ || !options_.spread_tables.empty()) return;
  std::vector<std::string> names;
  names.reserve(table_files_.size());
  for (const auto& [name, file] : table_files_)
    names.push_back(name + (file.variable().empty() ? "" : ":") + file.variable());
  require_same_text(ranks, "tables", join(names));
  for (const auto& [name, file] : table_files_) {
    if (!ranks->all_have("table", std::hash<std::string>()(file.identity())))
      require_same_file(ranks, "table of " + name, file.path());
  }
  std::map<std::string, std::shared_ptr<const SpreadTable>> spread;
  for (const auto& [name, file] : table_files_)
    spread[name] = std::make_shared<SpreadTable>(file, *ranks);
  options_.spread_tables = std::move(spread);
}

void MeshState::set_owners(const std::string& location, LocalElements elements) {
  const std::scoped_lock lock(mutex_);
  require_unused();
  if (mesh_) throw std::invalid_argument("only a mesh that is given as tables can have owners");
  options_.decomposition[location] = std::move(elements);
}

std::optional<int64_t> MeshState::count(const std::string& location) const {
  const std::scoped_lock lock(mutex_);
  if (options_.decomposition.contains(location))
    return std::ssize(options_.decomposition.at(location).numbers);
  if (const std::optional<Location> known = location_named(location); known && mesh_)
    return mesh_->count(*known);
  for (const auto& [name, table] : options_.tables) {
    const auto ends = elaboration::standard_connectivity(name);
    if (ends && ends->first == location) return table.rows();
  }
  return std::nullopt;
}

void MeshState::put_in_use() {
  if (std::exchange(in_use_, true) || mesh_) return;
  std::map<std::string, Table> base = options_.tables;
  std::erase_if(base, [](const auto& entry) { return !find_base_connectivity(entry.first); });
  if (!options_.decomposition.empty()) flaw_ = diagnose("it is decomposed");
  // Without one of these, edges would get numbers that are not the host's.
  if (!options_.decomposition.empty() || !base.contains("C2V") ||
      (!base.contains("C2E") && !base.contains("E2V")))
    return;
  try {
    mesh_ = Mesh::from_tables(std::move(base));
  } catch (const Error& error) {
    // Each table still works by itself.
    flaw_ = error.diagnostic();
  }
}

const Mesh& MeshState::whole() {
  const std::scoped_lock lock(mutex_);
  put_in_use();
  if (!mesh_)
    throw Error(
        {.cause = "the tables do not make a whole mesh: " + flaw_.cause, .notes = flaw_.notes});
  return *mesh_;
}

const Table& MeshState::table(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  if (const auto file = table_files_.find(name); file != table_files_.end()) {
    put_in_use();
    if (!read_tables_.contains(name)) read_tables_[name] = file->second.whole();
    return read_tables_.at(name);
  }
  if (!options_.tables.contains(name)) return whole().table(name);
  put_in_use();
  return options_.tables.at(name);
}

const Array& MeshState::variable(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  if (!variables_.contains(name)) variables_.emplace(name, whole().variable(name));
  return variables_.at(name);
}

std::shared_ptr<const Topology> MeshState::plain() {
  const std::scoped_lock lock(mutex_);
  if (plain_) return plain_;
  put_in_use();
  if (runtime_->ranks() && options_.decomposition.empty())
    require_same_tables(*runtime_->ranks(), options_.tables);
  spread_table_files();
  TopologyOptions options = options_;
  options.is_for_arrays = options.colorize;
  // Owned fields may be in this order too, so there can be no separate in_place().
  options.colorize_in_place = options.colorize && !options.decomposition.empty();
  options.colorize = options.slices_mesh = false;
  return plain_ = std::make_shared<Topology>(mesh_, std::move(options));
}

std::shared_ptr<const Topology> MeshState::in_place() {
  const std::scoped_lock lock(mutex_);
  if (in_place_) return *in_place_;
  put_in_use();
  if (!options_.colorize || !options_.decomposition.empty() || runtime_->ranks()) return nullptr;
  TopologyOptions options = options_;
  options.colorize = options.slices_mesh = false;
  options.colorize_in_place = options.is_for_arrays = true;
  auto made = std::make_shared<Topology>(mesh_, std::move(options));
  return in_place_.emplace(made->lattice() ? std::move(made) : nullptr);
}

std::shared_ptr<const Topology> MeshState::ordered() {
  const std::scoped_lock lock(mutex_);
  if (ordered_) return ordered_;
  put_in_use();
  spread_table_files();
  if (mesh_) return ordered_ = std::make_shared<Topology>(mesh_, options_);
  // In one process, a host may view an owned field of a decomposed mesh as an array of its own.
  Communicator* ranks = runtime_->ranks();
  if (!ranks || options_.decomposition.empty() || !options_.colorize) return ordered_ = plain();
  auto made = std::make_shared<Topology>(nullptr, options_);
  return ordered_ = ranks->any("mesh", made->lattice() != nullptr) ? std::move(made) : plain();
}

}  // namespace fencil
