# The mock libraries that test_opencl opens, and the programs that check how normkit links.

function(normkit_add_mock name sources)
    list(TRANSFORM sources PREPEND mock/)
    add_library(mock_${name} MODULE ${sources})
    set_target_properties(mock_${name} PROPERTIES
        OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/mocks")
    target_include_directories(mock_${name} PRIVATE "${PROJECT_SOURCE_DIR}")
    target_include_directories(mock_${name} SYSTEM PRIVATE "${NORMKIT_OPENCL_INCLUDE_DIR}")
    target_compile_definitions(mock_${name} PRIVATE ${ARGN})
    target_compile_options(mock_${name} PRIVATE -O0)
    target_link_libraries(mock_${name} PRIVATE ${CMAKE_DL_LIBS})
    add_dependencies(test_opencl mock_${name})
endfunction()

normkit_add_mock(driver "MockDriver.cpp;MockMemory.cpp")
normkit_add_mock(without_platforms "MockDriver.cpp;MockMemory.cpp" WITHOUT_PLATFORMS)
normkit_add_mock(without_symbols "MockDriver.cpp;MockMemory.cpp" WITHOUT_SYMBOLS)
normkit_add_mock(pixel Pixel.cpp)
normkit_add_mock(vendor_support VendorSupport.cpp)

# The C interface, on the same engine as the C++ classes, so that it has the mock driver too.
target_sources(test_opencl PRIVATE $<TARGET_OBJECTS:normkit_c_objects>)

if(NOT CMAKE_CROSSCOMPILING)
    add_executable(cpu_only linking/CpuOnly.cpp)
    target_link_libraries(cpu_only PRIVATE normkit::normkit)
    add_executable(links_opencl linking/LinksOpenCL.cpp linking/OwnOpenCL.cpp)
    target_link_libraries(links_opencl PRIVATE normkit::normkit -l:libOpenCL.so.1)
    target_compile_options(links_opencl PRIVATE -O0)

    add_test(NAME opencl_own_link COMMAND links_opencl)
    add_test(NAME opencl_symbols COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/linking/check"
        "${CMAKE_NM}" $<TARGET_FILE:normkit> $<TARGET_FILE:cpu_only> $<TARGET_FILE:links_opencl>)
    set_tests_properties(opencl_own_link opencl_symbols PROPERTIES LABELS opencl)
endif()
