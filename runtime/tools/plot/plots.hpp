// Pictures of fields and of lattices.
#pragma once

#include "runtime/data/topology.hpp"
#include "runtime/tools/plot/figure.hpp"

namespace fencil {

struct Picks {
  /// The index at which to show each axis, by the axis's name.
  std::map<std::string, int64_t> indices;
  ValueLimits limits;
};

/// Adds a word such as "K=3", "vmin=0" or "vmax=1e-3". Returns false for one of any other form.
bool add_pick(std::string_view word, Picks& picks);
/// Splits "file.png" or "file.png:K=3,C2E=0" into a path and picks. Returns nothing for other
/// files.
std::optional<std::pair<std::string, Picks>> as_png(const std::string& value, Picks picks = {});

/// Throws Error for a scalar, for limits in the wrong order, and for a pick that is not one of the
/// field's axes.
void check_picks(const std::string& name, const std::vector<std::string>& axes, const Picks& picks);

struct Plotted {
  std::string name;
  /// Only the field's axes and bounds are used.
  const Field& field;
  const LazyArray& values;
  /// May be null.
  const Mesh* mesh;
  std::string vertical;
};

/// Draws a field over its location, or else over up to two axes that are not picked, with the
/// vertical as the last choice. Any other axis is at its pick or its first index. Throws Error.
Figure plot_field(const Plotted& plotted, const Picks& picks);

inline constexpr auto kLatticeViews =
    std::to_array<std::string_view>({"diamonds", "colors", "seams"});

/// Draws one of kLatticeViews. Throws Error if there is no lattice.
Figure plot_lattice(const Topology& topology, std::string_view view, Location location);

}  // namespace fencil
