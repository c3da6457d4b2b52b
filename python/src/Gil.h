#pragma once

#include <nanobind/nanobind.h>

#include <unistd.h>

namespace normkit::python
{
/// Releases the GIL for its lifetime.
///
/// Python before 3.14 ends a daemon thread that asks for the GIL back during shutdown by unwinding its stack. With
/// nanobind's own guard that aborts the process. Here the thread sleeps until the process has gone, as in 3.14.
class GilRelease
{
public:
    GilRelease() = default;
    GilRelease(const GilRelease &) = delete;
    GilRelease &operator=(const GilRelease &) = delete;

    ~GilRelease()
    {
        try
        {
            PyEval_RestoreThread(_state);
        }
        catch (...)
        {
            for (;;)
            {
                pause();
            }
        }
    }

private:
    PyThreadState *_state = PyEval_SaveThread();
};
} // namespace normkit::python
