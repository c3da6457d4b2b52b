#include "src/core/CL/Driver.h"

#include <CL/cl_ext.h>

namespace normkit::opencl
{
std::string error_name(cl_int code)
{
    // Indexed by -code. OpenCL 1.2 leaves 20 to 29 unused.
    constexpr int first_invalid = 30;
    static constexpr const char *failures[] = {"SUCCESS",
                                               "DEVICE_NOT_FOUND",
                                               "DEVICE_NOT_AVAILABLE",
                                               "COMPILER_NOT_AVAILABLE",
                                               "MEM_OBJECT_ALLOCATION_FAILURE",
                                               "OUT_OF_RESOURCES",
                                               "OUT_OF_HOST_MEMORY",
                                               "PROFILING_INFO_NOT_AVAILABLE",
                                               "MEM_COPY_OVERLAP",
                                               "IMAGE_FORMAT_MISMATCH",
                                               "IMAGE_FORMAT_NOT_SUPPORTED",
                                               "BUILD_PROGRAM_FAILURE",
                                               "MAP_FAILURE",
                                               "MISALIGNED_SUB_BUFFER_OFFSET",
                                               "EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST",
                                               "COMPILE_PROGRAM_FAILURE",
                                               "LINKER_NOT_AVAILABLE",
                                               "LINK_PROGRAM_FAILURE",
                                               "DEVICE_PARTITION_FAILED",
                                               "KERNEL_ARG_INFO_NOT_AVAILABLE"};
    static constexpr const char *invalid[] = {"VALUE",
                                              "DEVICE_TYPE",
                                              "PLATFORM",
                                              "DEVICE",
                                              "CONTEXT",
                                              "QUEUE_PROPERTIES",
                                              "COMMAND_QUEUE",
                                              "HOST_PTR",
                                              "MEM_OBJECT",
                                              "IMAGE_FORMAT_DESCRIPTOR",
                                              "IMAGE_SIZE",
                                              "SAMPLER",
                                              "BINARY",
                                              "BUILD_OPTIONS",
                                              "PROGRAM",
                                              "PROGRAM_EXECUTABLE",
                                              "KERNEL_NAME",
                                              "KERNEL_DEFINITION",
                                              "KERNEL",
                                              "ARG_INDEX",
                                              "ARG_VALUE",
                                              "ARG_SIZE",
                                              "KERNEL_ARGS",
                                              "WORK_DIMENSION",
                                              "WORK_GROUP_SIZE",
                                              "WORK_ITEM_SIZE",
                                              "GLOBAL_OFFSET",
                                              "EVENT_WAIT_LIST",
                                              "EVENT",
                                              "OPERATION",
                                              "GL_OBJECT",
                                              "BUFFER_SIZE",
                                              "MIP_LEVEL",
                                              "GLOBAL_WORK_SIZE",
                                              "PROPERTY",
                                              "IMAGE_DESCRIPTOR",
                                              "COMPILER_OPTIONS",
                                              "LINKER_OPTIONS",
                                              "DEVICE_PARTITION_COUNT"};
    const size_t index = 0U - static_cast<cl_uint>(code);
    if (index < std::size(failures))
    {
        return std::string("CL_") + failures[index];
    }
    if (index - first_invalid < std::size(invalid))
    {
        return std::string("CL_INVALID_") + invalid[index - first_invalid];
    }
    return code == CL_PLATFORM_NOT_FOUND_KHR ? "CL_PLATFORM_NOT_FOUND_KHR" : "error " + std::to_string(code);
}

void fail_call(const char *call, cl_int code, const std::string &details)
{
    refuse_forked_child();
    throw DriverError(code, std::string(call) + " failed with " + error_name(code) + details);
}

void refuse_forked_child()
{
    if (is_forked_child())
    {
        throw DriverError(CL_INVALID_OPERATION,
                          "this process was forked from one that had used OpenCL, and drivers do not survive a fork. "
                          "Use the CPU back end, fork first, or start the child with exec (in Python, \"spawn\")");
    }
}
} // namespace normkit::opencl
