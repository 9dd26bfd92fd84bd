#include "runtime/mesh/slices_file.hpp"

#include <endian.h>

#include <cstring>
#include <mutex>
#include <ranges>
#include <unordered_map>

#include "frontend/elaborate/connectivities.hpp"
#include "frontend/support/error.hpp"
#include "runtime/io/binary_file.hpp"
#include "runtime/io/file_identity.hpp"
#include "runtime/io/netcdf.hpp"
#include "runtime/io/netcdf_classic.hpp"
#include "runtime/io/output_files.hpp"
#include "runtime/mesh/derived_tables.hpp"
#include "runtime/mesh/mesh_file.hpp"

namespace fencil {
namespace {

constexpr const char* kVersionAttribute = "fencil_slices";
constexpr int kVersion = 1;
constexpr std::array<std::string_view, 3> kFormats = {"ICON", "MPAS", "UGRID"};
/// The names of MeshCoordinates::arrays.
constexpr std::array kCoordinates = {"x", "y", "x_corners", "y_corners"};
constexpr const char* kRemedy = "prepare the mesh again, or remove this file of slices";
/// An empty attribute would be read as absent.
constexpr const char* kNoDisagreement = "none";
constexpr int64_t kWrittenBytes = int64_t{16} << 20;

std::string of(Location location, const std::string& what) {
  return noun_of(location) + ("_" + what);
}

class SlicesWriter {
 public:
  SlicesWriter(const Mesh& mesh, const Atlas& atlas) : mesh_(mesh), atlas_(atlas) {
    const MeshParts& parts = mesh.parts();
    attributes().set_number(kVersionAttribute, kVersion, DType::Int32);
    attributes().set_text("mesh_stamp", identity_of_file(parts.file->name()).stamp);
    attributes().set_text("mesh_digest", std::to_string(digest_of_chunks(parts.file->name())));
    attributes().set_text("format", std::string(parts.format));
    attributes().set_text("topology", parts.topology);
    attributes().set_text("foreign_dimensions", join(parts.foreign_dimensions, "/"));
    attributes().set_text("why_unplaced", parts.why_unplaced);
    attributes().set_number("own_edges", parts.own_edges ? 1 : 0);
    for (const auto& [table, variable] : parts.variables)
      attributes().set_text(table + "_variable", variable);
    add_layout(atlas.layout());
    for (const Location location : kLocations) add_location(location);
    for (const std::string& name : elaboration::standard_connectivity_names()) add_table(name);
  }

  Attributes& attributes() { return contents_.attributes; }
  const NetcdfContents& contents() const { return contents_; }

 private:
  void add(const std::string& name, std::vector<std::string> dimensions, LazyArray array) {
    dimensions.resize(array.shape.size());
    array.part_bytes = kWrittenBytes;
    contents_.outputs.push_back({{name, array.dtype, dimensions, array.shape}, nullptr, array});
  }

  /// Adds an int32 variable of which `make` gives the rows with some indices.
  void add(const std::string& name, const std::string& along, const std::vector<int64_t>& shape,
           const std::function<std::vector<int32_t>(std::span<const int32_t>)>& make) {
    LazyArray array;
    array.dtype = DType::Int32;
    array.shape = shape;
    array.read = [make](const Part& part) {
      Array values = Array::zeros(DType::Int32, part.shape);
      std::ranges::copy(make(numbers_from(part.start[0], part.shape[0])), values.data<int32_t>());
      return values;
    };
    add(name, {along, name + "_slot"}, array);
  }

  void add_layout(const AtlasLayout& layout) {
    attributes().set_text("lattice_failure", layout.lattice_failure);
    if (!layout.lattice) return;
    attributes().set_text("lattice", layout.lattice->lookup.name);
    attributes().set_number("pitch", static_cast<double>(layout.lattice->pitch));
    add("filled", "row", {layout.lattice->rows, 3}, [&layout](std::span<const int32_t> rows) {
      std::vector<int32_t> entries;
      for (const int32_t row : rows) std::ranges::copy(layout.filled[row], back_inserter(entries));
      return entries;
    });
  }

