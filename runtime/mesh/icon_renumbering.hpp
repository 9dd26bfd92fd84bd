// Gives the elements of an ICON grid file new numbers, along the mesh's lattice.
#pragma once

#include "runtime/io/lazy_array.hpp"
#include "runtime/io/netcdf.hpp"
#include "runtime/mesh/lattice/lattice.hpp"

namespace fencil {

/// `grid` is what write_icon_grid() has made of `mesh`. Each element stays in its zone, and keeps
/// its orientation and the order of its slots. Throws Error if no row of the lattice is whole.
void renumber_icon_grid(NetcdfContents& grid, const Mesh& mesh, const Lattice& lattice);

/// Whether the mesh's file is the grid with this uuid, renumbered.
bool is_renumbering_of(const Mesh& mesh, const std::string& uuid);

/// For each element of a renumbered mesh, its number in the original grid, counted from 1.
std::vector<double> original_numbers(const Mesh& mesh, Location location);

}  // namespace fencil
