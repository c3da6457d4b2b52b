#include "src/core/CL/Driver.h"

#include <dlfcn.h>

namespace normkit::opencl
{
namespace
{
#define NAME(name, arity) #name,
constexpr const char *entry_point_names[] = {ARM_COMPUTE_CL_ENTRY_POINTS(NAME)};
#undef NAME

/// Those without which no layer can run. Vendors' libraries leave out some of the rest.
constexpr EntryPoint needed[] = {
    EntryPoint::clGetPlatformIDs,
    EntryPoint::clGetPlatformInfo,
    EntryPoint::clGetDeviceIDs,
    EntryPoint::clGetDeviceInfo,
    EntryPoint::clCreateContext,
    EntryPoint::clCreateCommandQueue,
    EntryPoint::clCreateBuffer,
    EntryPoint::clGetMemObjectInfo,
    EntryPoint::clBuildProgram,
    EntryPoint::clCreateProgramWithSource,
    EntryPoint::clCreateKernel,
    EntryPoint::clGetKernelWorkGroupInfo,
    EntryPoint::clSetKernelArg,
    EntryPoint::clEnqueueNDRangeKernel,
    EntryPoint::clEnqueueMapBuffer,
    EntryPoint::clEnqueueUnmapMemObject,
    EntryPoint::clFlush,
    EntryPoint::clFinish,
};

std::vector<std::string> usual_libraries()
{
#ifdef __ANDROID__
    const std::string vendor = sizeof(void *) == 8 ? "/vendor/lib64/" : "/vendor/lib/";
    return {"libOpenCL.so",          "libOpenCL-pixel.so",          "libOpenCL-car.so", "libGLES_mali.so", "libmali.so",
            vendor + "libOpenCL.so", vendor + "egl/libGLES_mali.so"};
#else
    return {"libOpenCL.so.1", "libOpenCL.so", "libmali.so"};
#endif
}

/// Fills in the library's entry points, and returns why it cannot be used, or nothing.
std::string resolve(void *library, Driver &driver)
{
    // A Pixel's library has to be switched on, and hands out its entry points itself.
    const auto enable = reinterpret_cast<void (*)()>(dlsym(library, "enableOpenCL"));
    const auto load = reinterpret_cast<void *(*)(const char *)>(dlsym(library, "loadOpenCLPointer"));
    if (enable != nullptr)
    {
        enable();
    }
    for (size_t index = 0; index < driver.functions.size(); ++index)
    {
        const char *name = entry_point_names[index];
        driver.functions[index] = load != nullptr ? load(name) : dlsym(library, name);
    }
    for (const EntryPoint entry_point : needed)
    {
        if (driver.functions[static_cast<size_t>(entry_point)] == nullptr)
        {
            return std::string("it lacks ") + entry_point_names[static_cast<size_t>(entry_point)];
        }
    }
    cl_uint platforms = 0;
    const cl_int code = reinterpret_cast<decltype(&clGetPlatformIDs)>(
        driver.functions[static_cast<size_t>(EntryPoint::clGetPlatformIDs)])(0, nullptr, &platforms);
    if (code != CL_SUCCESS)
    {
        return "it has no platform: clGetPlatformIDs failed with " + error_name(code);
    }
    return platforms == 0 ? "it has no platform" : "";
}
} // namespace

Driver open_driver(const std::vector<std::string> &libraries)
{
    Driver driver;
    for (const std::string &name : libraries)
    {
        // A library stays open even if it is passed over: drivers start threads and register exit handlers.
        void *library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
        const std::string problem = library != nullptr ? resolve(library, driver) : dlerror();
        if (problem.empty())
        {
            driver.library = name;
            return driver;
        }
        driver.tried.append("\n  ").append(name).append(": ").append(problem);
    }
    driver.functions = {};
    return driver;
}

Driver &driver()
{
    static Driver &instance = *new Driver(open_driver(usual_libraries()));
    return instance;
}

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
    throw CLError(code, std::string("OpenCL: ") + call + " failed with " + error_name(code) + details);
}
} // namespace normkit::opencl

bool arm_compute::opencl_is_available()
{
    return !normkit::opencl::driver().library.empty();
}
