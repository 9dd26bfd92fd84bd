find_package(CLI11 REQUIRED)
find_package(netCDF REQUIRED)
find_package(PNG REQUIRED)
find_path(EDIT_INCLUDE_DIR histedit.h REQUIRED)
find_library(EDIT_LIBRARY edit REQUIRED)
find_path(SCOTCH_INCLUDE_DIR scotch.h PATH_SUFFIXES scotch REQUIRED)
find_library(SCOTCH_LIBRARY scotch REQUIRED)
find_library(SCOTCH_ERROR_LIBRARY scotcherr REQUIRED)
fencil_component(runtime)
target_link_libraries(fencil_runtime PUBLIC fencil_frontend fencil_scheduler fencil_jit
                                     PRIVATE netCDF::netcdf PNG::PNG nlohmann_json::nlohmann_json
                                             ${SCOTCH_LIBRARY} ${SCOTCH_ERROR_LIBRARY})
target_include_directories(fencil_runtime SYSTEM PRIVATE ${SCOTCH_INCLUDE_DIR})

# LLVM is linked in and hidden: the export list has only the functions of fencil.h.
file(GLOB api_sources CONFIGURE_DEPENDS api/*.cpp)
add_library(fencil_shared SHARED ${api_sources})
fencil_unite(fencil_shared)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/api/exports.map)
set_target_properties(fencil_shared PROPERTIES OUTPUT_NAME fencil VERSION ${PROJECT_VERSION} SOVERSION 0
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib LINK_DEPENDS ${exports})
target_compile_definitions(fencil_shared PRIVATE FENCIL_VERSION="${PROJECT_VERSION}")
target_include_directories(fencil_shared INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(fencil_shared PRIVATE fencil_runtime)
add_dependencies(fencil_shared fencil_clang)
# It is never unloaded, since TBB's threads may outlive the host's last call.
target_link_options(fencil_shared PRIVATE LINKER:--version-script=${exports} LINKER:--gc-sections
                    LINKER:--as-needed LINKER:--build-id LINKER:-z,nodelete)

# The command has only the public interface, like any other host.
file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(fencil ${cli_sources})
fencil_unite(fencil)
set(view ${PROJECT_BINARY_DIR}/include/cli)
file(MAKE_DIRECTORY ${view}/runtime)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/cli ${view}/runtime/cli SYMBOLIC)
target_include_directories(fencil PRIVATE ${view})
target_link_libraries(fencil PRIVATE fencil_shared CLI11::CLI11 fmt::fmt ${EDIT_LIBRARY})
target_include_directories(fencil SYSTEM PRIVATE ${EDIT_INCLUDE_DIR})

if(SKBUILD)
  add_subdirectory(python)
endif()
