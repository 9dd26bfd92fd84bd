// Pictures of fields and of lattices.
#pragma once

#include "runtime/plot/figure.hpp"
#include "runtime/topology.hpp"

namespace fencil {

/// An index by axis.
using Picks = std::map<std::string, int64_t>;

/// Takes "K=3". False for anything of another form.
bool add_pick(std::string_view word, Picks& picks);
/// "file.png" or "file.png:K=3,C2E=0", split; nothing for any other text.
std::optional<std::pair<std::string, Picks>> as_png(const std::string& value);

/// Throws Error for a scalar, and for a pick that is not one of the field's axes.
void check_picks(const std::string& name, const std::vector<std::string>& axes, const Picks& picks);

struct Plotted {
  std::string name;
  /// For its axes and bounds alone.
  const Field& field;
  const LazyArray& values;
  /// May be null.
  const Mesh* mesh;
  std::string vertical;
};

/// Shows its location, or else two axes that are not picked, the vertical last. Any other axis is
/// at its pick or its first index. Throws Error.
Figure plot_field(const Plotted& plotted, const Picks& picks);

inline constexpr auto kLatticeViews =
    std::to_array<std::string_view>({"diamonds", "colors", "seams"});

/// `view` is one of those. Throws Error if there is no lattice.
Figure plot_lattice(const Topology& topology, std::string_view view, Location location);

}  // namespace fencil
