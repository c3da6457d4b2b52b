#include "src/core/NEON/Quantization.h"

namespace normkit::cpu
{
void quantize_rows(const Invocation &invocation, const Workers &workers)
{
    const Pass &pass = invocation.pass;
    const Encoding &output = pass.encodings[Output];
    const QuantizationKernel kernel = invocation.kernels.quantize_rows[at(output.storage)][output.offset != 0.f];
    const Axis &axis = pass.items.axes[0];
    float *const scales = reinterpret_cast<float *>(invocation.address(SavedVariance));
    workers.run(pass.items.count, pass.num_elements(),
                [&](Range items, void * /*scratch*/)
                {
                    while (items.count != 0)
                    {
                        Block block{{},
                                    &axis.step,
                                    pass.lanes.size,
                                    std::min(items.count, axis.size - items.first % axis.size)};
                        pass.items.advance(block.at, items.first);
                        kernel({invocation.rows(Input, block), invocation.rows(Output, block), block.lanes, block.rows,
                                scales + block.at.statistic, pass.deviation.gain, output.offset});
                        items = {items.first + block.rows, items.count - block.rows};
                    }
                });
}
} // namespace normkit::cpu
