#pragma once

/// @file
/// What the mock driver's files share.

#define CL_TARGET_OPENCL_VERSION 120
#include "tests/opencl/mock/MockState.h"

#include <CL/cl_ext.h>

#include <cstring>
#include <unistd.h>

#pragma GCC visibility push(hidden) // Each library that is made from these files has a state of its own.
inline MockState state;

/// What only a buffer has. Its size is the object's number.
struct Memory
{
    cl_mem_flags flags = 0;
    char *host = nullptr; ///< Memory of the client's that it lies in.
    void *parent = nullptr;
    size_t offset = 0;
    bool is_arm_import = false;
    int num_maps = 0;
};

/// Stands for every kind of object.
struct Object
{
    int references = 1;
    void *context = nullptr;
    void *device = nullptr;
    cl_ulong number = 0; ///< A queue's properties, an event's duration, or whether a program is from a binary.
    std::vector<char> bytes;
    Memory memory{};
    std::map<cl_uint, void *> arguments{};   ///< A kernel's buffers.
    std::map<cl_uint, size_t> local_sizes{}; ///< Of its arguments in local memory.
};

inline std::set<void *> buffers;

/// A real driver would hang: its threads are gone.
inline void abort_if_forked()
{
    static const pid_t first_user = getpid();
    if (getpid() != first_user)
    {
        std::abort();
    }
}

/// Notes that a specification was broken, and returns the error.
inline cl_int violation(const char *rule, cl_int code)
{
    state.violations.emplace_back(rule);
    return code;
}

inline Object &object(void *handle)
{
    return *static_cast<Object *>(handle);
}

inline cl_int enter(const char *call)
{
    abort_if_forked();
    ++state.calls[call];
    if (state.on_call)
    {
        state.on_call(call);
    }
    if (state.calls_until_failure >= 0 && state.calls_until_failure-- == 0)
    {
        state.failed_call = call;
        return CL_OUT_OF_RESOURCES;
    }
    return CL_SUCCESS;
}

template <typename Handle>
Handle make(const char *call, cl_int *error, Object contents)
{
    const cl_int code = call != nullptr ? enter(call) : CL_SUCCESS;
    if (error != nullptr)
    {
        *error = code;
    }
    state.live_objects += code == CL_SUCCESS ? 1 : 0;
    return code == CL_SUCCESS ? reinterpret_cast<Handle>(new Object(std::move(contents))) : nullptr;
}

inline cl_int retain(const char *call, void *handle)
{
    const cl_int code = enter(call);
    object(handle).references += code == CL_SUCCESS ? 1 : 0;
    return code;
}

inline cl_int release(const char *call, void *handle)
{
    abort_if_forked();
    state.releases.insert(call);
    if (--object(handle).references == 0)
    {
        const Memory memory = object(handle).memory;
        if (memory.num_maps != 0)
        {
            violation("a buffer was released while it was mapped", CL_SUCCESS);
        }
        state.live_buffers -= static_cast<int>(buffers.erase(handle));
        delete &object(handle);
        --state.live_objects;
        if (memory.parent != nullptr)
        {
            release(call, memory.parent);
        }
    }
    return CL_SUCCESS;
}

/// The bytes that a `clGet*Info` returns.
struct Answer : std::string
{
    Answer(const char *text) : std::string(text, std::strlen(text) + 1) {}
    template <typename T>
    Answer(T value)
        : std::string(reinterpret_cast<const char *>(&value), sizeof(T)) // NOLINT(bugprone-sizeof-expression)
    {
    }
};

inline cl_int answer(const char *call, const std::map<cl_uint, Answer> &answers, cl_uint name, size_t room, void *value,
                     size_t *size)
{
    if (const cl_int code = enter(call))
    {
        return code;
    }
    const auto found = answers.find(name);
    if (found == answers.end() || (value != nullptr && room < found->second.size()))
    {
        return CL_INVALID_VALUE;
    }
    if (value != nullptr)
    {
        std::memcpy(value, found->second.data(), found->second.size());
    }
    if (size != nullptr)
    {
        *size = found->second.size();
    }
    return CL_SUCCESS;
}
#pragma GCC visibility pop

#define QUESTION cl_uint name, size_t room, void *value, size_t *size
#define ANSWER(...) return answer(__func__, {__VA_ARGS__}, name, room, value, size)
#define WAIT_LIST cl_uint, const cl_event *, cl_event *
