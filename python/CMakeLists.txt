# The package is assembled in this folder's build directory, which can go on PYTHONPATH as it is.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# Under pip, reuse the objects of a CMake build of the same checkout.
find_program(NORMKIT_CCACHE ccache)
if(SKBUILD AND NORMKIT_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    set(CMAKE_CXX_COMPILER_LAUNCHER "${NORMKIT_CCACHE}")
    set_target_properties(normkit_objects normkit_c_objects PROPERTIES CXX_COMPILER_LAUNCHER "${NORMKIT_CCACHE}")
endif()

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(normkit_python NB_DOMAIN normkit NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_include_directories(normkit_python PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(normkit_python PRIVATE normkit_c_static ${CMAKE_DL_LIBS})
# Like libnormkit_c.so, the module shows none of the library's symbols to the rest of the process.
target_link_options(normkit_python PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(normkit_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY normkit)

file(GLOB_RECURSE package CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" normkit/*.py normkit/*.pyi)
foreach(file IN LISTS package ITEMS normkit/py.typed)
    configure_file(${file} ${file} COPYONLY)
endforeach()

install(TARGETS normkit_python LIBRARY DESTINATION normkit COMPONENT python EXCLUDE_FROM_ALL)
