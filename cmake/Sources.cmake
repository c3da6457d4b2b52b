# Reads sources.txt. Sets normkit_arch, normkit_flags and normkit_<part>_sources, gives each file its own flags,
# and undoes inherited fast-math flags in this folder and those below it.

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
    set(normkit_arch x86_64)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm)" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
    set(normkit_arch aarch64)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm$|armv[78])")
    # A 32-bit system on a 64-bit kernel calls itself aarch64.
    set(normkit_arch armv7)
else()
    set(normkit_arch other)
endif()

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS sources.txt)
file(STRINGS sources.txt lines REGEX "^[a-z]+ +(any|${normkit_arch}) ")
foreach(line IN LISTS lines)
    separate_arguments(fields UNIX_COMMAND "${line}")
    list(POP_FRONT fields part arch pattern)
    if(pattern STREQUAL "*")
        list(APPEND normkit_${part} ${fields})
    elseif(part STREQUAL "also")
        file(GLOB files CONFIGURE_DEPENDS "${pattern}")
        set_property(SOURCE ${files} APPEND PROPERTY COMPILE_OPTIONS ${fields})
    else()
        # A file's own options are the last on its command line, whatever a parent project adds to the target.
        file(GLOB files CONFIGURE_DEPENDS "${pattern}")
        set_source_files_properties(${files} PROPERTIES COMPILE_OPTIONS "${normkit_strict};${fields}")
        list(APPEND normkit_${part}_sources ${files})
    endif()
endforeach()
if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
    list(APPEND normkit_flags ${normkit_clang})
endif()

# Only another level undoes all of -Ofast, which also lets GCC add stores that race with other threads.
get_directory_property(inherited_options COMPILE_OPTIONS)
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
if("${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}} ${inherited_options}" MATCHES -Ofast)
    list(PREPEND normkit_strict -O2)
endif()
# As one group, since CMake would drop a flag that the parent project has too.
list(JOIN normkit_strict " " strict_group)
list(JOIN normkit_link " " link_group)
add_compile_options("SHELL:${strict_group}")
add_link_options("SHELL:${link_group}")
