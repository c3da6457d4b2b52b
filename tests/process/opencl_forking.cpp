// A driver's threads do not survive a fork. Once the parent has used OpenCL, the child is refused at once, whatever the
// parent's threads were doing, and can still destroy its layers, use the CPU and exit.
#include "tests/process/OpenClProbe.h"

#include <atomic>
#include <cstring>
#include <thread>
#include <unistd.h>

namespace
{
bool names_the_fork(normkit_status status)
{
    return status == NORMKIT_BACKEND_ERROR && std::strstr(normkit_last_error(), "fork") != nullptr;
}
} // namespace

int main()
{
    probe::Call call = probe::opencl_call();
    probe::Call on_cpu(probe::Library::linked(), "CPU", NORMKIT_LAYER, {4, 96});
    on_cpu.remember();
    CHECK(probe::in_child([&] { CHECK(call.remember().works()); }) == 0);

    normkit_layer *layer = nullptr;
    CHECK(call.remember().create(&layer) == NORMKIT_OK);
    std::atomic<bool> is_done{false};
    std::thread busy(
        [&]
        {
            probe::Call own = probe::opencl_call();
            while (!is_done)
            {
                CHECK(own.run(layer) == NORMKIT_OK && own.compute() == NORMKIT_OK);
            }
        });

    const auto try_everything = [&]
    {
        alarm(20); // It only turns a hang into a failure.
        CHECK(names_the_fork(call.run(layer)));
        CHECK(names_the_fork(call.compute()));
        probe::Call other_shape(probe::Library::linked(), "another shape", NORMKIT_LAYER, {3, 50});
        CHECK(names_the_fork(other_shape.run(layer)));
        normkit_layer *created = nullptr;
        CHECK(names_the_fork(call.create(&created)));
        void *queue = nullptr;
        CHECK(names_the_fork(normkit_get_opencl_queue(&queue)));
        size_t count = 0;
        CHECK(names_the_fork(normkit_list_devices(NORMKIT_BACKEND_OPENCL, nullptr, 0, &count)));
        normkit_destroy(layer);
        CHECK(on_cpu.works());
    };
    for (int child = 0; child < 30; ++child)
    {
        CHECK(probe::in_child(try_everything) == 0);
    }
    is_done = true;
    busy.join();
    CHECK(call.run(layer) == NORMKIT_OK && call.is_right());
    normkit_destroy(layer);
}
