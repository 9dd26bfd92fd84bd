// The library's remedies in the words of the command.
#pragma once

#include <array>

namespace fencil::cli {

/// Options of the runtime.
inline constexpr auto kWording = std::to_array<const char*>({
    "remedy=choose-entry=choose one with --entry",
    "remedy=give-mesh=give a mesh with --mesh FILE or --mesh icosahedral:R2B4",
    "remedy=give-size=give its extent as --size {0}=N",
    "remedy=give-mesh-or-size=give --mesh, or --size {0}=N",
    "remedy=choose-size=if both are right, choose with --size {0}=N",
    "remedy=give-table=give it as {0}=table.npy or {0}=grid.nc:variable",
    "remedy=replace-table=or give the table as {0}=table.npy",
    "remedy=give-include-folder=give the folder of a header of your own with -I",
    "remedy=give-import-folder=give its folder with -I",
    "remedy=use-horizontal-layout=`--layout horizontal` would save that.",
    "remedy=try-tuning=Try `--autotune`, and the other `--layout`.",
});

}  // namespace fencil::cli
