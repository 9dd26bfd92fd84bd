# All that fencil's build needs, from conda-forge. docs/installing.md has the commands.
channels: [conda-forge, nodefaults]
dependencies:
  - gcc
  - gxx
  - gfortran
  - cmake
  - ninja
  - pkg-config
  - llvmdev
  - clangdev
  - zlib
  - zstd
  - tbb-devel
  - libnetcdf
  - scotch
  - sleef
  - libpng
  - libedit
  - fmt
  - cli11
  - nlohmann_json
  # Only for ranks. mpich serves as well.
  - openmpi
