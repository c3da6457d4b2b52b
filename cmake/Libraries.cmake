# The C++ library and the C libraries, which are linked from the same objects of the engine.

find_package(Threads REQUIRED)
if(NORMKIT_OPENMP)
    find_package(OpenMP REQUIRED COMPONENTS CXX)
endif()
if(NORMKIT_OPENCL AND NOT NORMKIT_OPENCL_INCLUDE_DIR)
    message(FATAL_ERROR "NORMKIT_OPENCL needs CL/opencl.hpp (Debian: opencl-clhpp-headers). "
        "Install it, name its folder in NORMKIT_OPENCL_INCLUDE_DIR, or pass -DNORMKIT_OPENCL=OFF.")
endif()

# Gives `target` the headers and definitions that go with normkit's C++ code.
function(normkit_add_headers target scope)
    target_compile_features(${target} ${scope} cxx_std_17)
    target_include_directories(${target} ${scope} "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>")
    if(NORMKIT_OPENCL)
        # The driver is loaded at run time, so only its headers are needed here.
        target_compile_definitions(${target} ${scope} NORMKIT_OPENCL)
        target_include_directories(${target} SYSTEM ${scope} "$<BUILD_INTERFACE:${NORMKIT_OPENCL_INCLUDE_DIR}>")
    endif()
endfunction()

function(normkit_add_objects target)
    add_library(${target} OBJECT ${ARGN})
    normkit_add_headers(${target} PRIVATE)
    target_compile_options(${target} PRIVATE ${normkit_flags})
    foreach(option IN ITEMS NORMKIT_LAYERS NORMKIT_TYPES NORMKIT_CPU_PATHS)
        string(REGEX REPLACE "[;, ]+" "," names "${${option}}")
        string(TOLOWER "${names}" names)
        if(NOT names STREQUAL "all")
            target_compile_definitions(${target} PRIVATE "${option}=\"${names}\"")
        endif()
    endforeach()
endfunction()

normkit_add_objects(normkit_objects ${normkit_engine_sources})
normkit_add_objects(normkit_acl_objects ${normkit_acl_sources})
normkit_add_objects(normkit_c_objects ${normkit_c_sources})
target_compile_definitions(normkit_c_objects PRIVATE "NORMKIT_VERSION=\"${PROJECT_VERSION}\"")

if(NORMKIT_OPENCL)
    set(embedded_kernels "${PROJECT_BINARY_DIR}/generated/EmbeddedKernels.inc")
    add_custom_command(OUTPUT "${embedded_kernels}"
        COMMAND "${CMAKE_COMMAND}" "-DOUTPUT=${embedded_kernels}" "-DKERNELS=${normkit_kernels_sources}"
            -P "${CMAKE_CURRENT_LIST_DIR}/EmbedKernels.cmake"
        DEPENDS ${normkit_kernels_sources} "${CMAKE_CURRENT_LIST_DIR}/EmbedKernels.cmake"
        COMMENT "Embedding the OpenCL kernels"
        VERBATIM)
    target_sources(normkit_objects PRIVATE ${normkit_opencl_sources} "${embedded_kernels}")
    target_include_directories(normkit_objects PRIVATE "${PROJECT_BINARY_DIR}")
    target_sources(normkit_acl_objects PRIVATE ${normkit_aclcl_sources})
endif()

add_library(normkit $<TARGET_OBJECTS:normkit_acl_objects> $<TARGET_OBJECTS:normkit_objects>)
add_library(normkit::normkit ALIAS normkit)
normkit_add_headers(normkit PUBLIC)
target_link_libraries(normkit PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
if(NORMKIT_OPENMP)
    target_link_libraries(normkit_acl_objects PRIVATE OpenMP::OpenMP_CXX)
    target_link_libraries(normkit PRIVATE OpenMP::OpenMP_CXX)
endif()
if(BUILD_SHARED_LIBS)
    target_link_options(normkit PRIVATE ${normkit_shared} "-Wl,--version-script=${CMAKE_CURRENT_LIST_DIR}/hidden.map")
    set_target_properties(normkit PROPERTIES LINK_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/hidden.map")
endif()
# The C++ interface may change with each minor version. The C interface only grows.
set_target_properties(normkit PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
if(BUILD_SHARED_LIBS AND NOT PROJECT_IS_TOP_LEVEL)
    # A parent project's hidden visibility would leave it with nothing to export.
    target_compile_options(normkit_objects PRIVATE -fvisibility=default)
    target_compile_options(normkit_acl_objects PRIVATE -fvisibility=default)
endif()

# The C libraries' clients see these headers alone, since the others would hide Arm Compute Library's.
set(normkit_c_headers arm_compute/normkit.h arm_compute/normkit_acl.h)
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/include/arm_compute")
foreach(header IN LISTS normkit_c_headers)
    file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${header}" "${PROJECT_BINARY_DIR}/include/${header}" SYMBOLIC COPY_ON_ERROR)
endforeach()

# normkit_<name> and normkit::<name>: the C interface over its own copy of the engine.
function(normkit_add_c_library name type)
    add_library(normkit_${name} ${type} $<TARGET_OBJECTS:normkit_c_objects> $<TARGET_OBJECTS:normkit_objects>)
    add_library(normkit::${name} ALIAS normkit_${name})
    set_target_properties(normkit_${name} PROPERTIES EXPORT_NAME ${name} OUTPUT_NAME normkit_c)
    target_include_directories(normkit_${name} INTERFACE "$<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>")
    target_link_libraries(normkit_${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endfunction()

normkit_add_c_library(c SHARED)
target_link_options(normkit_c PRIVATE "-Wl,--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map")
set_target_properties(normkit_c PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
    LINK_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/exports.map")

# A project in C alone links with the C compiler, which does not add the C++ library.
set(normkit_cxx_runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER normkit_cxx_runtime INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|m)$")
list(REMOVE_DUPLICATES normkit_cxx_runtime)
normkit_add_c_library(c_static STATIC)
foreach(library IN LISTS normkit_cxx_runtime)
    target_link_libraries(normkit_c_static INTERFACE "$<$<LINK_LANGUAGE:C>:${library}>")
endforeach()
