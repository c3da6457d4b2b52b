# Each example is a program of its own, and a test that passes when the program exits with 0.

file(GLOB sources CONFIGURE_DEPENDS *.cpp *.c)
if(NOT NORMKIT_OPENCL)
    list(FILTER sources EXCLUDE REGEX "/cl_[^/]*$")
endif()

foreach(source IN LISTS sources)
    get_filename_component(name "${source}" NAME_WE)
    add_executable(example_${name} "${source}")
    if(source MATCHES "\\.c$")
        target_link_libraries(example_${name} PRIVATE normkit::c m Threads::Threads)
    else()
        target_link_libraries(example_${name} PRIVATE normkit::normkit)
    endif()
    add_test(NAME example_${name} COMMAND example_${name})
endforeach()
