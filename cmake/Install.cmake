# The install rules, the CMake and pkg-config descriptions, and CPack's archives.

include(CMakePackageConfigHelpers)

# The C++ headers have the same paths as Arm Compute Library's, so they get a root of their own, where they neither
# overwrite nor hide that library's. The C libraries' headers clash with nothing.
set(cxx_include_dir "${CMAKE_INSTALL_INCLUDEDIR}/normkit")
if(NOT NORMKIT_OPENCL)
    set(without_opencl PATTERN CL EXCLUDE PATTERN "Cl[A-Z]*.h" EXCLUDE)
endif()
install(DIRECTORY arm_compute DESTINATION "${cxx_include_dir}" ${without_opencl})
install(FILES ${normkit_c_headers} DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/arm_compute")
install(TARGETS normkit EXPORT normkit INCLUDES DESTINATION "${cxx_include_dir}")
install(TARGETS normkit_c normkit_c_static EXPORT normkit INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(FILES LICENSE TYPE DOC)

if(NORMKIT_TOOLS)
    install(TARGETS normkit_cli)
endif()

set(config_dir "${CMAKE_INSTALL_LIBDIR}/cmake/normkit")
install(EXPORT normkit NAMESPACE normkit:: FILE normkitTargets.cmake DESTINATION "${config_dir}")
configure_file(cmake/normkitConfig.cmake.in normkitConfig.cmake @ONLY)
# A program that follows one version's docs compiles against the later ones.
write_basic_package_version_file(normkitConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/normkitConfig.cmake" "${PROJECT_BINARY_DIR}/normkitConfigVersion.cmake"
    DESTINATION "${config_dir}")

# Installs <name>.pc. Its paths are relative to the file, so they hold under any --prefix and wherever a tarball is put.
function(normkit_install_pkg_config name cflags libs static_libs)
    file(RELATIVE_PATH pc_to_include "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
    configure_file(cmake/normkit.pc.in ${name}.pc @ONLY)
    install(FILES "${PROJECT_BINARY_DIR}/${name}.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endfunction()

set(cxx_cflags [[-I${includedir}/normkit]])
set(cxx_libs "-lnormkit -pthread -ldl")
if(NORMKIT_OPENCL)
    string(APPEND cxx_cflags " -DNORMKIT_OPENCL")
endif()
if(NORMKIT_OPENMP)
    string(APPEND cxx_libs " ${OpenMP_CXX_FLAGS}")
endif()
normkit_install_pkg_config(normkit "${cxx_cflags}" "${cxx_libs}" "")
list(JOIN normkit_cxx_runtime " -l" cxx_runtime)
normkit_install_pkg_config(normkit_c [[-I${includedir}]] -lnormkit_c "-l${cxx_runtime} -pthread -ldl")

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR TGZ DEB)
    set(CPACK_STRIP_FILES ON)
    set(CPACK_SYSTEM_NAME "${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}")
    set(CPACK_PACKAGE_VENDOR "The normkit authors")
    set(CPACK_PACKAGE_CONTACT "${CPACK_PACKAGE_VENDOR}")
    set(CPACK_PACKAGE_DESCRIPTION "The C++ and C libraries, their headers, and the normkit command.")
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
    if(NORMKIT_OPENCL)
        set(CPACK_DEBIAN_PACKAGE_SUGGESTS "opencl-clhpp-headers, ocl-icd-libopencl1, opencl-icd")
    endif()
    if(CMAKE_CROSSCOMPILING)
        # dpkg-shlibdeps cannot see a foreign architecture's packages. The toolchain file names the architecture.
        set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6, libstdc++6")
    else()
        set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
    endif()
    include(CPack)
endif()
