set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS nas_mg.fen)
file(READ nas_mg.fen text)
file(CONFIGURE OUTPUT nas_mg_text.hpp @ONLY CONTENT [[
inline constexpr const char* kNasMgText = R"fen(@text@)fen";
]])

add_executable(nas_mg nas_mg.cpp)
target_include_directories(nas_mg SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(nas_mg PRIVATE fencil_shared)
