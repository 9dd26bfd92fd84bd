#include "runtime/mesh/generators.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "frontend/elaborate/connectivities.hpp"
#include "frontend/support/error.hpp"
#include "runtime/io/memory_limit.hpp"
#include "runtime/mesh/atlas.hpp"
#include "runtime/mesh/derived_tables.hpp"

namespace fencil {
namespace {

constexpr std::string_view kIcosahedral = "icosahedral:";
constexpr std::string_view kTorus = "torus:";

/// Returns the two numbers in `text`, if it matches `pattern`. There '#' is a number, and letters
/// match in either case. The numbers are doubles so that no count of digits overflows.
std::optional<std::array<double, 2>> match(std::string_view text, std::string_view pattern) {
  std::array<double, 2> numbers{};
  size_t found = 0;
  for (const char expected : pattern) {
    size_t length = 1;
    if (expected == '#') {
      length = std::min(text.find_first_not_of("0123456789"), text.size());
      if (length == 0) return std::nullopt;
      for (const char digit : text.substr(0, length)) {
        numbers[found] = numbers[found] * 10 + (digit - '0');
      }
      ++found;
    } else if (text.empty() || std::tolower(static_cast<unsigned char>(text[0])) != expected) {
      return std::nullopt;
    }
    text.remove_prefix(length);
  }
  return text.empty() ? std::optional(numbers) : std::nullopt;
}

void check_size(const std::string& spec, double cells) {
  if (1.5 * cells > kMostElements) {
    fail("{} would have {:.3g} edges, but a mesh has at most {}", spec, 1.5 * cells, kMostElements);
  }
}

MeshParts whole_mesh(const std::shared_ptr<const Generator>& generator, const std::string& spec) {
  // Each of the six tables has three entries per cell.
  require_memory(6.0 * 3 * sizeof(int32_t) * generator->count(Location::Cell), spec);
  MeshParts parts{.trusted = true};
  for (const BaseTable table : kBaseTables) {
    const Location source = connectivity_of(table).source;
    parts.counts[source] = generator->count(source);
    parts.tables[connectivity_of(table).name] =
        generator->rows(table, numbers_from(0, generator->count(source)));
  }
  parts.place = [generator] {
    Placement placement{.surface = generator->shape().surface};
    VertexPlaces place_of(*generator);
    std::vector<Vec3>& vertices = placement.points[Location::Vertex];
    vertices.resize(generator->count(Location::Vertex));
    for (int32_t vertex = 0; vertex < std::ssize(vertices); ++vertex)
      vertices[vertex] = place_of(vertex);
    return placement;
  };
  return parts;
}

MeshParts generate_icosahedral(const std::string& spec) {
  const auto numbers = match(std::string_view(spec).substr(kIcosahedral.size()), "r#b#");
  if (!numbers || (*numbers)[0] < 1) {
    fail(
        "`{}` is not a mesh spec\nnote: write icosahedral:RnBk with n at least 1, such as "
        "icosahedral:R2B5",
        spec);
  }
  const auto [root, bisections] = *numbers;
  check_size(spec, 20 * root * root * std::pow(4.0, bisections));
  MeshParts parts{.root = static_cast<int>(root), .bisections = static_cast<int>(bisections)};
  parts.generator = icosahedral_generator(parts.root, parts.bisections);
  return parts;
}

MeshParts generate_torus(const std::string& spec) {
  const auto numbers = match(std::string_view(spec).substr(kTorus.size()), "#x#");
  if (!numbers || std::ranges::min(*numbers) < 3) {
    fail(
        "`{}` is not a mesh spec\nnote: write torus:NxM with N and M at least 3, such as "
        "torus:256x256",
        spec);
  }
  const auto [columns, rows] = *numbers;
  check_size(spec, 2 * columns * rows);
  return {.generator = torus_generator(static_cast<int>(columns), static_cast<int>(rows))};
}

}  // namespace

bool is_mesh_spec(std::string_view text) {
  return text.starts_with(kIcosahedral) || text.starts_with(kTorus);
}

MeshParts generate_mesh(const std::string& spec) {
  MeshParts parts = spec.starts_with(kTorus) ? generate_torus(spec) : generate_icosahedral(spec);
  const Generator& generator = *parts.generator;
  parts.name = spec;
  parts.format = "generated";
  for (const Location location : kLocations) parts.counts[location] = generator.count(location);
  parts.load = [made = parts.generator, spec] { return whole_mesh(made, spec); };
  parts.atlas = atlas_of(parts.generator);
  // With the holes of its rows, a mesh near the limit has more places than 32 bits can number.
  if (parts.atlas->layout().places[Location::Edge] > kMostElements) parts.atlas = nullptr;
  for (const std::string& name : elaboration::standard_connectivity_names()) {
    const int width = generated_rows(generator, name, {}).width;
    parts.slots[name] = {width, name[0] == 'V' ? generator.shape().least_degree : width};
    if (elaboration::slot_pair(name)) parts.disagreements[name] = "";
  }
  return parts;
}

}  // namespace fencil
