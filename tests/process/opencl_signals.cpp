// The threads that a driver starts for normkit take none of the app's signals, and no call is a cancellation point.
#include "tests/process/OpenClProbe.h"

#include <csignal>
#include <pthread.h>

namespace
{
void wait_for_signals_after_the_first_call()
{
    probe::Call call = probe::opencl_call();
    call.remember();
    probe::await_signals_around(call, {SIGTERM, SIGINT, SIGHUP});
}

void cancel_the_first_caller()
{
    static bool has_finished = false;
    const auto call_while_cancelled = [](void * /*argument*/) -> void *
    {
        pthread_cancel(pthread_self());
        probe::Call call = probe::opencl_call();
        has_finished = call.remember().works();
        pthread_testcancel();
        return nullptr;
    };
    pthread_t thread;
    void *result = nullptr;
    CHECK(pthread_create(&thread, nullptr, call_while_cancelled, nullptr) == 0 && pthread_join(thread, &result) == 0);
    CHECK(has_finished && result == PTHREAD_CANCELED);
    CHECK(probe::opencl_call().remember().works());
}
} // namespace

int main()
{
    const int statuses[] = {probe::in_child(wait_for_signals_after_the_first_call),
                            probe::in_child(cancel_the_first_caller)};
    CHECK(statuses[0] == 0);
    CHECK(statuses[1] == 0);
}
