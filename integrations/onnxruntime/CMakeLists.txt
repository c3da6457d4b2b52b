# libnormkit_ort.so. It needs ONNX Runtime's headers, and gets the runtime's functions from whichever one loads it.

# Releases and Android's package have the headers side by side, and conda-forge keeps the source tree's folders.
find_path(NORMKIT_ONNXRUNTIME_INCLUDE_DIR onnxruntime_ep_c_api.h
    PATH_SUFFIXES onnxruntime onnxruntime/core/session headers NO_CMAKE_FIND_ROOT_PATH
    DOC "The folder that holds ONNX Runtime's onnxruntime_cxx_api.h")
if(NOT NORMKIT_ONNXRUNTIME_INCLUDE_DIR)
    message(FATAL_ERROR "NORMKIT_ONNXRUNTIME needs the headers of ONNX Runtime 1.24 or later (conda-forge: "
        "onnxruntime-cpp). Name their prefix in CMAKE_PREFIX_PATH, or their folder in NORMKIT_ONNXRUNTIME_INCLUDE_DIR.")
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(normkit_ort MODULE ${sources})
target_include_directories(normkit_ort SYSTEM PRIVATE "${NORMKIT_ONNXRUNTIME_INCLUDE_DIR}")
target_compile_options(normkit_ort PRIVATE ${normkit_flags})
target_link_libraries(normkit_ort PRIVATE normkit_c_static)
target_link_options(normkit_ort PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(normkit_ort PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}" LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")

if(NORMKIT_INSTALL)
    install(TARGETS normkit_ort LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}" COMPONENT onnxruntime)
endif()
