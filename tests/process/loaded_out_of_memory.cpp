// `malloc` fails from each allocation on, in the library's first call and in a thread's first. The call succeeds or
// says that memory ran out, also when it was about to report another error, and the next call works.
#include "tests/process/Probe.h"

#include <atomic>
#include <cerrno>
#include <cstring>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

extern "C" void *__libc_memalign(size_t alignment, size_t size);
extern "C" void *__libc_calloc(size_t count, size_t size);
extern "C" void *__libc_realloc(void *memory, size_t size);

namespace
{
constexpr long plenty = 1L << 30;
constexpr int never_ran_out = 77;
std::atomic<long> allocations_left{plenty};

bool may_allocate()
{
    const bool is_allowed = --allocations_left >= 0;
    errno = is_allowed ? errno : ENOMEM;
    return is_allowed;
}
} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved.
extern "C" void *aligned_alloc(size_t alignment, size_t size) noexcept
{
    return may_allocate() ? __libc_memalign(alignment, size) : nullptr;
}
extern "C" void *malloc(size_t size) noexcept
{
    return aligned_alloc(alignof(max_align_t), size);
}
extern "C" int posix_memalign(void **memory, size_t alignment, size_t size) noexcept
{
    return (*memory = aligned_alloc(alignment, size)) != nullptr ? 0 : ENOMEM;
}
extern "C" void *calloc(size_t count, size_t size) noexcept
{
    return may_allocate() ? __libc_calloc(count, size) : nullptr;
}
extern "C" void *realloc(void *memory, size_t size) noexcept
{
    return may_allocate() ? __libc_realloc(memory, size) : nullptr;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

namespace
{
using Attempt = normkit_status (*)(probe::Call &);

void attempt_with(long allocations, const char *path, Attempt attempt, normkit_status usual)
{
    // Loaded, since that makes each thread's thread-local storage an allocation too.
    const probe::Library library = probe::Library::load(path);
    probe::Call call(library, "layer", NORMKIT_LAYER, {512, 768});
    bool ran_out = false;
    std::thread(
        [&]
        {
            allocations_left = allocations;
            const normkit_status status = attempt(call);
            const char *message = library.last_error();
            ran_out = allocations_left.exchange(plenty) < 0;
            CHECK(status == usual || (ran_out && status == NORMKIT_OUT_OF_MEMORY));
            CHECK(status == NORMKIT_OK || std::strlen(message) != 0);
            CHECK((status == NORMKIT_OUT_OF_MEMORY) == (std::strcmp(message, "out of memory") == 0));
            CHECK(call.remember().works() && call.refuses());
        })
        .join();
    std::exit(ran_out ? 0 : never_ran_out);
}

normkit_status compute(probe::Call &call)
{
    return call.compute();
}

normkit_status set_threads(probe::Call &call)
{
    return call.library.set_num_threads(3);
}

normkit_status set_too_many_threads(probe::Call &call)
{
    return call.library.set_num_threads(5000);
}

normkit_status pass_a_bad_option(probe::Call &call)
{
    normkit_options options = call.options;
    options.axis = 9;
    return call.library.compute(&options, call.tensors.data(), call.tensors.size());
}

normkit_status pass_a_bad_shape(probe::Call &call)
{
    static const int64_t other[] = {5, 7};
    normkit_tensor tensors[] = {call.tensors[0], call.tensors[1]};
    tensors[1].shape = other;
    return call.library.compute(&call.options, tensors, 2);
}

normkit_status pass_null(probe::Call &call)
{
    return call.library.run(nullptr, nullptr, 0);
}
} // namespace

int main(int /*argc*/, char **argv)
{
    const std::pair<Attempt, normkit_status> attempts[] = {{compute, NORMKIT_OK},
                                                           {set_threads, NORMKIT_OK},
                                                           {set_too_many_threads, NORMKIT_INVALID_ARGUMENT},
                                                           {pass_a_bad_option, NORMKIT_INVALID_ARGUMENT},
                                                           {pass_a_bad_shape, NORMKIT_INVALID_ARGUMENT},
                                                           {pass_null, NORMKIT_INVALID_ARGUMENT}};
    for (const auto &attempt : attempts)
    {
        int status = 0;
        for (long allocations = 0; status == 0; ++allocations)
        {
            probe::set_subject("attempt " + std::to_string(&attempt - attempts) + " with " +
                               std::to_string(allocations) + " allocations");
            status = probe::in_child([&] { attempt_with(allocations, argv[1], attempt.first, attempt.second); });
        }
        CHECK(WIFEXITED(status) && WEXITSTATUS(status) == never_ran_out);
    }
}
