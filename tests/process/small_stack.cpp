// Every kind of layer is created, run and refused on a stack of 32 KB, alone and with workers.
#include "tests/process/Fiber.h"

namespace
{
void run_every_kind()
{
    const probe::Fiber fiber(32 << 10);
    for (const float magnitude : {1.F, 1e30F}) // Squares that overflow are measured a second time.
    {
        for (probe::Call &call : probe::every_kind(probe::Library::linked(), magnitude))
        {
            if (magnitude != 1 && (call.tensors[0].type != NORMKIT_F32 || call.options.kind == NORMKIT_LOCAL_RESPONSE))
            {
                continue;
            }
            probe::set_subject(call.name);
            fiber.run([&] { call.remember(); });
            CHECK(call.works());
        }
    }
    fiber.run([] { CHECK(probe::large_call().refuses()); });
    CHECK(fiber.has_spared_its_neighbour());
}
} // namespace

int main()
{
    for (const int threads : {1, 3})
    {
        CHECK(normkit_set_num_threads(threads) == NORMKIT_OK);
        run_every_kind();
    }
}
