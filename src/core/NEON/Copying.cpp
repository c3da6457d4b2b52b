#include "src/core/NEON/Copying.h"

#include <cstring>

namespace normkit::cpu
{
namespace
{
template <typename Element>
void copy_run(Rows from, Rows to, size_t count)
{
    for (; count != 0; --count, from.data += from.stride, to.data += to.stride)
    {
        std::memmove(to.data, from.data, sizeof(Element));
    }
}
} // namespace

void copy_elements(const Invocation &invocation, const Workers &workers)
{
    const Pass &pass = invocation.pass;
    const Axis &axis = pass.rows.axes[0];
    const size_t runs = pass.rows.count / axis.size;
    const auto copy = invocation.storage(Input) == Storage::F32 ? copy_run<uint32_t> : copy_run<uint16_t>;
    workers.run(pass.items.count * runs, pass.num_elements(),
                [&](Range range, void * /*scratch*/)
                {
                    for (size_t index = range.first; index != range.first + range.count; ++index)
                    {
                        Block run{{}, &axis.step, 1, axis.size};
                        pass.items.advance(run.at, index / runs);
                        pass.rows.advance(run.at, index % runs * axis.size);
                        copy(invocation.rows(Input, run), invocation.rows(Output, run), run.rows);
                    }
                });
}
} // namespace normkit::cpu
