#include "runtime/mesh/atlas.hpp"

#include <numeric>

#include "runtime/mesh/derived_tables.hpp"
#include "runtime/mesh/generator.hpp"
#include "runtime/mesh/lattice/stacking.hpp"

namespace fencil {
namespace {

template <typename Map>
std::vector<int32_t> mapped(std::span<const int32_t> entries, const Map& map) {
  std::vector<int32_t> result(entries.size());
  std::ranges::transform(entries, result.begin(),
                         [&](int32_t entry) { return entry < 0 ? -1 : map(entry); });
  return result;
}

/// An atlas over a source that knows its elements by number.
class NumberedAtlas : public Atlas {
 public:
  Table rows(const std::string& connectivity, std::span<const int32_t> at) const final {
    const auto [from, to] = ends_of(connectivity);
    Table table = rows_by_number(connectivity, numbers(from, at));
    table.entries = places(to, table.entries);
    return table;
  }

 protected:
  using Atlas::Atlas;

 private:
  virtual Table rows_by_number(const std::string& connectivity,
                               std::span<const int32_t> elements) const = 0;
};

AtlasLayout layout_of(const Generator& generator) {
  const Generator::Shape& shape = generator.shape();
  AtlasLayout layout;
  Lattice& lattice = layout.lattice.emplace(Lattice{
      .lookup = *std::ranges::find(builtin_lookup_tables(), "triangles", &LookupTable::name),
      .rows = shape.rows_per_patch * shape.patches,
      .pitch = lattice::padded_pitch(shape.columns)});
  for (int patch = 0; patch < shape.patches; ++patch)
    lattice.patch_rows.push_back(patch * shape.rows_per_patch);
  int32_t per_point = 0;
  for (const Location location : kLocations) {
    const int colors = lattice.colors(location);
    per_point += colors;
    layout.counts[location] = generator.count(location);
    layout.places[location] =
        generator.count(location) + colors * lattice.rows * (lattice.pitch - shape.columns);
  }
  layout.filled.assign(lattice.rows, {per_point * shape.columns, 0, shape.columns});
  return layout;
}

class GeneratedAtlas final : public NumberedAtlas {
 public:
  explicit GeneratedAtlas(std::shared_ptr<const Generator> generator)
      : NumberedAtlas(layout_of(*generator)),
        generator_(std::move(generator)),
        columns_(generator_->shape().columns),
        rows_(static_cast<int32_t>(layout().lattice->rows)),
        pitch_(static_cast<int32_t>(layout().lattice->pitch)) {}

  std::vector<int32_t> numbers(Location location, std::span<const int32_t> at) const override {
    const int32_t colors = layout().lattice->colors(location);
    return mapped(at, [&](int32_t place) {
      const int32_t line = place / pitch_;
      if (line >= rows_ * colors) return place - rows_ * colors * (pitch_ - columns_);
      const int32_t column = place % pitch_;
      return column < columns_ ? (line / colors * columns_ + column) * colors + line % colors : -1;
    });
  }

  std::vector<int32_t> places(Location location, std::span<const int32_t> elements) const override {
    const int32_t colors = layout().lattice->colors(location);
    return mapped(elements, [&](int32_t number) {
      const int32_t point = number / colors;
      if (point >= rows_ * columns_) return number + rows_ * colors * (pitch_ - columns_);
      return (point / columns_ * colors + number % colors) * pitch_ + point % columns_;
    });
  }

  bool has(BaseTable /*table*/) const override { return true; }

 private:
  Table rows_by_number(const std::string& connectivity,
                       std::span<const int32_t> elements) const override {
    return generated_rows(*generator_, connectivity, elements);
  }

  std::shared_ptr<const Generator> generator_;
  int32_t columns_;
  int32_t rows_;
  int32_t pitch_;
};

class WholeAtlas final : public NumberedAtlas {
 public:
  WholeAtlas(const Mesh& mesh, AtlasLayout layout, std::array<Numbering, 3> numberings)
      : NumberedAtlas(with_sizes(std::move(layout), numberings)),
        mesh_(mesh),
        numberings_{std::move(numberings)} {}

