# A toolchain file that takes the compilers and all libraries from the active conda environment,
# which has been made from environment.yml.
set(FENCIL_CONDA $ENV{CONDA_PREFIX} CACHE PATH "The conda environment")
if(NOT FENCIL_CONDA)
  message(FATAL_ERROR "Activate the conda environment first")
endif()
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES FENCIL_CONDA)
set(CMAKE_C_COMPILER ${FENCIL_CONDA}/bin/gcc)
set(CMAKE_CXX_COMPILER ${FENCIL_CONDA}/bin/g++)
set(CMAKE_Fortran_COMPILER ${FENCIL_CONDA}/bin/gfortran)
list(APPEND CMAKE_PREFIX_PATH ${FENCIL_CONDA})
set(CMAKE_IGNORE_PREFIX_PATH / /usr /usr/local)
set(LLVM_DIR ${FENCIL_CONDA}/lib/cmake/llvm CACHE PATH "LLVM's package for CMake")
