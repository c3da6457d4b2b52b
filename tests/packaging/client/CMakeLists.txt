# A project of someone else's. scripts/check-builds copies it out of the checkout, with two of the examples.

cmake_minimum_required(VERSION 3.21)
project(client LANGUAGES C CXX)

if(normkit_url)
    include(FetchContent)
    FetchContent_Declare(normkit GIT_REPOSITORY "${normkit_url}" GIT_TAG "${normkit_commit}")
    FetchContent_MakeAvailable(normkit)
elseif(normkit_folder)
    add_subdirectory("${normkit_folder}" normkit)
else()
    find_package(normkit 0.1 REQUIRED)
endif()

add_executable(app first_layer.cpp)
target_link_libraries(app PRIVATE normkit::normkit)

add_executable(c_app c_rms_norm.c)
target_link_libraries(c_app PRIVATE normkit::c m)

add_executable(static_c_app c_rms_norm.c)
target_link_libraries(static_c_app PRIVATE normkit::c_static m)
