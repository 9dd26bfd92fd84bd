find_package(CLI11 REQUIRED)
find_package(netCDF REQUIRED)
find_path(SCOTCH_INCLUDE_DIR scotch.h PATH_SUFFIXES scotch REQUIRED)
find_library(SCOTCH_LIBRARY scotch REQUIRED)
find_library(SCOTCH_ERROR_LIBRARY scotcherr REQUIRED)
fencil_component(runtime)
target_link_libraries(fencil_runtime PUBLIC fencil_frontend fencil_scheduler fencil_jit
                                     PRIVATE netCDF::netcdf ${SCOTCH_LIBRARY} ${SCOTCH_ERROR_LIBRARY})
target_include_directories(fencil_runtime SYSTEM PRIVATE ${SCOTCH_INCLUDE_DIR})

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(fencil ${cli_sources})
target_compile_definitions(fencil PRIVATE FENCIL_VERSION="${PROJECT_VERSION}")
target_link_libraries(fencil PRIVATE fencil_runtime CLI11::CLI11)
