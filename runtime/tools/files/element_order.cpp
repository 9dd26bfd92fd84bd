#include "runtime/tools/files/element_order.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "frontend/support/error.hpp"
#include "runtime/io/file_names.hpp"
#include "runtime/io/names.hpp"
#include "runtime/mesh/coordinate_roles.hpp"
#include "runtime/mesh/file_placement.hpp"
#include "runtime/mesh/geometry.hpp"
#include "runtime/mesh/icon_renumbering.hpp"
#include "runtime/mesh/matching.hpp"
#include "runtime/tools/files/mesh_coordinates.hpp"

namespace fencil {
namespace {

/// Longitude and latitude, or x, y and perhaps z.
struct Places {
  const NetcdfVariable* x = nullptr;
  const NetcdfVariable* y = nullptr;
  const NetcdfVariable* z = nullptr;
  bool are_angles = false;
};

bool is_horizontal(const NetcdfVariable& variable) {
  return role_of(variable.attributes) >= AxisRole::Y;
}

/// Whether a variable may give positions. A `coordinates` list may also name areas, masks and so
/// on.
bool may_be_a_place(const NetcdfVariable& variable) {
  constexpr std::string_view kLetters = "xyz";
  const std::string name = lowercase(variable.name);
  return is_horizontal(variable) || radians_per_unit(variable) ||
         (kLetters.find(name.back()) != std::string::npos &&
          (name.size() < 3 || name[name.size() - 2] == '_'));
}

/// For each number from `first` on, its position in `numbers`. Nothing unless each occurs once.
std::optional<Order> positions_of(const std::vector<double>& numbers, double first) {
  Order order(numbers.size(), -1);
  for (int64_t position = 0; position < std::ssize(numbers); ++position) {
    const double element = numbers[position] - first;
    if (!(element >= 0 && element < static_cast<double>(order.size())) ||
        element != std::floor(element) || order[static_cast<size_t>(element)] >= 0)
      return std::nullopt;
    order[static_cast<size_t>(element)] = position;
  }
  return order;
}

class ElementFinder {
 public:
  ElementFinder(const Mesh& mesh, Location location, const NetcdfReader& file,
                const Attributes& attributes, const FileDimension& dimension)
      : mesh_(mesh),
        location_(location),
        file_(file),
        attributes_(attributes),
        dimension_(dimension) {}

  ElementOrder judge(Communicator* ranks) const {
    if (ranks && mesh_.parts().atlas) {
      const int64_t count = mesh_.count(location_);
      const Run share{count * ranks->rank() / ranks->size(),
                      count * (ranks->rank() + 1) / ranks->size()};
      if (!ranks->any("inputs", !has_places_of_mesh(share))) return {};
    } else if (!mesh_.is_whole() && has_places_of_mesh(std::nullopt)) {
      return {};
    }
    ElementOrder result = find_order();
    if (std::ranges::is_sorted(result.order)) result.order.clear();
    return result;
  }

 private:
  ElementOrder find_order() const {
    const MeshParts& parts = mesh_.parts();
    if (&file_ == parts.file.get() && dimension_.name == parts.dimensions[location_]) return {};
    const std::string uuid = grid_uuid(file_);
    if (is_renumbering_of(mesh_, uuid)) return by_original_numbers();
    const bool is_other_grid = !uuid.empty() && are_other_grids(uuid, mesh_.uuid());
    if (const std::optional<ElementOrder> placed = by_coordinates()) {
      // An edge of another grid may point the other way, which changes the sign of a flux.
      const bool is_uncertain =
          is_other_grid && location_ == Location::Edge && !std::ranges::is_sorted(placed->order);
      if (!is_uncertain && (placed->conflict.empty() || !is_other_grid)) return *placed;
    }
    if (is_other_grid) {
      return refusal(fmt::format("it belongs to the grid with the uuid {}, and {} has the uuid {}",
                                 uuid, mesh_.name(), mesh_.uuid()));
    }
    if (const std::string other = attributes_.text("mesh");
        is_in_mesh_file() && !parts.topology.empty() && other != parts.topology &&
        file_.find(other)) {
      return refusal(
          fmt::format("it lies on the mesh `{}`, and not on `{}`", other, parts.topology));
    }
    const bool has_our_edges =
        dimension_.axis == "edge" ||
        (dimension_.name == "edge" && file_.attributes().contains(kFormatAttribute));
    if (location_ == Location::Edge && parts.own_edges && !has_our_edges) {
      return {.conflict = fmt::format(
                  "it lies on edges, and {} has no table that numbers them, so their order is "
                  "unknown\nnote: use a mesh file that has the edges' table, or give the data the "
                  "coordinates of its edges",
                  mesh_.name())};
    }
    return attributes_.contains("location_index_set") ? by_index_set() : by_numbers();
  }

