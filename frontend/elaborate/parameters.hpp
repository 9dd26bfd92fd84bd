// Turns the declared parameters of a fencil into fields.
#pragma once

#include "frontend/elaborate/context.hpp"
#include "frontend/elaborate/names.hpp"

namespace fencil::elaboration {

std::vector<Parameter> declare_parameters(Context& context, Dimensions& dimensions,
                                          const syntax::Fencil& fencil, int spares);

/// Returns `name` as a tree of fields. `add` makes each field, which has passed the checks of its
/// axes, and returns its id.
Parameter declare_fields(Context& context, Dimensions& dimensions, const std::string& name,
                         const syntax::Type& type, const std::function<FieldId(FieldDecl)>& add);

/// Returns the value that the parameter's name stands for while its fields have these versions.
Value value_of(Context& context, const Parameter& parameter,
               const std::map<FieldId, int>& versions);

/// Gives the parameters of a generated text the user's names. No name may be looked up afterwards.
void restore_original_names(Module& module, std::vector<Parameter>& parameters,
                            const Source& source);

}  // namespace fencil::elaboration
