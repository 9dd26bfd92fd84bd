// The library's remedies in the words of the REPL.
#pragma once

#include "frontend/support/remedy.hpp"

namespace fencil::session {

inline Wording wording_for_prompt() {
  return parse_wording({
      "give-mesh=open a mesh with :mesh FILE or :mesh icosahedral:R2B4",
      "give-size=give its extent as :size {0}=N",
      "give-mesh-or-size=give :mesh, or :size {0}=N",
      "choose-size=if both are right, choose with :size {0}=N",
      "give-table=give it with :table {0}=table.npy or {0}=grid.nc:variable",
      "replace-table=or give the table with :table {0}=table.npy",
      "redeclare=or :delete {0}, and the next assignment creates it with the type of the value",
      ("define=:list shows what is defined. Within a fencil, a variable must be a parameter, even "
       "a "
       "variable of the mesh"),
      "give-include-folder=give the folder of a header of your own with -I",
      "give-import-folder=give its folder with -I, to `:load` or to `fencil repl`",
      "use-horizontal-layout=`:set layout horizontal` would save that.",
      "try-tuning=Try the other layout, with `:set layout`.",
  });
}

}  // namespace fencil::session
