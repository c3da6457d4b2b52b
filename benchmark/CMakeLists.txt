# The CPU benchmarks. README.md gives the commands that configure and run them.

set(NORMKIT_GOOGLE_BENCHMARK_SOURCE "" CACHE PATH "Google Benchmark's sources: link normkit_benchmark statically")
set(NORMKIT_ACL_ROOT "" CACHE PATH "Arm Compute Library's Debian packages, unpacked: adds acl_traced")
set(NORMKIT_PEERS_PREFIX "" CACHE PATH "A prefix with oneDNN, libtorch and ONNX Runtime: adds normkit_peers")

# Every program then draws the same random inputs, whatever its compiler and processor.
add_compile_options(-ffp-contract=off)

file(GLOB common_sources CONFIGURE_DEPENDS common/*.cpp)
set(reference_sources Activations.cpp Contract.cpp Formulas.cpp Grouping.cpp Values.cpp)
list(TRANSFORM reference_sources PREPEND "${PROJECT_SOURCE_DIR}/tests/support/")
add_library(benchmark_common STATIC ${common_sources} ${reference_sources})
target_link_libraries(benchmark_common PUBLIC normkit::normkit Threads::Threads)
# With the C interface's objects, C and C++ calls share one library and one pool of threads.
target_link_libraries(benchmark_common PRIVATE normkit_c_objects)

# Debian's Google Benchmark is a shared library for the host, so static and cross builds compile its sources.
if(NORMKIT_GOOGLE_BENCHMARK_SOURCE)
    set(BENCHMARK_ENABLE_TESTING OFF CACHE INTERNAL "")
    set(BENCHMARK_ENABLE_INSTALL OFF CACHE INTERNAL "")
    set(BENCHMARK_ENABLE_WERROR OFF CACHE INTERNAL "")
    add_subdirectory("${NORMKIT_GOOGLE_BENCHMARK_SOURCE}" google-benchmark EXCLUDE_FROM_ALL)
    set(link_mode -static)
elseif(NOT CMAKE_CROSSCOMPILING)
    find_package(benchmark) # Only normkit_benchmark needs it.
endif()
if(TARGET benchmark::benchmark)
    file(GLOB program_sources CONFIGURE_DEPENDS program/*.cpp)
    add_executable(normkit_benchmark ${program_sources})
    target_link_libraries(normkit_benchmark PRIVATE benchmark_common benchmark::benchmark ${link_mode})
    file(GLOB workload_lists *.txt)
    list(FILTER workload_lists EXCLUDE REGEX CMakeLists)
    set_source_files_properties(program/Throughput.cpp PROPERTIES
        COMPILE_DEFINITIONS "NORMKIT_BENCHMARK_FOLDER=\"${CMAKE_CURRENT_SOURCE_DIR}\""
        OBJECT_DEPENDS "${workload_lists}")
endif()

add_executable(normkit_sweep EXCLUDE_FROM_ALL shapes/Sweep.cpp)
target_link_libraries(normkit_sweep PRIVATE benchmark_common)

add_executable(normkit_verify EXCLUDE_FROM_ALL neon/Verify.cpp)
target_link_libraries(normkit_verify PRIVATE benchmark_common)

if(CMAKE_CROSSCOMPILING AND NOT BUILD_SHARED_LIBS)
    # Static, so that the trace's addresses are the file's and no system library changes the counts.
    add_executable(normkit_traced EXCLUDE_FROM_ALL neon/Traced.cpp)
    target_link_libraries(normkit_traced PRIVATE benchmark_common -static)
    target_link_libraries(normkit_verify PRIVATE -static)
endif()

if(NORMKIT_ACL_ROOT)
    add_executable(acl_traced EXCLUDE_FROM_ALL
        neon/Traced.cpp common/CppCall.cpp common/Problem.cpp common/Workload.cpp)
    target_compile_definitions(acl_traced PRIVATE BENCHMARK_AGAINST_ACL)
    # ACL's headers come first, so they hide normkit's of the same names.
    target_include_directories(acl_traced SYSTEM PRIVATE
        "${NORMKIT_ACL_ROOT}/usr/include/aarch64-linux-gnu" "${PROJECT_SOURCE_DIR}")
    target_link_libraries(acl_traced PRIVATE "${NORMKIT_ACL_ROOT}/usr/lib/aarch64-linux-gnu/libarm_compute.so")
    target_link_options(acl_traced PRIVATE LINKER:--allow-shlib-undefined)
endif()

if(NORMKIT_PEERS_PREFIX)
    file(GLOB peer_sources CONFIGURE_DEPENDS peers/*.cpp)
    add_executable(normkit_peers EXCLUDE_FROM_ALL ${peer_sources})
    set_target_properties(normkit_peers PROPERTIES CXX_STANDARD 20) # For PyTorch's headers.
    target_include_directories(normkit_peers SYSTEM PRIVATE
        "${NORMKIT_PEERS_PREFIX}/include" "${NORMKIT_PEERS_PREFIX}/include/onnxruntime/core/session")
    # The prefix has the newer C++ library and the OpenMP library that the peers were built with.
    target_link_directories(normkit_peers PRIVATE "${NORMKIT_PEERS_PREFIX}/lib")
    target_link_libraries(normkit_peers PRIVATE benchmark_common dnnl torch_cpu c10 onnxruntime omp)
endif()

if(NORMKIT_OPENCL)
    add_subdirectory(gpu)
endif()
