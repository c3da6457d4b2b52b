// `dlclose` releases the default queue, with its programs and buffers, and the library can then be loaded again.
#define CL_TARGET_OPENCL_VERSION 120
#include "tests/process/OpenClProbe.h"

#include <CL/cl.h>

#include <dlfcn.h>

#define FOUND(library, name) reinterpret_cast<decltype(&(name))>(dlsym(library, #name))

int main(int /*argc*/, char **argv)
{
    void *opencl = dlopen("libOpenCL.so.1", RTLD_NOW);
    CHECK(opencl != nullptr);
    for (int round = 0; round < 3; ++round)
    {
        const probe::Library library = probe::Library::load(argv[1]);
        CHECK(probe::opencl_call(NORMKIT_LAYER, library).remember().works());
        void *queue = nullptr;
        CHECK(FOUND(library.handle, normkit_get_opencl_queue)(&queue) == NORMKIT_OK);
        cl_context context = nullptr;
        FOUND(opencl, clGetCommandQueueInfo)
        (static_cast<cl_command_queue>(queue), CL_QUEUE_CONTEXT, sizeof(void *), &context, nullptr);
        CHECK(FOUND(opencl, clRetainContext)(context) == CL_SUCCESS);
        CHECK(FOUND(opencl, clFinish)(static_cast<cl_command_queue>(queue)) == CL_SUCCESS);

        CHECK(dlclose(library.handle) == 0);
        CHECK(dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD) == nullptr);
        CHECK(probe::eventually(
            [&]
            {
                cl_uint references = 0;
                FOUND(opencl, clGetContextInfo)
                (context, CL_CONTEXT_REFERENCE_COUNT, sizeof(references), &references, nullptr);
                return references == 1;
            }));
        FOUND(opencl, clReleaseContext)(context);
    }
}