  void add_location(Location location) {
    const AtlasLayout& layout = atlas_.layout();
    attributes().set_text(of(location, "dimension"), mesh_.parts().dimensions[location]);
    add(of(location, "number"), of(location, "places"), {layout.places[location]},
        [this, location](auto places) { return atlas_.numbers(location, places); });
    add(of(location, "place"), noun_of(location), {layout.counts[location]},
        [this, location](auto numbers) { return atlas_.places(location, numbers); });
    if (const std::vector<int32_t>& starts = layout.starts[location]; !starts.empty()) {
      add(of(location, "start"), "cut", {std::ssize(starts)},
          [&starts](auto cuts) { return rows_of({1, starts}, cuts).entries; });
    }
    const std::optional<MeshCoordinates> coordinates = coordinates_of(mesh_, location);
    if (!coordinates) return;
    attributes().set_number("angles", coordinates->are_angles ? 1 : 0);
    attributes().set_text("units", coordinates->units);
    for (size_t n = 0; n < kCoordinates.size(); ++n) {
      add(of(location, kCoordinates[n]), {noun_of(location), of(location, "corner")},
          coordinates->arrays[n]);
    }
  }

  void add_table(const std::string& name) {
    const bool is_base = find_base_connectivity(name) != nullptr;
    bool is_stored = is_base && mesh_.implied_table(name);
    try {
      const SlotCounts slots = mesh_.slots(name);
      attributes().set_text(name + "_slots", fmt::format("{} {}", slots.width, slots.first_gap));
      is_stored =
          is_base || std::ranges::count(kStoredConnectivities, name, &BaseConnectivity::name);
    } catch (const MemoryError&) {
      throw;
    } catch (const Error&) {
      // A program that uses this table opens the whole mesh, and so gets this error.
      attributes().set_text(name + "_slots", "");
    }
    if (!is_stored) return;
    const Location from = ends_of(name)[0];
    add(name, of(from, "places"), {atlas_.layout().places[from], atlas_.rows(name, {}).width},
        [this, name](auto places) { return atlas_.rows(name, places).entries; });
  }

  const Mesh& mesh_;
  const Atlas& atlas_;
  NetcdfContents contents_;
};

[[noreturn]] void refuse(const std::string& path, const std::string& problem) {
  fail("{} {}\nnote: {}", path, problem, kRemedy);
}

void require_sound(const NetcdfReader& file, bool is_sound) {
  if (!is_sound) refuse(file.name(), "is damaged");
}

const NetcdfVariable& variable_of(const NetcdfReader& file, const std::string& name, size_t rank,
                                  DType dtype = DType::Int32) {
  const NetcdfVariable* variable = file.find(name);
  require_sound(file, variable && variable->dtype == dtype && variable->shape.size() == rank &&
                          variable->shape[0] <= kMostElements);
  return *variable;
}

/// A file of slices, whose integers are read straight from where its header says they are. The
/// rings of a halo take many small reads, for which netCDF's own cost would be most of a rank's
/// set-up.
class SlicesFile : public NetcdfReader {
 public:
  explicit SlicesFile(const std::string& path) : NetcdfReader(path), bytes_(path, O_RDONLY) {
    if (const std::optional<ClassicRecords> classic = check_classic_netcdf(path))
      starts_ = classic->fixed_starts;
  }

  /// Where a variable starts in the file.
  int64_t start_of(const NetcdfVariable& variable) const {
    require_sound(*this, starts_.contains(variable.name));
    return starts_.at(variable.name);
  }

