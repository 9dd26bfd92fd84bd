# Each uses only those before it.
set(sources c_api strings wording handles layouts arrays bindings scalars tables views
            runtimes meshes modules fields calls fencil)
list(TRANSFORM sources APPEND .f90)

# A .mod file serves one compiler, so the source is installed too: as one file, which any build
# system can take.
file(GLOB bodies RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.inc)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources} ${bodies})
set(whole "! fencil ${PROJECT_VERSION} for Fortran 2018. Only the last module is public.\n")
foreach(source IN LISTS sources)
  file(READ ${source} text)
  string(APPEND whole "\n${text}")
endforeach()
foreach(body IN LISTS bodies)
  file(READ ${body} text)
  string(REPLACE "    include \"${body}\"\n" "${text}" whole "${whole}")
endforeach()
file(CONFIGURE OUTPUT whole/fencil.f90 CONTENT "@whole@" @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/whole/fencil.f90
        DESTINATION ${CMAKE_INSTALL_DATADIR}/fencil)

include(CheckLanguage)
check_language(Fortran)
if(NOT CMAKE_Fortran_COMPILER)
  return()
endif()
# Nothing is linked here, and LDFLAGS are meant for the C++ compiler.
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
enable_language(Fortran)

add_library(fencil_fortran STATIC ${sources})
set_target_properties(fencil_fortran PROPERTIES Fortran_MODULE_DIRECTORY modules)
if(CMAKE_Fortran_COMPILER_ID STREQUAL GNU)
  target_compile_options(fencil_fortran
                         PRIVATE -std=f2018 -Wall $<$<BOOL:${FENCIL_WERROR}>:-Werror>)
endif()
install(TARGETS fencil_fortran)
install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/modules/
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/fencil/fortran)
