/// @file
/// The Khronos C++ bindings, with exceptions, over an OpenCL library that is opened at run time.
///
/// Each OpenCL 1.2 entry point is given the link name of a forwarder in normkit. So a client needs no `-lOpenCL`, and
/// normkit defines no `cl*` symbol that could clash with those of a client that does link it. With GCC that holds only
/// where this header comes before Khronos's.
#pragma once

#ifndef CL_HPP_TARGET_OPENCL_VERSION
#define CL_HPP_TARGET_OPENCL_VERSION 120
#endif
#ifndef CL_HPP_MINIMUM_OPENCL_VERSION
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#endif
#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION CL_HPP_TARGET_OPENCL_VERSION
#endif
#ifndef CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_ENABLE_EXCEPTIONS
#endif

/// Calls X(name, number of parameters) for each entry point of OpenCL 1.2.
// clang-format off
#define ARM_COMPUTE_CL_ENTRY_POINTS(X) \
    X(clGetPlatformIDs, 3) X(clGetPlatformInfo, 5) X(clGetDeviceIDs, 5) X(clGetDeviceInfo, 5) \
    X(clCreateSubDevices, 5) X(clRetainDevice, 1) X(clReleaseDevice, 1) X(clCreateContext, 6) \
    X(clCreateContextFromType, 5) X(clRetainContext, 1) X(clReleaseContext, 1) X(clGetContextInfo, 5) \
    X(clRetainCommandQueue, 1) X(clReleaseCommandQueue, 1) X(clGetCommandQueueInfo, 5) X(clCreateBuffer, 5) \
    X(clCreateSubBuffer, 5) X(clCreateImage, 6) X(clRetainMemObject, 1) X(clReleaseMemObject, 1) \
    X(clGetSupportedImageFormats, 6) X(clGetMemObjectInfo, 5) X(clGetImageInfo, 5) \
    X(clSetMemObjectDestructorCallback, 3) X(clRetainSampler, 1) X(clReleaseSampler, 1) X(clGetSamplerInfo, 5) \
    X(clCreateProgramWithSource, 5) X(clCreateProgramWithBinary, 7) X(clCreateProgramWithBuiltInKernels, 5) \
    X(clRetainProgram, 1) X(clReleaseProgram, 1) X(clBuildProgram, 6) X(clCompileProgram, 9) X(clLinkProgram, 9) \
    X(clUnloadPlatformCompiler, 1) X(clGetProgramInfo, 5) X(clGetProgramBuildInfo, 6) X(clCreateKernel, 3) \
    X(clCreateKernelsInProgram, 4) X(clRetainKernel, 1) X(clReleaseKernel, 1) X(clSetKernelArg, 4) \
    X(clGetKernelInfo, 5) X(clGetKernelArgInfo, 6) X(clGetKernelWorkGroupInfo, 6) X(clWaitForEvents, 2) \
    X(clGetEventInfo, 5) X(clCreateUserEvent, 2) X(clRetainEvent, 1) X(clReleaseEvent, 1) X(clSetUserEventStatus, 2) \
    X(clSetEventCallback, 4) X(clGetEventProfilingInfo, 5) X(clFlush, 1) X(clFinish, 1) X(clEnqueueReadBuffer, 9) \
    X(clEnqueueReadBufferRect, 14) X(clEnqueueWriteBuffer, 9) X(clEnqueueWriteBufferRect, 14) \
    X(clEnqueueFillBuffer, 9) X(clEnqueueCopyBuffer, 9) X(clEnqueueCopyBufferRect, 13) X(clEnqueueReadImage, 11) \
    X(clEnqueueWriteImage, 11) X(clEnqueueFillImage, 8) X(clEnqueueCopyImage, 9) X(clEnqueueCopyImageToBuffer, 9) \
    X(clEnqueueCopyBufferToImage, 9) X(clEnqueueMapBuffer, 10) X(clEnqueueMapImage, 12) \
    X(clEnqueueUnmapMemObject, 6) X(clEnqueueMigrateMemObjects, 7) X(clEnqueueNDRangeKernel, 9) \
    X(clEnqueueNativeKernel, 10) X(clEnqueueMarkerWithWaitList, 4) X(clEnqueueBarrierWithWaitList, 4) \
    X(clGetExtensionFunctionAddressForPlatform, 2) X(clCreateImage2D, 8) X(clCreateImage3D, 10) \
    X(clEnqueueMarker, 2) X(clEnqueueWaitForEvents, 3) X(clEnqueueBarrier, 1) \
    X(clGetExtensionFunctionAddress, 1) X(clCreateCommandQueue, 4) X(clCreateSampler, 5) X(clEnqueueTask, 5)
// clang-format on

#define ARM_COMPUTE_CL_PRAGMA(text) _Pragma(#text)
#define ARM_COMPUTE_CL_RENAME(name, arity) ARM_COMPUTE_CL_PRAGMA(redefine_extname name arm_compute_##name)
ARM_COMPUTE_CL_ENTRY_POINTS(ARM_COMPUTE_CL_RENAME)
#undef ARM_COMPUTE_CL_RENAME
#undef ARM_COMPUTE_CL_PRAGMA

#include <CL/opencl.hpp>

namespace arm_compute
{
/// Whether an OpenCL library can be opened and has a platform. Without one every entry point returns an error.
bool opencl_is_available();
} // namespace arm_compute