  std::vector<int32_t> numbers(Location location, std::span<const int32_t> at) const override {
    return mapped(at, [&](int32_t place) { return numberings_[location].number[place]; });
  }

  std::vector<int32_t> places(Location location, std::span<const int32_t> elements) const override {
    return mapped(elements, [&](int32_t number) { return numberings_[location].position[number]; });
  }

  bool has(BaseTable table) const override {
    return mesh_.implied_table(connectivity_of(table).name);
  }

 private:
  static AtlasLayout with_sizes(AtlasLayout layout, const std::array<Numbering, 3>& numberings) {
    for (size_t l = 0; l < numberings.size(); ++l) {
      layout.counts.values[l] = numberings[l].count();
      layout.places.values[l] = numberings[l].storage_size();
    }
    return layout;
  }

  Table rows_by_number(const std::string& connectivity,
                       std::span<const int32_t> elements) const override {
    const Table* implied = mesh_.implied_table(connectivity);
    return rows_of(implied ? *implied : mesh_.table(connectivity), elements);
  }

  const Mesh& mesh_;
  PerLocation<Numbering> numberings_;
};

/// Returns the part of each edge or vertex, which is that of its first cell. If `cells` is null, an
/// element goes with the cell that is as far along in the numbering.
std::vector<int32_t> parts_through(const Table* cells, int64_t count,
                                   const std::vector<int32_t>& of_cells) {
  std::vector<int32_t> parts(count);
  for (int64_t n = 0; n < count; ++n) {
    if (!cells) {
      parts[n] = of_cells[n * std::ssize(of_cells) / count];
      continue;
    }
    const std::span<const int32_t> row = cells->row(n);
    const auto cell = std::ranges::find_if(row, [](int32_t entry) { return entry >= 0; });
    parts[n] = cell == row.end() ? 0 : of_cells[*cell];
  }
  return parts;
}

}  // namespace

std::shared_ptr<const Atlas> atlas_of(std::shared_ptr<const Generator> generator) {
  return std::make_shared<GeneratedAtlas>(std::move(generator));
}

std::shared_ptr<const Atlas> atlas_of(const Mesh& mesh, Lattice lattice) {
  AtlasLayout layout;
  layout.filled.assign(lattice.rows, {0, static_cast<int32_t>(lattice.pitch), 0});
  for (const Location location : kLocations) {
    auto number = lattice.numbering(location).number.begin();
    for (int64_t line = 0, colors = lattice.colors(location); line < lattice.rows * colors;
         ++line) {
      auto& [count, first, stop] = layout.filled[line / colors];
      for (int32_t column = 0; column < lattice.pitch; ++column) {
        if (*number++ < 0) continue;
        ++count;
        first = std::min(first, column);
        stop = std::max(stop, column + 1);
      }
    }
  }
  std::array<Numbering, 3> numberings = std::exchange(lattice.numberings, {});
  layout.lattice = std::move(lattice);
  return std::make_shared<WholeAtlas>(mesh, std::move(layout), std::move(numberings));
}

std::shared_ptr<const Atlas> atlas_of(const Mesh& mesh, const std::vector<int32_t>& part_of_cell,
                                      int parts, std::string lattice_failure) {
  AtlasLayout layout{.lattice_failure = std::move(lattice_failure)};
  std::array<Numbering, 3> numberings;
  for (const Location location : kLocations) {
    const std::vector<int32_t> part_of =
        location == Location::Cell
            ? part_of_cell
            : parts_through(mesh.implied_table(location == Location::Edge ? "E2C" : "V2C"),
                            mesh.count(location), part_of_cell);
    std::vector<int32_t>& starts = layout.starts[location];
    starts.resize(parts + 1);
    for (const int32_t part : part_of) ++starts[part + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    std::vector<int32_t> next = starts;
    std::vector<int32_t> numbers(part_of.size());
    for (int32_t n = 0; n < std::ssize(part_of); ++n) numbers[next[part_of[n]]++] = n;
    numberings[static_cast<size_t>(location)] =
        Numbering::of(std::move(numbers), mesh.count(location));
  }
  return std::make_shared<WholeAtlas>(mesh, std::move(layout), std::move(numberings));
}

}  // namespace fencil
