# One GoogleTest program for each folder, test_<folder>.

if(CMAKE_CROSSCOMPILING)
    set(NORMKIT_GOOGLETEST_SOURCE /usr/src/googletest/googletest CACHE PATH "GoogleTest's sources, for cross builds")
    add_library(gtest STATIC
        "${NORMKIT_GOOGLETEST_SOURCE}/src/gtest-all.cc" "${NORMKIT_GOOGLETEST_SOURCE}/src/gtest_main.cc")
    target_include_directories(gtest SYSTEM
        PUBLIC "${NORMKIT_GOOGLETEST_SOURCE}/include" PRIVATE "${NORMKIT_GOOGLETEST_SOURCE}")
    target_compile_options(gtest PRIVATE -O0)
    add_library(GTest::gtest_main ALIAS gtest)
else()
    find_package(GTest REQUIRED)
endif()

# The float64 reference lives here and takes most of the tests' time, so it keeps the build's optimization.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC normkit::normkit GTest::gtest_main Threads::Threads)

# Builds test_<folder> from the folder's C++ files, linked with any further arguments. CTest runs it as <folder>.0,
# <folder>.1 and so on, in as many shards as there are, side by side.
function(normkit_add_tests folder shards)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    add_executable(test_${folder} ${sources})
    target_link_libraries(test_${folder} PRIVATE test_support ${ARGN})
    target_compile_options(test_${folder} PRIVATE -O0)
    math(EXPR last "${shards} - 1")
    foreach(shard RANGE ${last})
        add_test(NAME ${folder}.${shard} COMMAND test_${folder} --gtest_brief=1)
        set_tests_properties(${folder}.${shard} PROPERTIES
            ENVIRONMENT "GTEST_TOTAL_SHARDS=${shards};GTEST_SHARD_INDEX=${shard}"
            FAIL_REGULAR_EXPRESSION "\\[  SKIPPED \\];\\[  PASSED  \\] 0 tests")
    endforeach()
    if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt")
        add_subdirectory(${folder})
    endif()
endfunction()

normkit_add_tests(layers 4)
normkit_add_tests(runtime 1)
normkit_add_tests(clients 1)
normkit_add_tests(c 3 normkit::c)
# Here on normkit's own runtime, and in scripts/check-builds on the real ACL's.
normkit_add_tests(adapter 1 normkit::c)
if(NORMKIT_OPENCL)
    normkit_add_tests(opencl 1 ${CMAKE_DL_LIBS})
endif()
if(NOT CMAKE_CROSSCOMPILING)
    find_package(rapidcheck REQUIRED)
    normkit_add_tests(properties 1 rapidcheck)
endif()

# Those programs use glibc's fibers, cancellation and allocator.
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__GLIBC__ features.h NORMKIT_HAS_GLIBC)
if(NORMKIT_HAS_GLIBC)
    add_subdirectory(process)
endif()

add_executable(without_rtti packaging/WithoutRtti.cpp)
target_compile_options(without_rtti PRIVATE -fno-rtti -O0)
target_link_libraries(without_rtti PRIVATE normkit::normkit)
add_test(NAME without_rtti COMMAND without_rtti)

add_test(NAME layering COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/packaging/check-layering")
add_test(NAME path_symbols
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/packaging/check-path-symbols" "${CMAKE_NM}"
        "$<FILTER:$<TARGET_OBJECTS:normkit_objects>,INCLUDE,/NEON/paths/>"
    COMMAND_EXPAND_LISTS)

if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
    add_subdirectory(fuzz)
endif()
