cmake_minimum_required(VERSION 3.25)

# Unless the user has chosen, build with the compiler that the tests run with.
if(NOT CMAKE_C_COMPILER AND NOT CMAKE_CXX_COMPILER AND NOT CMAKE_TOOLCHAIN_FILE
   AND "$ENV{CC}$ENV{CXX}$ENV{CMAKE_TOOLCHAIN_FILE}" STREQUAL "")
  find_program(clang_c clang-19 NO_CACHE)
  find_program(clang_cxx clang++-19 NO_CACHE)
  if(clang_c AND clang_cxx)
    set(CMAKE_C_COMPILER ${clang_c} CACHE FILEPATH "C compiler")
    set(CMAKE_CXX_COMPILER ${clang_cxx} CACHE FILEPATH "C++ compiler")
  endif()
endif()

project(fencil VERSION 0.1.0 LANGUAGES NONE)
include(cmake/dependencies.cmake)

option(FENCIL_TESTS "Build the test suite" ON)
option(FENCIL_BENCH "Build the benchmarks" ON)
option(FENCIL_FUZZ "Link the fuzz targets, for scripts/fuzz" OFF)
option(FENCIL_WERROR "Treat warnings as errors" OFF)
option(FENCIL_UNITY "Compile the sources of each folder as one" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# The interpreter defines what a program means, so the C++ compiler must not fuse its arithmetic.
set(flags -Wall -Wextra -Wshadow $<$<BOOL:${FENCIL_WERROR}>:-Werror>
          -Wno-missing-field-initializers -ffp-contract=off)
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${flags}>")

# A wheel keeps its libraries in the package.
if(SKBUILD)
  set(FENCIL_LIBDIR fencil)
else()
  include(GNUInstallDirs)
  set(FENCIL_LIBDIR ${CMAKE_INSTALL_LIBDIR})
endif()

# Most of a source's time goes to headers and their templates. So private names must differ within a
# folder. A main.cpp stays alone.
function(fencil_unite target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${FENCIL_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources EXCLUDE REGEX "/main.cpp$|^${PROJECT_BINARY_DIR}/")
  foreach(source IN LISTS sources)
    file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${source})
    cmake_path(GET path PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# Lets a target, and those that link it, include the headers of a folder as "<folder>/...". No other
# folder is in sight, so an include against the layers does not compile.
function(fencil_show_folder target scope folder)
  file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
  set(view ${PROJECT_BINARY_DIR}/views/${target})
  cmake_path(GET path PARENT_PATH parent)
  file(MAKE_DIRECTORY ${view}/${parent})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${path} ${view}/${path} SYMBOLIC)
  target_include_directories(${target} ${scope} ${view})
endfunction()

# Makes the library fencil_<name> of the sources in a folder. It sees the layers that it USES, and
# theirs, which must have been declared before it. So layers cannot form a circle. Only its own
# sources see its PRIVATE libraries.
function(fencil_layer name folder)
  cmake_parse_arguments(layer "" "" "USES;PRIVATE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/*.cpp)
  add_library(fencil_${name} STATIC ${sources})
  fencil_unite(fencil_${name})
  fencil_show_folder(fencil_${name} PUBLIC ${folder})
  foreach(used IN LISTS layer_USES)
    if(NOT TARGET fencil_${used})
      message(FATAL_ERROR "The layer ${name} uses ${used}, which does not come before it")
    endif()
    target_link_libraries(fencil_${name} PUBLIC fencil_${used})
  endforeach()
  target_link_libraries(fencil_${name} PRIVATE ${layer_PRIVATE})
endfunction()

add_subdirectory(frontend)
add_subdirectory(scheduler)
add_subdirectory(jit)
add_subdirectory(runtime)
# A wheel has install rules of its own.
if(NOT SKBUILD)
  add_subdirectory(runtime/hosts/fortran)
  add_subdirectory(runtime/hosts/package)
  add_subdirectory(examples/nas_mg)
endif()
if(FENCIL_TESTS)
  enable_testing()
  add_subdirectory(tests)

  # scripts/test-install builds these against the installed package. The target only puts them in
  # the compile database, for clang-tidy.
  file(GLOB hosts CONFIGURE_DEPENDS examples/c/*.c examples/cpp/*.cpp examples/stencils/*.cpp tests/hosts/*.c)
  add_library(hosts OBJECT EXCLUDE_FROM_ALL ${hosts})
  target_include_directories(hosts PRIVATE runtime/include)
  target_compile_options(hosts PRIVATE -fopenmp)
endif()
if(FENCIL_BENCH)
  add_subdirectory(bench)
endif()
