// Calls from exit handlers and from threads' destructors, which run after the library's own if they were set up first.
#include "tests/process/Probe.h"

#include <cstring>
#include <malloc.h>
#include <pthread.h>
#include <thread>

/// Freed memory is spoiled and never used again, so that a use of it shows.
extern "C" void free(void *ptr) noexcept
{
    if (ptr != nullptr)
    {
        std::memset(ptr, 0x5a, malloc_usable_size(ptr));
    }
}

namespace
{
probe::Call *call = nullptr;

void use_library()
{
    CHECK(call->works());
    CHECK(call->refuses());
    CHECK(normkit_set_num_threads(3) == NORMKIT_OK);
    CHECK(call->works());
}

void use_library_late()
{
    CHECK(std::strchr(normkit_last_error(), 0x5a) == nullptr);
    use_library();
}

struct LateUser
{
    ~LateUser() { use_library_late(); }
};

void start()
{
    call = new probe::Call(probe::large_call());
    use_library();
}

void exit_handlers()
{
    std::atexit(use_library_late);
    static const LateUser before;
    start();
    std::atexit(use_library_late);
}

void first_call_in_an_exit_handler()
{
    std::atexit(use_library_late);
    std::atexit(start);
}

void thread_destructors()
{
    pthread_key_t early;
    pthread_key_t late;
    pthread_key_create(&early, [](void *) { use_library_late(); });
    start();
    pthread_key_create(&late, [](void *) { use_library_late(); });
    std::thread(
        [&]
        {
            thread_local const LateUser before;
            pthread_setspecific(early, &early);
            pthread_setspecific(late, &late);
            use_library();
        })
        .join();
}
} // namespace

int main()
{
    const int statuses[] = {probe::in_child(exit_handlers), probe::in_child(first_call_in_an_exit_handler),
                            probe::in_child(thread_destructors)};
    CHECK(statuses[0] == 0);
    CHECK(statuses[1] == 0);
    CHECK(statuses[2] == 0);
}
