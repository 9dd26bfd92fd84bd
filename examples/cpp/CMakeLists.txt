cmake_minimum_required(VERSION 3.20)
project(nabla2 LANGUAGES CXX)

find_package(fencil 0.1 REQUIRED)
add_executable(nabla2 nabla2.cpp)
target_compile_features(nabla2 PRIVATE cxx_std_17)
target_link_libraries(nabla2 PRIVATE fencil::fencil)
