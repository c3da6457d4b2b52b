#include "src/core/NEON/Pixels.h"

#include <cmath>
#include <cstring>

namespace normkit::cpu
{
namespace
{
constexpr size_t channels = 3;
constexpr size_t max_batch = 4 * max_width;
/// Rows are cut into runs of this many pixels, which threads can share. It is a multiple of any batch.
constexpr size_t run_pixels = 2048;

class PixelWriter
{
public:
    explicit PixelWriter(const Invocation &invocation)
        : _pixel_bytes(invocation.pass.lanes.step.bytes[Input]), _output_step(invocation.pass.lanes.step.bytes[Output]),
          _plane_bytes(invocation.pass.pixels.channel_step), _width(invocation.kernels.pixel_width),
          _has_planes(_output_step == size_of(invocation.storage(Output))),
          _kernel(invocation.kernels.normalize_pixels[at(invocation.storage(Output))][_has_planes])
    {
        float means[channels];
        float deviations[channels];
        invocation.read(Mean, {0, channels}, means);
        invocation.read(Variance, {0, channels}, deviations);
        for (size_t channel = 0; channel != channels; ++channel)
        {
            add_channel(invocation.pass, channel, means[channel], deviations[channel]);
        }
    }

    /// `readable` bytes exist from `input` on.
    void write(const uint8_t *input, size_t readable, uint8_t *output, size_t count) const
    {
        const size_t batch = 4 * _width;
        const size_t batches = std::min(count, (std::max(readable, _width) - _width) / _pixel_bytes) / batch;
        _kernel({&_recipe, input, _pixel_bytes, output, _plane_bytes, batches});
        for (size_t done = batches * batch; done < count; done += batch)
        {
            write_through_copies(input + done * _pixel_bytes, output + done * _output_step,
                                 std::min(batch, count - done));
        }
    }

private:
    /// The pivot is the code nearest to the mean. Subtracting it is exact, and what is left of the mean cannot cancel.
    void add_channel(const Pass &pass, size_t channel, double mean, double deviation)
    {
        const Encoding &input = pass.encodings[Input];
        const Encoding &output = pass.encodings[Output];
        const double mean_code = mean / input.scale + input.offset;
        // NOLINTNEXTLINE(bugprone-incorrect-roundings): the value is positive.
        const double pivot = mean_code > 0 ? static_cast<int>(std::min(mean_code, 255.0) + 0.5) : 0;
        const double scale = input.scale / deviation / output.scale;
        const auto shift = static_cast<float>((pivot - mean_code) * scale + output.offset);
        const size_t byte = pass.pixels.is_reversed ? channels - 1 - channel : channel;
        for (size_t pixel = 0; pixel != _width; ++pixel)
        {
            const size_t element = pixel * channels + channel;
            const size_t part = _has_planes ? channel : element / _width;
            const size_t lane = _has_planes ? pixel : element % _width;
            _recipe.bytes[part][lane] = static_cast<uint32_t>(pixel * _pixel_bytes + byte);
            _recipe.pivots[part][lane] = static_cast<float>(0x1p23 + pivot);
            _recipe.scales[part][lane] = static_cast<float>(scale);
            _recipe.shifts[part][lane] = shift;
        }
    }

    /// For a batch at most.
    void write_through_copies(const uint8_t *input, uint8_t *output, size_t count) const
    {
        uint8_t pixels[max_batch * 4 + max_width] = {};
        constexpr size_t plane_bytes = max_batch * sizeof(float);
        alignas(float) uint8_t results[channels * plane_bytes];
        std::memcpy(pixels, input, (count - 1) * _pixel_bytes + channels);
        _kernel({&_recipe, pixels, _pixel_bytes, results, plane_bytes, 1});
        for (size_t plane = 0; plane != (_has_planes ? channels : 1); ++plane)
        {
            std::memcpy(output + plane * _plane_bytes, results + plane * plane_bytes, count * _output_step);
        }
    }

    size_t _pixel_bytes;
    size_t _output_step;
    size_t _plane_bytes;
    size_t _width;
    bool _has_planes;
    PixelKernel _kernel;
    PixelRecipe _recipe;
};
} // namespace

void normalize_pixels(const Invocation &invocation, const Workers &workers)
{
    const Pass &pass = invocation.pass;
    const PixelWriter writer(invocation);
    const size_t runs = divide_up(pass.lanes.size, run_pixels);
    const auto write_run = [&](size_t index)
    {
        const size_t row = index / runs;
        const size_t first = index % runs * run_pixels;
        const size_t left = pass.lanes.size - first;
        Offsets at{};
        pass.items.advance(at, row / pass.rows.count);
        pass.rows.advance(at, row % pass.rows.count);
        at.advance(pass.lanes.step, first);
        writer.write(invocation.address(Input) + at.bytes[Input], (left - 1) * pass.lanes.step.bytes[Input] + channels,
                     invocation.address(Output) + at.bytes[Output], std::min(left, run_pixels));
    };
    workers.run(pass.items.count * pass.rows.count * runs, pass.num_elements(),
                [&](Range range, void * /*scratch*/)
                {
                    for (size_t index = range.first; index != range.first + range.count; ++index)
                    {
                        write_run(index);
                    }
                });
}
} // namespace normkit::cpu