  /// Whether the file has exactly the mesh's own coordinates, in the mesh's order. That is the
  /// usual case, and it takes no more than a part of the mesh at a time to tell.
  bool has_places_of_mesh(std::optional<Run> among) const {
    if (dimension_.extent != mesh_.count(location_) || &file_ == mesh_.parts().file.get())
      return false;
    const std::optional<MeshCoordinates> written = coordinates_of(mesh_, location_);
    const auto is_namesake = [&](const NetcdfVariable& theirs) {
      return has_namesake(theirs) && has_values_of(file_, theirs, mesh_, "own " + theirs.name,
                                                   mesh_.lazy_variable(theirs.name), among);
    };
    const auto is_same = [&](const NetcdfVariable& theirs, int axis) {
      const std::string name = fmt::format("axis {} of {}", axis, name_of(location_));
      return is_namesake(theirs) ||
             (written && has_values_of(file_, theirs, mesh_, name, written->arrays[axis], among));
    };
    return std::ranges::any_of(candidates(), [&](const Places& places) {
      // A planar MPAS mesh has zeros for its longitudes and latitudes.
      return (varies(*places.x) || varies(*places.y)) && is_same(*places.x, 0) &&
             is_same(*places.y, 1) && (!places.z || is_namesake(*places.z));
    });
  }

  bool has_namesake(const NetcdfVariable& variable) const {
    return std::ranges::count(mesh_.variable_names(), variable.name) > 0;
  }

  /// Whether the first few values of a variable differ.
  bool varies(const NetcdfVariable& variable) const {
    constexpr int64_t kFew = 4096;
    const std::vector<double> values =
        to_doubles(file_.read(variable, Part{{0}, {std::min(kFew, variable.shape[0])}}));
    return std::ranges::adjacent_find(values, std::less()) != values.end() ||
           std::ranges::adjacent_find(values, std::greater()) != values.end();
  }

  static ElementOrder refusal(const std::string& cause) {
    return {.conflict =
                cause + "\nnote: use the mesh that the data was made on, or remap the data"};
  }

  bool is_in_mesh_file() const {
    std::error_code ignored;
    const auto& own = mesh_.parts().file;
    return own && std::filesystem::equivalent(own->name(), file_.name(), ignored);
  }

  /// Returns the file's variable `name`, or null unless it has one number for each element.
  const NetcdfVariable* along_dimension(const std::string& name) const {
    const NetcdfVariable* variable = file_.find(name);
    return variable && variable->dtype && variable->dimensions == std::vector{dimension_.name}
               ? variable
               : nullptr;
  }

  /// Returns the values of the mesh's variable with the same name and location, or none.
  std::vector<double> namesake_in_mesh(const NetcdfVariable& variable) const {
    if (!has_namesake(variable)) return {};
    const Array own = mesh_.variable(variable.name);
    const MeshParts& parts = mesh_.parts();
    const bool is_on_location =
        own.shape == variable.shape &&
        own.dimensions[0] == (parts.file ? parts.dimensions[location_] : noun_of(location_));
    return is_on_location ? to_doubles(own) : std::vector<double>();
  }

  /// For data on the grid that the mesh was renumbered from.
  ElementOrder by_original_numbers() const {
    if (const std::optional<ElementOrder> placed = by_coordinates()) return *placed;
    ElementOrder listed =
        attributes_.contains("location_index_set") ? by_index_set() : by_numbers();
    if (!listed.conflict.empty()) return listed;
    const std::optional<Order> positions = positions_of(original_numbers(mesh_, location_), 1);
    if (!positions || std::ssize(*positions) != mesh_.count(location_)) {
      return refusal(
          fmt::format("it belongs to the grid that {} was renumbered from, whose "
                      "permutation there is damaged",
                      mesh_.name()));
    }
    Order order = inverse(*positions);
    if (!listed.order.empty())
      std::ranges::transform(order, order.begin(), [&](int64_t old) { return listed.order[old]; });
    return {std::move(order)};
  }

