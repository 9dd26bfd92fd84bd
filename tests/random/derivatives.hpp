// Random derivatives of random programs.
#pragma once

#include "tests/random/settings.hpp"

namespace fencil::test {

/// A vector-Jacobian product of all float outputs with respect to some float parameters. It has no
/// outputs if the fencil has none.
Derivative random_derivative(const Fencil& fencil, std::mt19937_64& random);

/// Adds random values for the parameters that the derivative has added.
Arrays with_twins(const Fencil& derived, Arrays arguments, std::mt19937_64& random);

/// The name of the parameter that a derivative adds for this one.
std::string twin_of(const Fencil& fencil, const std::string& name, std::string_view suffix);

}  // namespace fencil::test
