fencil_component(frontend)
target_link_libraries(fencil_frontend PUBLIC fmt::fmt PRIVATE nlohmann_json::nlohmann_json Threads::Threads)
add_subdirectory(cpp)