  ElementOrder by_index_set() const {
    const std::string name = attributes_.text("location_index_set");
    const NetcdfVariable* set = along_dimension(name);
    if (!set)
      return refusal(fmt::format("it lies on the index set `{}`, which the file lacks", name));
    const double first = set->attributes.number("start_index").value_or(0);
    if (auto order = positions_of(to_doubles(file_.read(*set)), first)) return {std::move(*order)};
    return refusal(fmt::format("its index set `{}` does not list each {} of {} once", name,
                               noun_of(location_), mesh_.name()));
  }

  /// Finds the order from a variable of element numbers. MPAS has such a variable. xugrid uses the
  /// dimension's coordinate, and so does CF's compression by gathering.
  ElementOrder by_numbers() const {
    const NetcdfVariable* numbers = along_dimension(fmt::format("indexTo{}ID", name_of(location_)));
    if (!numbers) numbers = dimension_.coordinate;
    if (!numbers) return {};
    const std::vector<double> stored = to_doubles(file_.read(*numbers));
    const std::vector<double> own = namesake_in_mesh(*numbers);
    if (stored.empty() || stored == own) return {};
    const double first = std::ranges::min(stored);
    const std::optional<Order> order = positions_of(stored, first);
    if (!order || (first != 0 && first != 1)) {
      return own.empty()
                 ? ElementOrder()
                 : refusal(fmt::format("its `{}` is not that of {}", numbers->name, mesh_.name()));
    }
    if (own.empty()) return {*order};
    const std::optional<Order> own_order = positions_of(own, first);
    if (!own_order)
      return refusal(fmt::format("its `{}` is not that of {}", numbers->name, mesh_.name()));
    Order combined(order->size());
    for (size_t number = 0; number < combined.size(); ++number)
      combined[(*own_order)[number]] = (*order)[number];
    return {combined};
  }

  /// The variables that may say where the elements lie. Those with the usual names of ICON and MPAS
  /// come first, since they may lack attributes.
  std::vector<Places> candidates() const {
    std::vector<Places> found;
    const auto add_usual = [&](const std::string& before, const std::string& after) {
      const auto named = [&](const char* stem) { return along_dimension(before + stem + after); };
      found.push_back({named("lon"), named("lat"), nullptr, true});
      if (before != after) found.push_back({named("x"), named("y"), named("z")});
    };
    add_usual({noun_of(location_)[0]}, "");
    add_usual("", std::string(name_of(location_)));
    add_usual("", "");
    const auto add = [&](const std::vector<std::string>& names,
                         bool (*counts)(const NetcdfVariable&)) {
      std::vector<const NetcdfVariable*> listed;
      for (const std::string& name : names) {
        const NetcdfVariable* variable = along_dimension(name);
        if (variable && (!counts || counts(*variable))) listed.push_back(variable);
      }
      const auto [angles, lengths] = sort_coordinates(listed);
      found.push_back({angles[0], angles[1], nullptr, true});
      if (!angles[0]) found.push_back({lengths[0], lengths[1], lengths[2]});
    };
    add(attributes_.words("coordinates"), may_be_a_place);
    std::vector<std::string> all;
    for (const NetcdfVariable& variable : file_.variables()) {
      all.push_back(variable.name);
      add(variable.attributes.words(ugrid_word(location_) + std::string("_coordinates")), nullptr);
    }
    add(all, is_horizontal);
    std::erase_if(found, [](const Places& places) { return !places.x || !places.y; });
    return found;
  }

  /// Returns the factors that may turn the coordinates into radians, or into the plane's units.
  std::vector<double> scales_of(const Places& places) const {
    if (places.are_angles) {
      const std::optional<double> stated = radians_per_unit(*places.x);
      return stated ? std::vector{*stated} : std::vector{1.0, std::numbers::pi / 180};
    }
    std::vector<double> scales = {metres_per(places.x->attributes.text("units")).value_or(1)};
    // Data with no units is in the units of the mesh's file, and so is data that fencil 0.1 wrote.
    if (const auto& own = mesh_.parts().file;
        own && (!places.x->attributes.contains("units") ||
                file_.attributes().contains(kFormatAttribute))) {
      if (const NetcdfVariable* topology = own->find(mesh_.parts().topology)) {
        for (const std::string& name : topology->attributes.words("node_coordinates")) {
          if (const NetcdfVariable* nodes = own->find(name))
            scales.push_back(metres_per(nodes->attributes.text("units")).value_or(1));
        }
      }
    }
    return scales;
  }

