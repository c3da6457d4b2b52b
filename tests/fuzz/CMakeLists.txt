# libFuzzer programs, fuzz_<name>, for a Clang build with -fsanitize=fuzzer-no-link. scripts/sanitize runs them.

function(normkit_add_fuzzer name library)
    add_executable(fuzz_${name} ${name}.cpp)
    target_include_directories(fuzz_${name} PRIVATE "${PROJECT_SOURCE_DIR}")
    target_link_libraries(fuzz_${name} PRIVATE ${library})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endfunction()

normkit_add_fuzzer(Npy normkit_npy)
normkit_add_fuzzer(CInterface normkit_c_static)
if(NORMKIT_OPENCL)
    normkit_add_fuzzer(BinaryCache normkit::normkit)
    normkit_add_fuzzer(TunerFile normkit::normkit)
endif()
