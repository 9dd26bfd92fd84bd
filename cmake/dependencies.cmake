# Finds the compilers and all libraries first, so that one message can name all that is missing.

set(missing "")
set(missing_packages "")
macro(fencil_need found what packages)
  if(NOT ${found})
    string(APPEND missing "  ${what}\n")
    string(APPEND missing_packages " ${packages}")
  endif()
endmacro()

function(fencil_report_missing)
  if(missing)
    message(FATAL_ERROR "This system lacks what the build of fencil needs:\n${missing}"
      "On Debian 12, run as root:\n  apt-get install${missing_packages}\n"
      "Elsewhere, or without root, take all of it from conda-forge, as docs/installing.md shows. "
      "A wheel from scripts/build-wheel needs none of it.")
  endif()
endfunction()

include(CheckLanguage)
check_language(C)
check_language(CXX)
fencil_need(CMAKE_C_COMPILER "a C compiler" gcc)
fencil_need(CMAKE_CXX_COMPILER "a C++ compiler" g++)
if(missing)
  # Without a compiler, CMake cannot look for libraries.
  string(APPEND missing "  perhaps also the libraries of the other packages below\n")
  string(APPEND missing_packages " pkgconf llvm-19-dev libclang-19-dev zlib1g-dev libzstd-dev libtbb-dev"
    " libnetcdf-dev libscotch-dev libsleef-dev libpng-dev libedit-dev libfmt-dev libcli11-dev"
    " nlohmann-json3-dev")
  fencil_report_missing()
endif()
enable_language(C CXX)

find_package(Threads REQUIRED)
foreach(package PkgConfig ZLIB PNG)
  find_package(${package} QUIET)
endforeach()
foreach(package TBB fmt CLI11 nlohmann_json)
  find_package(${package} QUIET CONFIG)
endforeach()
# Many installations of netCDF have no package for CMake.
find_path(NETCDF_INCLUDE_DIR netcdf.h)
find_library(NETCDF_LIBRARY netcdf)
find_path(EDIT_INCLUDE_DIR histedit.h)
find_library(EDIT_LIBRARY edit)
find_path(SCOTCH_INCLUDE_DIR scotch.h PATH_SUFFIXES scotch)
find_library(SCOTCH_LIBRARY scotch)
find_library(SCOTCH_ERROR_LIBRARY scotcherr)
find_library(SLEEF_LIBRARY sleef)
find_library(ZSTD_LIBRARY zstd)

# LLVM's package accepts only its own version. -DLLVM_DIR chooses among several.
set(llvm_versions 19.1 22.1 21.1 20.1)
foreach(version IN LISTS llvm_versions)
  if(LLVM_DIR)
    break()
  endif()
  string(REGEX REPLACE "\\..*" "" major ${version})
  find_package(LLVM ${version} QUIET CONFIG PATHS /usr/lib/llvm-${major}/lib/cmake/llvm)
endforeach()
if(LLVM_DIR)
  find_package(LLVM QUIET CONFIG)
  find_library(clang_library libclangTooling.a HINTS ${LLVM_LIBRARY_DIRS} NO_CACHE)
endif()
set(llvm_major 19)
if(LLVM_FOUND AND LLVM_VERSION_MAJOR GREATER_EQUAL 19)
  set(has_llvm TRUE)
  set(llvm_major ${LLVM_VERSION_MAJOR})
endif()

fencil_need(PKG_CONFIG_FOUND pkg-config pkgconf)
fencil_need(has_llvm "LLVM 19 or later" llvm-19-dev)
fencil_need(clang_library "Clang's static libraries" libclang-${llvm_major}-dev)
fencil_need(ZLIB_FOUND zlib zlib1g-dev)
fencil_need(ZSTD_LIBRARY Zstandard libzstd-dev)
fencil_need(TBB_FOUND oneTBB libtbb-dev)
fencil_need(NETCDF_INCLUDE_DIR netCDF libnetcdf-dev)
fencil_need(SCOTCH_INCLUDE_DIR Scotch libscotch-dev)
fencil_need(SLEEF_LIBRARY SLEEF libsleef-dev)
fencil_need(PNG_FOUND libpng libpng-dev)
fencil_need(EDIT_INCLUDE_DIR libedit libedit-dev)
fencil_need(fmt_FOUND fmt libfmt-dev)
fencil_need(CLI11_FOUND CLI11 libcli11-dev)
fencil_need(nlohmann_json_FOUND "nlohmann's JSON" nlohmann-json3-dev)
if(SKBUILD)
  find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
  fencil_need(Python_FOUND "Python's headers" python3-dev)
endif()
fencil_report_missing()

add_library(netCDF::netcdf UNKNOWN IMPORTED)
set_target_properties(netCDF::netcdf PROPERTIES IMPORTED_LOCATION ${NETCDF_LIBRARY}
                                                INTERFACE_INCLUDE_DIRECTORIES ${NETCDF_INCLUDE_DIR})

# Debian's LLVM names the solver Z3, which fencil does not use, by a path that is wrong in a
# cross-build.
get_target_property(llvm_needs LLVMSupport INTERFACE_LINK_LIBRARIES)
list(FILTER llvm_needs EXCLUDE REGEX libz3)
set_target_properties(LLVMSupport PROPERTIES INTERFACE_LINK_LIBRARIES "${llvm_needs}")
