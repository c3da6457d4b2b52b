#include "src/core/CL/Driver.h"

#include "src/core/threads/Claim.h"
#include "src/core/threads/Immortal.h"

#include <cstdlib>
#include <dlfcn.h>

namespace normkit::opencl
{
namespace
{
#define NAME(name) #name,
constexpr const char *entry_point_names[] = {NORMKIT_CL_ENTRY_POINTS(NAME)};
#undef NAME

/// The `process_generation` in which a library is being opened, or was; else 0.
std::atomic<unsigned int> driver_generation{0};

// At exit, static objects are destroyed before any `gnu::destructor` runs. In `dlclose` it is the other way round, but
// for those with a priority, which run last.
enum class Life
{
    Unopened,
    Open,
    Exiting,
    Unloading
};
std::atomic<Life> life{Life::Unopened};

std::atomic<bool> has_lost_compiler{false};

void end_life(Life end)
{
    Life open = Life::Open;
    life.compare_exchange_strong(open, end);
}

[[gnu::destructor]] void notice_unloading()
{
    end_life(Life::Unloading);
}

Driver open_usual_driver()
{
#ifdef __ANDROID__
    std::vector<std::string> libraries = {"libOpenCL.so", "libOpenCL-pixel.so", "libOpenCL-car.so", "libGLES_mali.so",
                                          "libmali.so"};
    for (const char *root : {"/vendor", "/system/vendor", "/system"})
    {
        for (const char *name : {"libOpenCL.so", "egl/libGLES_mali.so"})
        {
            libraries.push_back(std::string(root) + (sizeof(void *) == 8 ? "/lib64/" : "/lib/") + name);
        }
    }
    libraries.emplace_back(own_process);
    return open_driver(libraries, "libvndksupport.so");
#else
    return open_driver({"libOpenCL.so.1", "libOpenCL.so", "libmali.so", own_process});
#endif
}

/// Returns why it cannot, or nothing. A library stays open even if it is passed over: drivers start threads and
/// register exit handlers.
std::string load(const std::string &name, const char *vendor_support, Driver &driver)
{
    constexpr int flags = RTLD_NOW | RTLD_LOCAL;
    driver.handle = dlopen(name != own_process ? name.c_str() : nullptr, flags);
    if (driver.handle != nullptr)
    {
        return {};
    }
    const char *error = dlerror();
    std::string problem = error != nullptr ? error : "dlopen failed";
    if (vendor_support == nullptr)
    {
        return problem;
    }
    // A process that an app starts has the default linker namespace, from which only this reaches vendors' libraries.
    constexpr const char *loader_name = "android_load_sphal_library";
    void *loader = dlsym(RTLD_DEFAULT, loader_name);
    if (void *support = loader == nullptr ? dlopen(vendor_support, flags) : nullptr)
    {
        loader = dlsym(support, loader_name);
    }
    if (loader == nullptr)
    {
        return problem;
    }
    driver.handle = reinterpret_cast<void *(*)(const char *, int)>(loader)(name.c_str(), flags);
    return driver.handle != nullptr ? "" : problem + "; nor is it in the sphal namespace";
}

/// Fills in the library's entry points, and returns why it cannot be used, or nothing.
std::string resolve(Driver &driver)
{
    // A Pixel's library has to be switched on.
    if (void *enable = dlsym(driver.handle, "enableOpenCL"))
    {
        reinterpret_cast<void (*)()>(enable)();
    }
    for (size_t index = 0; index < driver.functions.size(); ++index)
    {
        driver.functions[index] = driver.find(entry_point_names[index]);
        if (driver.functions[index] == nullptr && index + 1 != driver.functions.size())
        {
            return std::string("it lacks ") + entry_point_names[index];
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

void *Driver::find(const char *name) const
{
    if (handle == nullptr)
    {
        return nullptr;
    }
    // A Pixel's library hands out its entry points itself.
    void *pixel = dlsym(handle, "loadOpenCLPointer");
    void *function = pixel != nullptr ? reinterpret_cast<void *(*)(const char *)>(pixel)(name) : nullptr;
    return function != nullptr ? function : dlsym(handle, name);
}

Driver open_driver(const std::vector<std::string> &libraries, const char *vendor_support)
{
    const CancellationDeferred deferred;
    const ThreadsMayStart guard;
    std::string tried;
    for (const std::string &name : libraries)
    {
        Driver driver{{}, nullptr, name, tried};
        std::string problem = load(name, vendor_support, driver);
        problem = problem.empty() ? resolve(driver) : problem;
        if (problem.empty())
        {
            return driver;
        }
        tried.append("\n  ").append(name).append(": ").append(problem);
    }
    return {{}, nullptr, {}, tried};
}

Driver &driver()
{
    // A child that is forked meanwhile must not wait for this to finish, so the generation is noted first.
    if (life == Life::Unopened)
    {
        unsigned int none = 0;
        driver_generation.compare_exchange_strong(none, process_generation());
    }
    static Immortal<Driver> instance(open_usual_driver());
    static const struct Lifetime
    {
        Lifetime() { life = Life::Open; }
        ~Lifetime() { end_life(Life::Exiting); }
    } lifetime;
    return instance.value;
}

bool is_forked_child()
{
    const unsigned int generation = driver_generation.load(std::memory_order_relaxed);
    return generation != 0 && generation != process_generation() &&
           (life == Life::Unopened || driver().handle != nullptr);
}

bool is_being_unloaded()
{
    return life == Life::Unloading && !is_forked_child();
}

CompilerUse::CompilerUse()
{
    if (has_lost_compiler || life == Life::Exiting)
    {
        throw DriverError(CL_COMPILER_NOT_AVAILABLE,
                          "the layer needs a new program, but the process is exiting and the driver's compiler may be "
                          "gone. Configure the layer earlier");
    }
}

CompilerUse::~CompilerUse()
{
    std::atexit([] { has_lost_compiler = true; });
}

Owned<cl_device_id> retained(cl_device_id device)
{
    CHECKED(clRetainDevice, device);
    return Owned<cl_device_id>(device);
}

Owned<cl_context> retained(cl_context context)
{
    CHECKED(clRetainContext, context);
    return Owned<cl_context>(context);
}

Owned<cl_command_queue> retained(cl_command_queue queue)
{
    CHECKED(clRetainCommandQueue, queue);
    return Owned<cl_command_queue>(queue);
}

Owned<cl_program> retained(cl_program program)
{
    CHECKED(clRetainProgram, program);
    return Owned<cl_program>(program);
}
} // namespace normkit::opencl
