# One small program for each thing that a host process can do to the C library. CTest runs them as process.<name>.

add_library(process_probe STATIC Probe.cpp)
target_include_directories(process_probe PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(process_probe PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

if(CMAKE_CROSSCOMPILING)
    # These differ by architecture. QEMU 7.2 could not run the others, which start threads in the child of a fork.
    set(sources floating_point_mode.cpp)
else()
    file(GLOB sources CONFIGURE_DEPENDS [a-z]*.cpp)
endif()

foreach(source IN LISTS sources)
    get_filename_component(name "${source}" NAME_WE)
    add_executable(process_${name} "${source}")
    target_compile_options(process_${name} PRIVATE -O0)
    target_link_libraries(process_${name} PRIVATE process_probe)
    if(name MATCHES "^loaded_")
        add_dependencies(process_${name} normkit_c)
        add_test(NAME process.${name} COMMAND process_${name} "$<TARGET_FILE:normkit_c>")
    else()
        target_link_libraries(process_${name} PRIVATE normkit::c)
        add_test(NAME process.${name} COMMAND process_${name})
    endif()
endforeach()
