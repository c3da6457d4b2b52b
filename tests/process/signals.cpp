// Workers take none of the app's signals, and handlers that interrupt the caller disturb nothing.
#include "tests/process/Probe.h"

#include <atomic>
#include <csignal>
#include <sys/time.h>
#include <unistd.h>

namespace
{
std::atomic<int> interruptions{0};

void interrupt_the_caller(probe::Call &call)
{
    struct sigaction action = {}; // Without SA_RESTART.
    action.sa_handler = [](int /*signal*/)
    {
        CHECK(gettid() == getpid());
        ++interruptions;
    };
    sigaction(SIGALRM, &action, nullptr);
    const itimerval often{{0, 100}, {0, 100}};
    setitimer(ITIMER_REAL, &often, nullptr);
    while (interruptions < 500)
    {
        CHECK(call.works());
    }
}
} // namespace

int main()
{
    CHECK(normkit_set_num_threads(4) == NORMKIT_OK);
    probe::Call call = probe::large_call();
    CHECK(probe::eventually([] { return probe::workers().size() == 3; }));

    sigset_t own;
    pthread_sigmask(SIG_BLOCK, nullptr, &own);
    CHECK(sigismember(&own, SIGALRM) == 0);
    probe::await_signals_around(call, {SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGPIPE, SIGRTMIN + 1});
    interrupt_the_caller(call);
}
