// `dlclose` unloads the library and leaves nothing of it behind: no thread, no fork handler, no thread's destructor.
#include "tests/process/Probe.h"

#include <dlfcn.h>
#include <future>

int main(int /*argc*/, char **argv)
{
    // More rounds than a process has thread-specific keys, in case each load takes one.
    for (int round = 0; round < 1100; ++round)
    {
        const probe::Library library = probe::Library::load(argv[1]);
        const bool uses_workers = round < 3;
        CHECK(library.set_num_threads(uses_workers ? 3 : 1) == NORMKIT_OK);
        probe::Call call(library, "layer", NORMKIT_LAYER, {uses_workers ? 512 : 1, 768});
        CHECK(call.remember().works() && call.refuses());

        std::promise<void> has_called;
        std::promise<void> is_unloaded;
        std::thread outliving(
            [&]
            {
                CHECK(call.works() && call.refuses());
                has_called.set_value();
                is_unloaded.get_future().wait();
            });
        has_called.get_future().wait();
        CHECK(dlclose(library.handle) == 0);
        CHECK(dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD) == nullptr);
        is_unloaded.set_value();
        outliving.join();
        CHECK(!uses_workers || probe::eventually([] { return probe::workers().empty(); }));
    }
    CHECK(probe::in_child([] {}) == 0);
}
