fencil_layer(io io USES ir PRIVATE netCDF::netcdf)
fencil_layer(mesh mesh USES io color PRIVATE ${SCOTCH_LIBRARY} ${SCOTCH_ERROR_LIBRARY})
target_include_directories(fencil_mesh SYSTEM PRIVATE ${SCOTCH_INCLUDE_DIR})
fencil_layer(data data USES mesh ranks plan)
fencil_layer(run run USES data derive passes)
fencil_layer(interpreter engines/interpreter USES run)
fencil_layer(compiled engines/compiled USES run code)
fencil_layer(rank_engine engines/ranks USES run)
fencil_layer(service service USES interpreter compiled rank_engine PRIVATE fencil_cpp)
fencil_layer(plot tools/plot USES data PRIVATE PNG::PNG)
fencil_layer(files tools/files USES service plot)
fencil_layer(describe tools/describe USES files)
fencil_layer(profile tools/profile USES service PRIVATE nlohmann_json::nlohmann_json)
fencil_layer(repl tools/repl USES describe profile)

# All layers below the hosts, for the C interface and the tests.
add_library(fencil_runtime INTERFACE)
target_link_libraries(fencil_runtime INTERFACE fencil_repl)

# LLVM is linked in and hidden: the export list has only the functions of fencil.h.
file(GLOB api_sources CONFIGURE_DEPENDS hosts/c/*.cpp)
add_library(fencil_shared SHARED ${api_sources})
fencil_unite(fencil_shared)
fencil_show_folder(fencil_shared PRIVATE hosts/c)
fencil_show_folder(fencil_shared PRIVATE include)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/hosts/c/exports.map)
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
file(GLOB cli_sources CONFIGURE_DEPENDS hosts/command/*.cpp)
add_executable(fencil ${cli_sources})
fencil_unite(fencil)
fencil_show_folder(fencil PRIVATE hosts/command)
target_link_libraries(fencil PRIVATE fencil_shared CLI11::CLI11 fmt::fmt ${EDIT_LIBRARY})
target_include_directories(fencil SYSTEM PRIVATE ${EDIT_INCLUDE_DIR})

if(SKBUILD)
  add_subdirectory(hosts/python)
endif()
