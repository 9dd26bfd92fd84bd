// NumPy's masked arrays export their memory without their mask, so fencil has to look for itself.
#pragma once

#include "errors.hpp"

namespace fencil::python {

/// The masked array that `exporter` is or shows, even if nothing in it is masked yet. Else null.
nb::object masked_array_of(nb::handle exporter);

/// Fails if an element of a masked array is masked now. Messages call the array `name`.
void require_unmasked(nb::handle array, const std::string& name);

}  // namespace fencil::python
