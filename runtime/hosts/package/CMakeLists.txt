# What `cmake --install` gives. Its files refer to each other by relative paths, so it can be moved.
include(CMakePackageConfigHelpers)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_property(TARGET fencil APPEND PROPERTY INSTALL_RPATH $ORIGIN/${bin_to_lib} $ORIGIN/../lib)
# One path serves the build tree too. For a path that it will rewrite, CMake adds an empty entry,
# which makes the loader search the working directory.
set_target_properties(fencil fencil_shared PROPERTIES BUILD_WITH_INSTALL_RPATH ON
                                                      INSTALL_RPATH_USE_LINK_PATH ON)
set_target_properties(fencil_shared PROPERTIES EXPORT_NAME fencil)
install(TARGETS fencil)
install(TARGETS fencil_clang LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(TARGETS fencil_shared EXPORT targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/runtime/include/ TYPE INCLUDE)

set(cmake_dir ${CMAKE_INSTALL_LIBDIR}/cmake/fencil)
install(EXPORT targets FILE fencil-targets.cmake NAMESPACE fencil:: DESTINATION ${cmake_dir})
configure_package_config_file(fencil-config.cmake.in fencil-config.cmake
                              INSTALL_DESTINATION ${cmake_dir} PATH_VARS CMAKE_INSTALL_DATADIR)
write_basic_package_version_file(fencil-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/fencil-config.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/fencil-config-version.cmake DESTINATION ${cmake_dir})

foreach(folder LIBDIR INCLUDEDIR DATADIR)
  file(RELATIVE_PATH pc_to_${folder} ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
       ${CMAKE_INSTALL_FULL_${folder}})
  string(REGEX REPLACE "/$" "" pc_to_${folder} ${pc_to_${folder}})
endforeach()
set(packages fencil)
if(TARGET fencil_fortran)
  list(APPEND packages fencil-fortran)
endif()
foreach(package IN LISTS packages)
  configure_file(${package}.pc.in ${package}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${package}.pc
          DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()
