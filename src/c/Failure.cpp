#include "src/c/Failure.h"

#include "src/core/plan/Error.h"

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <pthread.h>

namespace normkit::c
{
namespace
{
constexpr char out_of_memory[] = "out of memory";

// Each thread's message is under a POSIX key. A `thread_local` would be gone in an exit handler, and its first use in a
// loaded library allocates, and aborts if that fails.

/// The key plus 1, or 0 while there is none.
std::atomic<uintptr_t> message_key{0};

void free_message(void *message)
{
    if (message != out_of_memory)
    {
        std::free(message);
    }
}

/// When the library is unloaded, or else after the exit handlers. A later failure makes another.
[[gnu::destructor]] void delete_message_key()
{
    if (const uintptr_t key = message_key.exchange(0))
    {
        free_message(pthread_getspecific(key - 1));
        pthread_key_delete(key - 1);
    }
}

normkit_status report(normkit_status status, const char *text) noexcept
{
    if (pthread_key_t made{}; message_key == 0 && pthread_key_create(&made, free_message) == 0)
    {
        if (uintptr_t none = 0; !message_key.compare_exchange_strong(none, made + uintptr_t{1}))
        {
            pthread_key_delete(made);
        }
    }
    if (const uintptr_t key = message_key)
    {
        char *const copy = text != out_of_memory ? strdup(text) : nullptr;
        void *const earlier = pthread_getspecific(key - 1);
        const bool is_kept = pthread_setspecific(key - 1, copy != nullptr ? copy : out_of_memory) == 0;
        free_message(is_kept ? earlier : copy);
        return is_kept && copy != nullptr ? status : NORMKIT_OUT_OF_MEMORY;
    }
    return status;
}
} // namespace

normkit_status report_current_exception() noexcept
{
    try
    {
        throw;
    }
    catch (const Error &error)
    {
        return report(error.cause() == Error::Cause::Argument  ? NORMKIT_INVALID_ARGUMENT
                      : error.cause() == Error::Cause::Strides ? NORMKIT_UNSUPPORTED_STRIDES
                                                               : NORMKIT_BACKEND_ERROR,
                      error.what());
    }
    catch (const std::bad_alloc &)
    {
        return report(NORMKIT_OUT_OF_MEMORY, out_of_memory);
    }
    catch (const std::exception &error)
    {
        // What is thrown as a plain `std::runtime_error` is a refusal too. Drivers and the system throw subclasses.
        const bool is_refusal = typeid(error) == typeid(std::runtime_error);
        return report(is_refusal ? NORMKIT_INVALID_ARGUMENT : NORMKIT_BACKEND_ERROR, error.what());
    }
    catch (...)
    {
        return report(NORMKIT_BACKEND_ERROR, "an exception of an unknown type");
    }
}

void refuse_null(const char *function, const char *argument)
{
    fail("%s: %s is null", function, argument);
}
} // namespace normkit::c

const char *normkit_last_error()
{
    const uintptr_t key = normkit::c::message_key;
    const void *message = key != 0 ? pthread_getspecific(key - 1) : nullptr;
    return message != nullptr ? static_cast<const char *>(message) : "";
}
