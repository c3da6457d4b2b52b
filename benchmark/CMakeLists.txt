# The benchmarks' programs. README.md gives the commands that configure and run them.

set(NORMKIT_ACL_ROOT "" CACHE PATH "Arm Compute Library's Debian packages, unpacked: adds acl_traced")
set(NORMKIT_PEERS_PREFIX "" CACHE PATH "A prefix with oneDNN, libtorch and ONNX Runtime: adds normkit_peers")

# Every program then draws the same random inputs, whatever its compiler and processor.
add_compile_options(-ffp-contract=off)

file(GLOB common_sources CONFIGURE_DEPENDS common/*.cpp)
set(reference_sources Activations.cpp Contract.cpp Formulas.cpp Gradients.cpp Grouping.cpp Values.cpp)
list(TRANSFORM reference_sources PREPEND "${PROJECT_SOURCE_DIR}/tests/support/")
add_library(benchmark_common STATIC ${common_sources} ${reference_sources})
target_link_libraries(benchmark_common PUBLIC normkit::normkit Threads::Threads)
# With the C interface's objects, C and C++ calls share one library and one pool of threads.
target_link_libraries(benchmark_common PRIVATE normkit_c_objects)

file(GLOB program_sources CONFIGURE_DEPENDS program/*.cpp)
add_executable(normkit_benchmark ${program_sources})
target_link_libraries(normkit_benchmark PRIVATE benchmark_common)
if(CMAKE_CROSSCOMPILING AND NOT BUILD_SHARED_LIBS AND NOT ANDROID)
    # It then runs on any board, a trace's addresses are the file's, and no system library changes the counts.
    target_link_libraries(normkit_benchmark PRIVATE -static)
endif()

if(NORMKIT_ACL_ROOT)
    add_executable(acl_traced EXCLUDE_FROM_ALL
        program/Trace.cpp common/Calls.cpp common/Problem.cpp common/Workload.cpp)
    target_compile_definitions(acl_traced PRIVATE BENCHMARK_AGAINST_ACL)
    # ACL's headers come first, so they hide normkit's of the same names.
    target_include_directories(acl_traced SYSTEM PRIVATE
        "${NORMKIT_ACL_ROOT}/usr/include/aarch64-linux-gnu" "${PROJECT_SOURCE_DIR}")
    target_link_libraries(acl_traced PRIVATE "${NORMKIT_ACL_ROOT}/usr/lib/aarch64-linux-gnu/libarm_compute.so")
    target_link_options(acl_traced PRIVATE LINKER:--allow-shlib-undefined)
endif()

if(NORMKIT_PEERS_PREFIX)
    file(GLOB peer_sources CONFIGURE_DEPENDS peers/*.cpp)
    add_executable(normkit_peers EXCLUDE_FROM_ALL ${program_sources} ${peer_sources})
    target_compile_definitions(normkit_peers PRIVATE BENCHMARK_WITH_PEERS)
    set_target_properties(normkit_peers PROPERTIES CXX_STANDARD 20) # For PyTorch's headers.
    target_include_directories(normkit_peers SYSTEM PRIVATE
        "${NORMKIT_PEERS_PREFIX}/include" "${NORMKIT_PEERS_PREFIX}/include/onnxruntime/core/session")
    # The prefix has the newer C++ library and the OpenMP library that the peers were built with.
    target_link_directories(normkit_peers PRIVATE "${NORMKIT_PEERS_PREFIX}/lib")
    target_link_libraries(normkit_peers PRIVATE benchmark_common dnnl torch_cpu c10 onnxruntime omp)
endif()

if(NORMKIT_OPENCL)
    add_executable(normkit_gpu_benchmark gpu/main.cpp)
    target_link_libraries(normkit_gpu_benchmark PRIVATE benchmark_common)
    install(PROGRAMS board/run DESTINATION . COMPONENT board EXCLUDE_FROM_ALL)
    install(TARGETS normkit_benchmark normkit_gpu_benchmark DESTINATION . COMPONENT board EXCLUDE_FROM_ALL)
endif()
