#include "tests/process/Probe.h"

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <dlfcn.h>
#include <filesystem>
#include <fstream>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace probe
{
namespace
{
char current_subject[128];

template <typename Function>
void look_up(void *handle, const char *name, Function &function)
{
    function = reinterpret_cast<Function>(dlsym(handle, name));
    CHECK(function != nullptr);
}

size_t size_of(normkit_type type)
{
    return type == NORMKIT_F32 ? 4 : type == NORMKIT_F16 || type == NORMKIT_BF16 ? 2 : 1;
}
} // namespace

void check(bool holds, const char *text, const char *file, int line)
{
    if (!holds)
    {
        std::fprintf(stderr, "%s:%d: failed: %s %s\n", file, line, text, current_subject);
        _exit(1);
    }
}

void set_subject(const std::string &subject)
{
    std::snprintf(current_subject, sizeof(current_subject), "(%s)", subject.c_str());
}

Library Library::load(const char *path)
{
    Library library{};
    library.handle = dlopen(path, RTLD_NOW);
    CHECK(library.handle != nullptr);
    look_up(library.handle, "normkit_options_init", library.options_init);
    look_up(library.handle, "normkit_create", library.create);
    look_up(library.handle, "normkit_run", library.run);
    look_up(library.handle, "normkit_destroy", library.destroy);
    look_up(library.handle, "normkit_compute", library.compute);
    look_up(library.handle, "normkit_last_error", library.last_error);
    look_up(library.handle, "normkit_set_num_threads", library.set_num_threads);
    return library;
}

Call::Call(const Library &library, std::string name, normkit_kind kind, const std::vector<int64_t> &shape,
           normkit_type type, float magnitude)
    : library(library), name(std::move(name))
{
    CHECK(library.options_init(&options, sizeof(options), kind) == NORMKIT_OK);
    add(NORMKIT_INPUT, type, shape, -magnitude, 2 * magnitude);
    add(NORMKIT_OUTPUT, type, shape, 0, 0);
}

void Call::add(normkit_role role, normkit_type type, const std::vector<int64_t> &shape, float low, float high)
{
    size_t count = 1;
    for (const int64_t size : shape)
    {
        count *= size;
    }
    std::vector<char> bytes(count * size_of(type));
    uint32_t random = role + 1;
    for (size_t i = 0; i < count && low != high; ++i)
    {
        random = random * 1664525 + 1013904223;
        const float value = low + (high - low) * (static_cast<float>(random >> 8) * 0x1p-24F);
        const uint16_t narrow = (random >> 16) & 0xbfff; // Below 2 in either 16-bit type, and subnormal at times.
        std::memcpy(&bytes[i * size_of(type)], type == NORMKIT_F32 ? static_cast<const void *>(&value) : &narrow,
                    size_of(type));
    }
    _shapes.push_back(shape);
    _data.push_back(std::move(bytes));
    tensors.push_back(
        normkit_dense(role, type, _data.back().data(), static_cast<int32_t>(shape.size()), _shapes.back().data()));
}

Call &Call::with(normkit_role role, const std::vector<int64_t> &shape, normkit_type type)
{
    add(role, type, shape, 0.5F, 1.5F);
    return *this;
}

normkit_status Call::create(normkit_layer **layer) const
{
    return library.create(&options, tensors.data(), tensors.size(), layer);
}

Call &Call::remember()
{
    if (compute() != NORMKIT_OK)
    {
        check(false, library.last_error(), name.c_str(), 0);
    }
    _expected = _data[1];
    CHECK(std::any_of(_expected.begin(), _expected.end(), [](char byte) { return byte != 0; }));
    is_right();
    return *this;
}

bool Call::is_right()
{
    const bool is_same = _data[1] == _expected;
    std::memset(_data[1].data(), 0, _data[1].size());
    return is_same;
}

bool Call::refuses() const
{
    normkit_options bad = options;
    bad.epsilon = -1;
    return library.compute(&bad, tensors.data(), tensors.size()) == NORMKIT_INVALID_ARGUMENT &&
           std::strstr(library.last_error(), "epsilon") != nullptr;
}

Call large_call(const Library &library)
{
    Call call(library, "large", NORMKIT_LAYER, {512, 768});
    return std::move(call.remember());
}

std::vector<Call> every_kind(const Library &library, float magnitude)
{
    std::vector<Call> calls;
    const int64_t c = 24;
    for (const bool is_channels_last : {false, true})
    {
        const auto shape = is_channels_last ? std::vector<int64_t>{2, 45, 47, c} : std::vector<int64_t>{2, c, 45, 47};
        for (const normkit_type type : {NORMKIT_F32, NORMKIT_F16, NORMKIT_BF16, NORMKIT_S8})
        {
            const auto add = [&](const std::string &name, normkit_kind kind) -> Call &
            {
                const std::string title = name + (is_channels_last ? ", NHWC" : "") + ", type " + std::to_string(type);
                Call &call = calls.emplace_back(library, title, kind, shape, type, magnitude);
                call.options.axis = is_channels_last ? -1 : 1;
                return call;
            };
            add("batch", NORMKIT_BATCH).with(NORMKIT_MEAN, {c}).with(NORMKIT_VARIANCE, {c}).with(NORMKIT_BETA, {c});
            add("instance", NORMKIT_INSTANCE).with(NORMKIT_GAMMA, {c}).with(NORMKIT_BETA, {c});
            add("group", NORMKIT_GROUP).with(NORMKIT_GAMMA, {c}).options.groups = 3;
            add("layer", NORMKIT_LAYER).with(NORMKIT_GAMMA, {c}).options.activation = NORMKIT_GELU;
            add("RMS", NORMKIT_RMS).options.epsilon = magnitude < 1 ? 1e-42F : 1e-5F;
            add("L2", NORMKIT_L2).options.epsilon = 0;
            add("mean and deviation", NORMKIT_MEAN_STDDEV);
            add("planar YUV", NORMKIT_PLANAR_YUV).with(NORMKIT_MEAN, {c}).with(NORMKIT_VARIANCE, {c});
            if (type != NORMKIT_F32)
            {
                continue;
            }
            add("batch training", NORMKIT_BATCH).with(NORMKIT_RUNNING_MEAN, {c}).with(NORMKIT_RUNNING_VARIANCE, {c});
            add("residuals", NORMKIT_LAYER).with(NORMKIT_RESIDUAL_BEFORE, shape).with(NORMKIT_RESIDUAL_AFTER, shape);
            add("fuse", NORMKIT_FUSE_BATCH).with(NORMKIT_MEAN, {c}).with(NORMKIT_VARIANCE, {c}).with(NORMKIT_BIAS, {c});
            add("activation", NORMKIT_ACTIVATION).options.activation = NORMKIT_SWISH;
            add("multiply", NORMKIT_MULTIPLY).with(NORMKIT_FACTOR, shape);
            for (const normkit_window window : {NORMKIT_ACROSS_CHANNELS, NORMKIT_ALONG_WIDTH, NORMKIT_OVER_PLANE})
            {
                add("local response " + std::to_string(window), NORMKIT_LOCAL_RESPONSE).options.window = window;
            }
        }
    }
    calls.emplace_back(library, "one long row", NORMKIT_LAYER, std::vector<int64_t>{1, 300000}, NORMKIT_F32, magnitude);
    calls.emplace_back(library, "one short row", NORMKIT_RMS, std::vector<int64_t>{1, 37}, NORMKIT_F32, magnitude);
    return calls;
}

std::vector<pid_t> workers()
{
    std::vector<pid_t> ids;
    for (const auto &task : std::filesystem::directory_iterator("/proc/self/task"))
    {
        if (std::string name; std::ifstream(task.path() / "comm") >> name && name == "normkit")
        {
            ids.push_back(std::stoi(task.path().filename()));
        }
    }
    return ids;
}

void await_signals_around(Call &call, const std::vector<int> &signals)
{
    for (const int signal : signals)
    {
        sigset_t awaited;
        sigemptyset(&awaited);
        sigaddset(&awaited, signal);
        pthread_sigmask(SIG_BLOCK, &awaited, nullptr);
        kill(getpid(), signal);
        CHECK(call.works());
        const timespec limit{20, 0};
        CHECK(sigtimedwait(&awaited, nullptr, &limit) == signal);
    }
}

bool eventually(const std::function<bool()> &condition)
{
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
    while (!condition())
    {
        if (std::chrono::steady_clock::now() > deadline)
        {
            return false;
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return true;
}

int in_child(const std::function<void()> &body)
{
    const pid_t child = fork();
    if (child == 0)
    {
        alarm(60);
        body();
        std::exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    return status;
}
} // namespace probe
