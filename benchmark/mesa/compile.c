// Builds OpenCL C files on the first device, so that its compiler prints their statistics. A file's first line is a
// comment that holds its build options. This is C and stands alone, so that it cross-compiles in one command.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

// Mesa's stand-in for a Mali lacks these requests of libdrm, and the driver gives up unless they succeed.
#define SUCCEEDS(name)                                                                                                 \
    int name(void)                                                                                                     \
    {                                                                                                                  \
        return 0;                                                                                                      \
    }
SUCCEEDS(drmSyncobjImportSyncFile)
SUCCEEDS(drmSyncobjWait)
SUCCEEDS(drmSyncobjTimelineWait)

int drmSyncobjExportSyncFile(int device, unsigned int object, int *file)
{
    (void)device, (void)object;
    *file = open("/dev/null", O_RDONLY);
    return 0;
}

static char text[1 << 20];

static void require(int condition, const char *failure)
{
    if (!condition)
    {
        fprintf(stderr, "error: %s\n", failure);
        exit(1);
    }
}

static void compile(cl_context context, cl_device_id device, const char *path)
{
    fprintf(stderr, "FILE %s\n", path);
    FILE *file = fopen(path, "r");
    char options[1024];
    require(file != NULL && fscanf(file, "//%1023[^\n]", options) == 1, "the file has no line of options");
    const size_t size = fread(text, 1, sizeof(text), file);
    require(feof(file) && fclose(file) == 0, "the file cannot be read whole");

    const char *source = text;
    cl_program program = clCreateProgramWithSource(context, 1, &source, &size, NULL);
    if (clBuildProgram(program, 1, &device, options, NULL, NULL) != CL_SUCCESS)
    {
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof(text), text, NULL);
        require(0, text);
    }
    cl_kernel kernel = NULL;
    cl_ulong bytes = 0;
    require(clCreateKernelsInProgram(program, 1, &kernel, NULL) == CL_SUCCESS, "a file must have one kernel");
    require(clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_PRIVATE_MEM_SIZE, sizeof(bytes), &bytes, NULL) ==
                CL_SUCCESS,
            "the kernel's private memory is unknown");
    fprintf(stderr, "PRIVATE %lu\n", (unsigned long)bytes);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
}

int main(int argc, char **argv)
{
    cl_platform_id platform = NULL;
    cl_device_id device = NULL;
    require(clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS &&
                clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) == CL_SUCCESS,
            "there is no OpenCL device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    require(context != NULL, "the device gives no context");
    for (int index = 1; index < argc; ++index)
    {
        compile(context, device, argv[index]);
    }
    return 0;
}
