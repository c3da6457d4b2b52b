#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

/// What the mock driver has been asked, and how it is to behave. Its function `mock_state` returns it.
struct MockState
{
    static constexpr size_t page_size = 4096;

    std::map<std::string, int> calls; ///< By entry point, but for the next.
    std::set<std::string> releases;
    std::vector<std::string> violations; ///< Of OpenCL's specification and those of its extensions.
    int live_objects = 0;
    int live_buffers = 0;
    std::map<void *, std::set<void *>> launched_buffers; ///< The kernels' arguments, by queue.
    size_t largest_work_group = 0;                       ///< Of any launch.
    unsigned long long last_buffer_flags = 0;
    std::set<size_t> work_groups;     ///< The sizes of all launches'.
    std::vector<std::string> sources; ///< Of all programs.
    struct
    {
        unsigned int type = 0;
        unsigned int cache_policy = 0;
        bool is_consistent_with_host = false;
        void *pointer = nullptr;
        int descriptor = -1;
        void *buffer = nullptr;
    } last_import;

    // The last platform's GPU:
    std::string name = "Mali-G78 mock";
    std::string version = "OpenCL 1.2 mock";
    // All the devices:
    std::string extensions;
    std::string profile = "FULL_PROFILE";
    unsigned int address_bits = 64;
    size_t max_parameter_size = 1024;
    size_t local_memory = 32768;     ///< The least of the full profile.
    size_t max_work_items = 64;      ///< In a work-group.
    size_t kernel_work_items = 48;   ///< The most that any kernel allows.
    unsigned int float_features = 6; ///< CL_FP_INF_NAN and CL_FP_ROUND_TO_NEAREST.
    unsigned int compute_units = 8;
    bool is_little_endian = true;
    bool shares_host_memory = true;
    bool knows_consistency_property = false; ///< As Arm's drivers since revision 5 of its import do.
    size_t qualcomm_padding = 0;
    size_t hardware_buffer_size = 0;

    std::function<void(const char *call)> on_call;

    int calls_until_failure = -1; ///< Releases do not count, and never fail.
    std::string failed_call;
    std::string build_log; ///< Unless it is empty, builds from source fail.
    std::string driver_version = "r32p1";
    bool refuses_binaries = false;
    size_t fastest_work_group = 0; ///< Launches with this size take half the time of the others.
};
