// The child of a fork can use the layers and the pool that the parent's other threads were in the middle of using.
#include "tests/process/Probe.h"

#include <atomic>
#include <thread>

int main()
{
    const probe::Library library = probe::Library::linked();
    CHECK(normkit_set_num_threads(3) == NORMKIT_OK);
    probe::Call call = probe::large_call();
    normkit_layer *layer = nullptr;
    CHECK(call.create(&layer) == NORMKIT_OK);

    // They spend their time in what threads share: plans for ever new shapes, workspace and error texts.
    std::atomic<bool> is_done{false};
    const auto keep_busy = [&](int64_t most_rows, bool is_refused)
    {
        probe::Call own(library, "busy", NORMKIT_LAYER, {most_rows, 768});
        int64_t shape[] = {most_rows, 768};
        own.tensors[0].shape = own.tensors[1].shape = shape;
        for (int64_t round = 0; !is_done; ++round)
        {
            shape[0] = most_rows - round % 13;
            CHECK(is_refused ? own.refuses() : own.run(layer) == NORMKIT_OK);
        }
    };
    std::thread threads[] = {std::thread(keep_busy, 13, false), std::thread(keep_busy, 13, true),
                             std::thread(keep_busy, 300, false)};

    const auto use_everything = [&]
    {
        CHECK(call.run(layer) == NORMKIT_OK && call.is_right());
        CHECK(call.works() && call.refuses());
        CHECK(probe::eventually([] { return probe::workers().size() == 2; }));
    };
    for (int child = 0; child < 60; ++child)
    {
        CHECK(probe::in_child(use_everything) == 0);
    }
    is_done = true;
    for (std::thread &thread : threads)
    {
        thread.join();
    }
    use_everything();
    normkit_destroy(layer);
}
