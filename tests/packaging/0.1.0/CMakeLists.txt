# The examples and the C header of version 0.1.0, as they were released. Never edit them: they stand for users' code.

cmake_minimum_required(VERSION 3.21)
project(released LANGUAGES C CXX)
enable_testing()

find_package(normkit 0.1 REQUIRED)

file(GLOB sources *.cpp *.c)
foreach(source IN LISTS sources)
    get_filename_component(name "${source}" NAME_WE)
    add_executable(${name} "${source}")
    if(source MATCHES "\\.c$")
        target_link_libraries(${name} PRIVATE normkit::c m)
    else()
        target_link_libraries(${name} PRIVATE normkit::normkit)
    endif()
    add_test(NAME ${name} COMMAND ${name})
endforeach()
