// Every kind of layer is created, run and refused on a stack of 32 KB, alone and with workers.
#include "tests/process/Fiber.h"

namespace
{
std::vector<probe::Call> every_kind_both_ways(float magnitude)
{
    const probe::Library library = probe::Library::linked();
    std::vector<probe::Call> calls = probe::every_kind(library, magnitude);
    const int64_t c = 24;
    const std::vector<int64_t> shape = {2, c, 45, c};
    for (const int32_t axis : {1, -1})
    {
        const auto add = [&](normkit_kind kind, normkit_type type = NORMKIT_F32) -> probe::Call &
        {
            calls.emplace_back(library, "kind " + std::to_string(kind), kind, shape, type, magnitude).options.axis =
                axis;
            probe::Call &call = calls.back();
            call.name += ", backward";
            call.tensors[1].role = NORMKIT_INPUT_GRADIENT;
            return call.with(NORMKIT_OUTPUT_GRADIENT, shape, type);
        };
        for (const normkit_kind kind :
             {NORMKIT_BATCH, NORMKIT_GROUP, NORMKIT_LAYER, NORMKIT_L2, NORMKIT_GLOBAL_RESPONSE})
        {
            add(kind).with(NORMKIT_GAMMA, {c}).with(NORMKIT_GAMMA_GRADIENT, {c}).with(NORMKIT_BETA_GRADIENT, {c});
        }
        add(NORMKIT_INSTANCE, NORMKIT_BF16).options.activation = NORMKIT_GELU;
        add(NORMKIT_RMS).with(NORMKIT_GATE, shape).with(NORMKIT_GATE_GRADIENT, shape).with(NORMKIT_INPUT_BIAS, {c});
        add(NORMKIT_LOCAL_RESPONSE);
    }
    return calls;
}

void run_every_kind()
{
    const probe::Fiber fiber(32 << 10);
    for (const float magnitude : {1.F, 1e30F}) // Squares that overflow are measured a second time.
    {
        for (probe::Call &call : every_kind_both_ways(magnitude))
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
