find_path(NORMKIT_CLI11_INCLUDE_DIR CLI/CLI.hpp DOC "The folder that holds CLI11's CLI/CLI.hpp")
if(NOT NORMKIT_CLI11_INCLUDE_DIR)
    message(FATAL_ERROR "NORMKIT_TOOLS needs CLI/CLI.hpp (Debian: libcli11-dev). "
        "Install it, name its folder in NORMKIT_CLI11_INCLUDE_DIR, or pass -DNORMKIT_TOOLS=OFF.")
endif()

add_library(normkit_npy STATIC Array.cpp Npy.cpp)
target_include_directories(normkit_npy PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(normkit_npy PUBLIC normkit_c_static)

add_executable(normkit_cli Centring.cpp Devices.cpp Job.cpp main.cpp OutputFiles.cpp Tensors.cpp)
target_include_directories(normkit_cli SYSTEM PRIVATE "${NORMKIT_CLI11_INCLUDE_DIR}")
target_link_libraries(normkit_cli PRIVATE normkit_npy)
set_target_properties(normkit_cli PROPERTIES OUTPUT_NAME normkit)
# Optimizing CLI11 would take longer than the rest of the program does to build, and parsing takes no time.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