  /// The integers keep the file's order of bytes.
  void read_at(int64_t offset, std::span<int32_t> values) const {
    const std::span<std::byte> wanted = std::as_writable_bytes(values);
    if (std::ssize(wanted) > kBlock / 2) {
      require_sound(*this, read_some(offset, wanted) == std::ssize(wanted));
      return;
    }
    // Beside a seam, each ring of a halo needs the entries next to those of the ring before. A
    // block reaches half its length into the next one, so that it holds all of a short read.
    const int64_t start = offset - offset % (kBlock / 2);
    const std::scoped_lock lock(mutex_);
    if (blocks_.size() == kMostBlocks) blocks_.clear();
    Block& block = blocks_[start];
    if (block.size == 0) block.size = read_some(start, block.bytes);
    require_sound(*this, offset - start + std::ssize(wanted) <= block.size);
    std::copy_n(block.bytes.begin() + (offset - start), wanted.size(), wanted.begin());
  }

 private:
  static constexpr int64_t kBlock = 256;
  static constexpr size_t kMostBlocks = 1 << 14;
  struct Block {
    std::array<std::byte, kBlock> bytes{};
    int64_t size = 0;
  };

  int64_t read_some(int64_t offset, std::span<std::byte> to) const {
    const ssize_t got = pread(bytes_.number(), to.data(), to.size(), offset);
    if (got < 0) fail_with_errno("read", name());
    return got;
  }

  Descriptor bytes_;
  std::map<std::string, int64_t> starts_;
  mutable std::mutex mutex_;
  /// What has been read lately, by its offset.
  mutable std::unordered_map<int64_t, Block> blocks_;
};

/// Reads rows of a variable whose entries are below `limit`. It reads over short gaps, since each
/// read has a cost of its own.
Table read_rows(const SlicesFile& file, const NetcdfVariable& variable,
                std::span<const int32_t> rows, int64_t limit) {
  constexpr int64_t kShortGap = 64;
  constexpr int64_t kLongestRead = 1 << 14;
  const int64_t width = variable.shape.size() == 1 ? 1 : variable.shape[1];
  Table table{static_cast<int>(width), std::vector<int32_t>(rows.size() * width, Table::kMissing)};
  std::vector<std::pair<int32_t, int32_t>> wanted;
  for (int32_t n = 0; n < std::ssize(rows); ++n) {
    if (rows[n] >= 0) wanted.emplace_back(rows[n], n);
  }
  if (!std::ranges::is_sorted(wanted)) std::ranges::sort(wanted);
  const int64_t start = file.start_of(variable);
  std::vector<int32_t> read;
  for (auto first = wanted.begin(), stop = first; first != wanted.end(); first = stop) {
    stop = std::adjacent_find(first, wanted.end(), [&](const auto& last, const auto& next) {
      return next.first - last.first > kShortGap || next.first - first->first >= kLongestRead;
    });
    if (stop != wanted.end()) ++stop;
    read.resize((stop[-1].first + 1 - first->first) * width);
    file.read_at(start + first->first * width * int64_t{sizeof(int32_t)}, read);
    for (const auto& [row, n] : std::span(first, stop)) {
      std::ranges::transform(std::span(read).subspan((row - first->first) * width, width),
                             table.row(n).begin(), [](int32_t entry) { return be32toh(entry); });
    }
  }
  require_sound(file, std::ranges::all_of(table.entries, [&](int32_t entry) {
                  return entry >= Table::kMissing && entry < limit;
                }));
  return table;
}

std::vector<int32_t> read_all(const SlicesFile& file, const NetcdfVariable& variable) {
  return read_rows(file, variable, numbers_from(0, variable.shape[0]), kMostElements).entries;
}

void read_lattice(const SlicesFile& file, AtlasLayout& layout) {
  const auto lookup = std::ranges::find(builtin_lookup_tables(), file.attributes().text("lattice"),
                                        &LookupTable::name);
  const double pitch = file.attributes().number("pitch").value_or(0);
  const NetcdfVariable& filled = variable_of(file, "filled", 2);
  require_sound(file, lookup != builtin_lookup_tables().end() && filled.shape[1] == 3 &&
                          pitch >= 1 && pitch <= kMostElements);
  const Lattice& lattice = layout.lattice.emplace(
      Lattice{.lookup = *lookup, .rows = filled.shape[0], .pitch = static_cast<int64_t>(pitch)});
  for (const Location location : kLocations) {
    require_sound(
        file, lattice.rows * lattice.pitch <= layout.places[location] / lattice.colors(location));
  }
  layout.filled.resize(lattice.rows);
  const std::vector<int32_t> entries = read_all(file, filled);
  std::memcpy(layout.filled.data(), entries.data(), entries.size() * sizeof(int32_t));
  for (const auto& [count, first, stop] : layout.filled)
    require_sound(file, count > 0 && first >= 0 && first < stop && stop <= lattice.pitch);
}

AtlasLayout read_layout(const SlicesFile& file) {
  AtlasLayout layout{.lattice_failure = file.attributes().text("lattice_failure")};
  const bool has_lattice = file.attributes().contains("lattice");
  for (const Location location : kLocations) {
    layout.counts[location] = variable_of(file, of(location, "place"), 1).shape[0];
    layout.places[location] = variable_of(file, of(location, "number"), 1).shape[0];
    if (has_lattice) continue;
    const std::vector<int32_t>& starts = layout.starts[location] =
        read_all(file, variable_of(file, of(location, "start"), 1));
    require_sound(file, starts.size() > 1 && starts.size() == layout.starts.values[0].size() &&
                            starts[0] == 0 && std::ranges::is_sorted(starts) &&
                            starts.back() == layout.places[location]);
  }
  if (has_lattice) read_lattice(file, layout);
  return layout;
}

class FileAtlas final : public Atlas {
 public:
  explicit FileAtlas(std::shared_ptr<const SlicesFile> file)
      : Atlas(read_layout(*file)), file_(std::move(file)) {}

