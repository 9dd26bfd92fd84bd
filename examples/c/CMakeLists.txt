cmake_minimum_required(VERSION 3.20)
project(nabla2 LANGUAGES C)

find_package(fencil 0.1 REQUIRED)
add_executable(nabla2 nabla2.c)
target_link_libraries(nabla2 PRIVATE fencil::fencil m)
