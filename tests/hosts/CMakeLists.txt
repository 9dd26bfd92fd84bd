# Not a part of fencil's own build: scripts/test-install builds it against the installed package.
cmake_minimum_required(VERSION 3.25)
project(hosts LANGUAGES C Fortran)
enable_testing()

find_package(fencil 0.1 REQUIRED)
find_package(MPI REQUIRED COMPONENTS Fortran)
find_package(OpenMP REQUIRED COMPONENTS C)
add_compile_options($<$<COMPILE_LANGUAGE:Fortran>:-fcheck=bounds,pointer>)

add_library(checks STATIC checks.f90 icon_mesh.f90)
target_link_libraries(checks PUBLIC fencil::fortran)

foreach(name sections blocks failures service)
  add_executable(${name} ${name}.f90)
  target_link_libraries(${name} PRIVATE checks)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

add_executable(unreceived unreceived.f90)
target_link_libraries(unreceived PRIVATE checks)
foreach(way runtime mesh field again inherited copy skipped)
  add_test(NAME unreceived-${way} COMMAND unreceived ${way})
  set_tests_properties(unreceived-${way} PROPERTIES
    PASS_REGULAR_EXPRESSION "ERROR STOP error: .*nonsense.*no `stat` received")
endforeach()

add_executable(ranks ranks.f90)
target_link_libraries(ranks PRIVATE checks MPI::MPI_Fortran)
find_program(MPIRUN_LOCAL mpirun-local HINTS .. ../../scripts REQUIRED)
add_test(NAME ranks COMMAND ${MPIRUN_LOCAL} -n 4 $<TARGET_FILE:ranks>)

add_executable(openmp openmp.c)
target_link_libraries(openmp PRIVATE fencil::fencil OpenMP::OpenMP_C)
add_test(NAME openmp COMMAND openmp)
set_tests_properties(openmp PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT OMP_PROC_BIND=true
  ENVIRONMENT_MODIFICATION "OMP_NUM_THREADS=unset:;OMP_PLACES=unset:")
