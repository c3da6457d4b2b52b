# A project that builds normkit under flags of its own. scripts/check-builds says which, and how they are given.

cmake_minimum_required(VERSION 3.21)
project(fast_math LANGUAGES CXX)

add_compile_options(${parent_flags})
add_link_options(${parent_flags})
add_subdirectory("${normkit_folder}" normkit)

add_executable(app app.cpp)
target_link_libraries(app PRIVATE normkit_c_static)
add_dependencies(app normkit_c)
