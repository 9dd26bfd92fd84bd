// Labels that a host states in words, for a field that comes from no file.
#pragma once

#include "runtime/io/labels.hpp"

namespace fencil {

/// Returns the labels of `field` with the `statements` applied, which have the forms that
/// fencil_call_label lists. The `dimensions` of the field's array are the fencil's axes.
std::shared_ptr<const Labels> with_stated_labels(
    const Labelled& field, std::span<const std::pair<std::string, std::string>> statements);

}  // namespace fencil
