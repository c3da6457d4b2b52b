# libnormkit and libnormkit_c.so, both linked from one set of objects.

find_package(Threads REQUIRED)

# Gives `target` the headers, definitions and system libraries that go with normkit's code.
function(normkit_add_requirements target scope)
    target_compile_features(${target} ${scope} cxx_std_17)
    target_include_directories(${target} ${scope} "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>")
    target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
    if(NORMKIT_OPENCL)
        # The driver is loaded at run time, so only its headers are needed here.
        target_compile_definitions(${target} ${scope} NORMKIT_OPENCL)
        target_include_directories(${target} SYSTEM ${scope} "$<BUILD_INTERFACE:${NORMKIT_OPENCL_INCLUDE_DIR}>")
    endif()
    if(NORMKIT_OPENMP)
        target_link_libraries(${target} PRIVATE OpenMP::OpenMP_CXX)
    endif()
endfunction()

if(NORMKIT_OPENMP)
    find_package(OpenMP REQUIRED COMPONENTS CXX)
endif()

add_library(normkit_objects OBJECT ${normkit_library_sources})
normkit_add_requirements(normkit_objects PRIVATE)
target_compile_options(normkit_objects PRIVATE ${normkit_flags})

if(NORMKIT_OPENCL)
    if(NOT NORMKIT_OPENCL_INCLUDE_DIR)
        message(FATAL_ERROR "NORMKIT_OPENCL needs CL/opencl.hpp (Debian: opencl-clhpp-headers). "
            "Install it, name its folder in NORMKIT_OPENCL_INCLUDE_DIR, or pass -DNORMKIT_OPENCL=OFF.")
    endif()
    set(embedded_kernels "${PROJECT_BINARY_DIR}/generated/EmbeddedKernels.inc")
    add_custom_command(OUTPUT "${embedded_kernels}"
        COMMAND "${CMAKE_COMMAND}" "-DOUTPUT=${embedded_kernels}" "-DKERNELS=${normkit_kernels_sources}"
            -P "${CMAKE_CURRENT_LIST_DIR}/EmbedKernels.cmake"
        DEPENDS ${normkit_kernels_sources} "${CMAKE_CURRENT_LIST_DIR}/EmbedKernels.cmake"
        COMMENT "Embedding the OpenCL kernels"
        VERBATIM)
    target_sources(normkit_objects PRIVATE ${normkit_opencl_sources} "${embedded_kernels}")
    target_include_directories(normkit_objects PRIVATE "${PROJECT_BINARY_DIR}")
endif()

add_library(normkit $<TARGET_OBJECTS:normkit_objects>)
add_library(normkit::normkit ALIAS normkit)
normkit_add_requirements(normkit PUBLIC)
# The C++ interface may change with each minor version. The C interface only grows.
set_target_properties(normkit PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

add_library(normkit_c_objects OBJECT ${normkit_c_sources})
normkit_add_requirements(normkit_c_objects PRIVATE)
target_compile_options(normkit_c_objects PRIVATE ${normkit_flags})
target_compile_definitions(normkit_c_objects PRIVATE "NORMKIT_VERSION=\"${PROJECT_VERSION}\"")

# The C interface over its own copy of the library. The command line and the Python module link the static one.
function(normkit_add_c_library target)
    add_library(${target} ${ARGN} $<TARGET_OBJECTS:normkit_c_objects> $<TARGET_OBJECTS:normkit_objects>)
    normkit_add_requirements(${target} PRIVATE)
    target_include_directories(${target} INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>")
endfunction()
normkit_add_c_library(normkit_c_static STATIC EXCLUDE_FROM_ALL)
normkit_add_c_library(normkit_c SHARED)
add_library(normkit::c ALIAS normkit_c)
target_link_options(normkit_c PRIVATE "-Wl,--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map")
set_target_properties(normkit_c PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
    EXPORT_NAME c LINK_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/exports.map")