  std::vector<int32_t> numbers(Location location, std::span<const int32_t> at) const override {
    return read_rows(*file_, file_->get(of(location, "number")), at, layout().counts[location])
        .entries;
  }

  std::vector<int32_t> places(Location location, std::span<const int32_t> elements) const override {
    return read_rows(*file_, file_->get(of(location, "place")), elements, layout().places[location])
        .entries;
  }

  Table rows(const std::string& connectivity, std::span<const int32_t> at) const override {
    const auto stored = [this](const std::string& name, std::span<const int32_t> wanted) {
      const NetcdfVariable& variable = variable_of(*file_, name, 2);
      const auto [from, to] = ends_of(name);
      require_sound(*file_,
                    variable.shape[0] == layout().places[from] && variable.shape[1] <= INT16_MAX);
      return read_rows(*file_, variable, wanted, layout().places[to]);
    };
    return derived_rows(stored, connectivity, at);
  }

  bool has(BaseTable table) const override { return file_->find(connectivity_of(table).name); }

 private:
  std::shared_ptr<const SlicesFile> file_;
};

std::optional<MeshCoordinates> stored_coordinates(const std::shared_ptr<const SlicesFile>& file,
                                                  Location location) {
  if (!file->find(of(location, kCoordinates[0]))) return std::nullopt;
  MeshCoordinates found{file->attributes().number("angles") == 1, file->attributes().text("units")};
  for (size_t n = 0; n < kCoordinates.size(); ++n) {
    const NetcdfVariable& variable =
        variable_of(*file, of(location, kCoordinates[n]), 1 + n / 2, DType::Float64);
    require_sound(*file, variable.shape[0] == file->get(of(location, "place")).shape[0]);
    found.arrays[n].shape = variable.shape;
    found.arrays[n].order = row_major(variable.shape.size());
    found.arrays[n].read = [file, &variable](const Part& part) {
      return file->read_stored(variable, part);
    };
  }
  return found;
}

void check_origin(const NetcdfReader& file, const std::string& mesh_path, const Readers& readers) {
  const std::optional<double> version = file.attributes().number(kVersionAttribute);
  if (!version) refuse(file.name(), "is no file of slices");
  if (version != kVersion)
    refuse(file.name(),
           fmt::format("has the version {}, which this fencil does not know", *version));
  const bool is_touched = identity_of_file(mesh_path).stamp != file.attributes().text("mesh_stamp");
  if (readers.sum(is_touched ? 1 : 0) == 0) return;
  const uint64_t digest = readers.sum(digest_of_chunks(mesh_path, readers.index, readers.count));
  if (std::to_string(digest) != file.attributes().text("mesh_digest"))
    refuse(file.name(), fmt::format("was made from other contents than {} has now", mesh_path));
}

bool is_someone_elses(const std::string& path) {
  try {
    return !NetcdfReader(path).attributes().contains(kVersionAttribute);
  } catch (const Error&) {
    // There is no such file, or it is beyond reading.
    return false;
  }
}

void read_connectivities(const NetcdfReader& file, MeshParts& parts) {
  const Attributes& attributes = file.attributes();
  for (const std::string& name : elaboration::standard_connectivity_names()) {
    if (attributes.contains(name + "_variable"))
      parts.variables[name] = attributes.text(name + "_variable");
    if (const std::string text = attributes.text(name + "_disagreement"); !text.empty())
      parts.disagreements[name] = text == kNoDisagreement ? "" : text;
    const std::vector<long double> slots = attributes.exact_numbers(name + "_slots");
    if (slots.empty()) continue;
    const int width = parts.atlas->rows(name, {}).width;
    require_sound(file,
                  slots.size() == 2 && slots[0] == width && slots[1] >= 0 && slots[1] <= width);
    parts.slots[name] = {width, static_cast<int>(slots[1])};
  }
}

}  // namespace

std::string slices_path_of(const std::string& mesh_source) {
  const auto [path, topology] = find_mesh_file(mesh_source);
  return path + (topology.empty() ? "" : "." + topology) + ".slices";
}

void write_slices_file(const Mesh& mesh, const Atlas& atlas,
                       const std::map<std::string, std::string>& disagreements) {
  const std::string path = slices_path_of(mesh.name());
  if (is_someone_elses(path))
    fail("writing {} would destroy a netCDF file\nnote: rename that file", path);
  SlicesWriter writer(mesh, atlas);
  for (const auto& [name, text] : disagreements)
    writer.attributes().set_text(name + "_disagreement", text.empty() ? kNoDisagreement : text);
  OutputFiles staged;
  staged.write(
      path, [&](const NamedPath& draft) { write_netcdf(draft, writer.contents()); },
      OutputFiles::Old::Revised);
  staged.commit();
}

std::optional<MeshParts> open_slices_file(const std::string& mesh_source, const Readers& readers) {
  const std::string path = slices_path_of(mesh_source);
  if (readers.sum(std::filesystem::exists(path) ? 0 : 1) > 0) return std::nullopt;
  const auto [mesh_path, topology] = find_mesh_file(mesh_source);
  std::shared_ptr<const SlicesFile> file;
  try {
    file = std::make_shared<const SlicesFile>(path);
  } catch (Error& error) {
    error.add_note({kRemedy});
    throw;
  }
  check_origin(*file, mesh_path, readers);
  const Attributes& attributes = file->attributes();
  const auto format = std::ranges::find(kFormats, attributes.text("format"));
  require_sound(*file, format != kFormats.end());
  MeshParts parts{
      .name = mesh_source,
      .format = *format,
      .file = std::make_shared<NetcdfReader>(mesh_path),
      .topology = attributes.text("topology"),
      .own_edges = attributes.number("own_edges") == 1,
      .why_unplaced = attributes.text("why_unplaced"),
      .load = [mesh_path, topology] { return read_mesh_file(mesh_path, topology); },
      .atlas = std::make_shared<FileAtlas>(file),
      .stored_coordinates = [file](Location at) { return stored_coordinates(file, at); }};
  // No name in netCDF has a slash.
  const std::string foreign = attributes.text("foreign_dimensions");
  for (const auto name : foreign | std::views::split('/'))
    parts.foreign_dimensions.emplace_back(name.begin(), name.end());
  for (const Location location : kLocations) {
    parts.counts[location] = parts.atlas->layout().counts[location];
    parts.dimensions[location] = attributes.text(of(location, "dimension"));
  }
  read_connectivities(*file, parts);
  return parts;
}

}  // namespace fencil