  /// Finds the order from coordinates. Returns nothing if none can be compared with the mesh's.
  std::optional<ElementOrder> by_coordinates() const {
    std::optional<ElementOrder> otherwise;
    for (const Places& places : candidates()) {
      const std::vector<double> x = to_doubles(file_.read(*places.x));
      const std::vector<double> y = to_doubles(file_.read(*places.y));
      // A planar MPAS mesh has zeros for its longitudes and latitudes.
      const auto is_constant = [](const std::vector<double>& values) {
        return std::ranges::none_of(values,
                                    [&](double v) { return v != values[0] && !std::isnan(v); });
      };
      if (is_constant(x) && is_constant(y)) continue;
      const std::vector<double> own_x = namesake_in_mesh(*places.x);
      const std::vector<double> own_y = namesake_in_mesh(*places.y);
      const bool has_namesakes = !own_x.empty() && !own_y.empty();
      if (has_namesakes && x == own_x && y == own_y) return ElementOrder();
      const Geometry* geometry = mesh_.geometry();
      const bool is_round =
          places.are_angles || (places.z && geometry && geometry->surface().is_sphere());
      const bool is_comparable =
          geometry && geometry->places(location_) && geometry->surface().is_sphere() == is_round;
      if (!is_comparable && !has_namesakes) continue;
      const std::vector<double> z = is_comparable && is_round && places.z
                                        ? to_doubles(file_.read(*places.z))
                                        : std::vector<double>();
      const auto points = [&](const std::vector<double>& xs, const std::vector<double>& ys,
                              double scale) {
        std::vector<Vec3> all(xs.size());
        for (size_t i = 0; i < all.size(); ++i) {
          all[i] = places.are_angles ? unit_vector({scale * xs[i], scale * ys[i]})
                   : z.empty()       ? Vec3{scale * xs[i], scale * ys[i], 0}
                                     : normalized({xs[i], ys[i], z[i]});
        }
        return all;
      };
      for (const double scale : scales_of(places)) {
        std::optional<Order> order =
            is_comparable ? match_elements(*geometry, location_, points(x, y, scale))
                          : match_points(points(own_x, own_y, scale), points(x, y, scale));
        if (order) return ElementOrder{std::move(*order)};
      }
      otherwise =
          refusal(fmt::format("its coordinates `{}` and `{}` are not the {} positions of {}",
                              places.x->name, places.y->name, noun_of(location_), mesh_.name()));
      // A mismatch with the geometry is final, but a mesh variable may differ only in its units.
      if (is_comparable) break;
    }
    return otherwise;
  }

  const Mesh& mesh_;
  Location location_;
  const NetcdfReader& file_;
  const Attributes& attributes_;
  const FileDimension& dimension_;
};

}  // namespace

ElementOrder element_order(const Mesh& mesh, Location location, const NetcdfReader& file,
                           const Attributes& attributes, const FileDimension& dimension,
                           Communicator* ranks) {
  return ElementFinder(mesh, location, file, attributes, dimension).judge(ranks);
}

void check_numbering_of_table(const Mesh& mesh, const std::string& value, const std::string& from,
                              const std::string& to) {
  const std::optional<NetcdfName> name = as_netcdf(value);
  if (!name) return;
  const NetcdfReader file(name->path);
  for (const NetcdfDimension& dimension : file.dimensions()) {
    const std::optional<Location> location = mesh.location_of_dimension(dimension.name);
    if (!location || (name_of(*location) != from && name_of(*location) != to) ||
        dimension.extent != mesh.count(*location))
      continue;
    const ElementOrder found =
        element_order(mesh, *location, file, {}, describe_dimension(file, dimension.name));
    if (!found.conflict.empty()) fail("the table {} does not fit: {}", value, found.conflict);
    if (!found.order.empty()) {
      fail(
          "the table {} does not fit: its file numbers each {} differently than {}\nnote: take the "
          "table from the mesh's own file",
          value, noun_of(*location), mesh.name());
    }
  }
}

Attributes attributes_on_mesh(const NetcdfReader& file, const NetcdfVariable& variable) {
  Attributes attributes = variable.attributes;
  if (const NetcdfVariable* set = file.find(attributes.text("location_index_set"))) {
    for (const char* name : {"mesh", "location"})
      attributes.set_text(name, set->attributes.text(name));
  }
  return attributes;
}

}  // namespace fencil
