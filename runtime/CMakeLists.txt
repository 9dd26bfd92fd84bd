find_package(CLI11 REQUIRED)
find_package(netCDF REQUIRED)
fencil_component(runtime)
target_link_libraries(fencil_runtime PUBLIC fencil_frontend fencil_scheduler fencil_jit
                                     PRIVATE netCDF::netcdf)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(fencil ${cli_sources})
target_compile_definitions(fencil PRIVATE FENCIL_VERSION="${PROJECT_VERSION}")
target_link_libraries(fencil PRIVATE fencil_runtime CLI11::CLI11)
