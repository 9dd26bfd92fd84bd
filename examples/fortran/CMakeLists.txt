cmake_minimum_required(VERSION 3.20)
project(nabla2 LANGUAGES Fortran)

find_package(fencil 0.1 REQUIRED)
add_executable(nabla2 nabla2.f90)
target_link_libraries(nabla2 PRIVATE fencil::fortran)
