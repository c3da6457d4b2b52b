/// @file
/// Scopes that keep the app's signals and cancellation requests away from normkit's waits and threads.
#pragma once

#include <csignal>
#include <initializer_list>
#include <pthread.h>

namespace normkit
{
/// While it exists, `pthread_cancel` of this thread is put off. A wait or a file operation would otherwise unwind the
/// stack under the threads that are using it. Bionic has no cancellation.
class CancellationDeferred
{
public:
    CancellationDeferred(const CancellationDeferred &) = delete;
    CancellationDeferred &operator=(const CancellationDeferred &) = delete;

#ifdef PTHREAD_CANCEL_DISABLE
    CancellationDeferred()
    {
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &_saved);
    }
    ~CancellationDeferred()
    {
        pthread_setcancelstate(_saved, &_saved);
    }

private:
    int _saved = PTHREAD_CANCEL_ENABLE;
#else
    CancellationDeferred() {}
#endif
};

/// While it exists, this thread blocks asynchronous signals, and the threads that it starts block them for good. They
/// then cannot take a signal that the app blocks in order to wait for it. Faults still reach the app's handlers.
class SignalsBlocked
{
public:
    SignalsBlocked()
    {
        sigset_t asynchronous;
        sigfillset(&asynchronous);
        for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS})
        {
            sigdelset(&asynchronous, fault);
        }
        pthread_sigmask(SIG_SETMASK, &asynchronous, &_saved);
    }
    SignalsBlocked(const SignalsBlocked &) = delete;
    SignalsBlocked &operator=(const SignalsBlocked &) = delete;
    ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &_saved, nullptr); }

private:
    sigset_t _saved;
};
} // namespace normkit
