// OpenCL layers from threads' destructors, and from exit handlers, which may run after the driver's own.
#include "tests/process/OpenClProbe.h"

#include <cstring>
#include <thread>

namespace
{
probe::Call *call = nullptr;
normkit_layer *layer = nullptr;

void start()
{
    call = new probe::Call(probe::opencl_call());
    CHECK(call->remember().create(&layer) == NORMKIT_OK);
}

void use_layer()
{
    CHECK(call->run(layer) == NORMKIT_OK && call->is_right());
    CHECK(call->works() && call->refuses());
}

void finish()
{
    use_layer();
    // Its program has not been built, and the driver's compiler may be gone.
    const normkit_status status = probe::opencl_call(NORMKIT_LOCAL_RESPONSE).compute();
    CHECK(status == NORMKIT_OK || (status == NORMKIT_BACKEND_ERROR && std::strstr(normkit_last_error(), "exiting")));
    normkit_destroy(layer);
}

void exit_handlers()
{
    std::atexit(finish);
    start();
    std::atexit(use_layer);
}

void first_call_in_an_exit_handler()
{
    std::atexit(finish);
    std::atexit(start);
}

void thread_destructor()
{
    struct LateUser
    {
        ~LateUser() { use_layer(); }
    };
    start();
    std::thread(
        []
        {
            thread_local const LateUser before;
            use_layer();
        })
        .join();
}
} // namespace

int main()
{
    const int statuses[] = {probe::in_child(exit_handlers), probe::in_child(first_call_in_an_exit_handler),
                            probe::in_child(thread_destructor)};
    CHECK(statuses[0] == 0);
    CHECK(statuses[1] == 0);
    CHECK(statuses[2] == 0);
}
