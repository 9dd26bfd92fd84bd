# The contents of the wheel. Only scikit-build-core comes here; see pyproject.toml.
find_package(nanobind REQUIRED CONFIG)

file(GLOB binding_sources CONFIGURE_DEPENDS binding/*.cpp)
nanobind_add_module(_core STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN fencil ${binding_sources})
target_link_libraries(_core PRIVATE fencil_shared)
foreach(library nanobind-static nanobind-static-abi3)
  if(TARGET ${library})
    target_compile_options(${library} PRIVATE -w)
  endif()
endforeach()

# A wheel cannot hold links, so the library has one name.
set_property(TARGET fencil_shared PROPERTY VERSION)
set_property(TARGET fencil_shared PROPERTY SOVERSION)
set_target_properties(_core fencil PROPERTIES INSTALL_RPATH $ORIGIN)
install(TARGETS _core fencil_shared fencil_clang fencil
        LIBRARY DESTINATION fencil RUNTIME DESTINATION fencil)
# For editors. The library has a copy of its own.
install(FILES ${PROJECT_SOURCE_DIR}/runtime/include/fencil/stencil.hpp
        DESTINATION fencil/include/fencil)
