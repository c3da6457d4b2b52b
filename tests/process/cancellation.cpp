// No call is a cancellation point: with a request pending, each finishes, and the thread goes at its own next one.
#include "tests/process/Probe.h"

#include <pthread.h>

namespace
{
constexpr int rounds = 200;
int finished_rounds = 0;

void *call_while_cancelled(void * /*argument*/)
{
    pthread_cancel(pthread_self());
    probe::Call call = probe::large_call(); // The first call reads the CPU quota.
    for (; finished_rounds < rounds; ++finished_rounds)
    {
        if (finished_rounds % 20 == 0)
        {
            // It joins the old workers. With more threads than CPUs, the caller sleeps as soon as it has to wait.
            CHECK(normkit_set_num_threads(40 + finished_rounds % 3) == NORMKIT_OK);
        }
        CHECK(call.works() && call.refuses());
    }
    pthread_testcancel();
    return nullptr;
}
} // namespace

int main()
{
    pthread_t thread;
    void *result = nullptr;
    CHECK(pthread_create(&thread, nullptr, call_while_cancelled, nullptr) == 0);
    CHECK(pthread_join(thread, &result) == 0);
    CHECK(finished_rounds == rounds);
    CHECK(result == PTHREAD_CANCELED);
    CHECK(probe::large_call().works());
}
