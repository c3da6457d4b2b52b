#include "src/core/threads/Claim.h"

#include <pthread.h>

namespace normkit
{
unsigned int process_generation()
{
    static unsigned int generation = 1; // Written only in a new child, which has one thread.
    [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++generation; });
    return generation;
}
} // namespace normkit
