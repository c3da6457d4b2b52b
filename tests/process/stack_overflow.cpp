// On a stack that is too small, a call faults on the guard page. It never writes to what lies beyond.
#include "tests/process/Fiber.h"

#include <csignal>
#include <sys/wait.h>

namespace
{
constexpr int hit_the_guard = 77;
const probe::Fiber *fiber = nullptr;

void call_on_a_stack_of(size_t size, probe::Call &call)
{
    static std::vector<char> signal_stack(128 << 10);
    const stack_t alternative{signal_stack.data(), 0, signal_stack.size()};
    sigaltstack(&alternative, nullptr);
    struct sigaction action = {};
    action.sa_flags = SA_ONSTACK;
    action.sa_handler = [](int /*signal*/) { _exit(fiber->has_spared_its_neighbour() ? hit_the_guard : 1); };
    sigaction(SIGSEGV, &action, nullptr);

    fiber = new probe::Fiber(size);
    fiber->run([&] { CHECK(call.compute() == NORMKIT_OK); });
    CHECK(fiber->has_spared_its_neighbour());
}
} // namespace

int main()
{
    CHECK(normkit_set_num_threads(1) == NORMKIT_OK);
    int overflows = 0;
    for (probe::Call &call : probe::every_kind(probe::Library::linked()))
    {
        for (size_t kilobytes = 2; kilobytes < 32 && call.tensors[0].type == NORMKIT_F32; kilobytes += 3)
        {
            probe::set_subject(call.name + " on " + std::to_string(kilobytes) + " KB");
            const int status = probe::in_child([&] { call_on_a_stack_of(kilobytes << 10, call); });
            if (status == 0)
            {
                break;
            }
            CHECK(WIFEXITED(status) && WEXITSTATUS(status) == hit_the_guard);
            ++overflows;
        }
    }
    CHECK(overflows > 0);
}
