#include "src/core/plan/Aliasing.h"

#include "src/core/plan/Refusal.h"

#include <algorithm>

namespace arm_compute::detail
{
namespace
{
/// Decides whether two strided tensors share a byte.
///
/// Walking the first forwards and the second backwards, they do if the steps of both can add up to the distance from
/// the first's first byte to the second's last. Trying the largest strides first leaves one or two candidates for each
/// in any view that slicing makes. Contrived strides can leave many, so the search gives up, answering yes.
class OverlapSearch
{
public:
    OverlapSearch(const TensorLayout &first, const TensorLayout &second)
    {
        for (const TensorLayout *layout : {&first, &second})
        {
            // Dimension 0 and the bytes of an element are together one run of bytes.
            add_steps(1, layout->shape[0] * size_of(layout->encoding.storage) - 1);
            for (size_t dimension = 1; dimension < max_dimensions; ++dimension)
            {
                add_steps(layout->strides[dimension], layout->shape[dimension] - 1);
            }
        }
        std::sort(_terms.begin(), _terms.begin() + _count, [](Term a, Term b) { return a.stride < b.stride; });
    }

    bool reaches(size_t distance) { return reaches(distance, _count, _reach); }

private:
    struct Term
    {
        size_t stride;
        size_t max_steps;
    };

    void add_steps(size_t stride, size_t max_steps)
    {
        if (stride == 0)
        {
            return;
        }
        _reach += stride * max_steps;
        Term *const end = _terms.data() + _count;
        Term *const same = std::find_if(_terms.data(), end, [&](Term term) { return term.stride == stride; });
        _count += same == end ? 1 : 0;
        *same = {stride, same->max_steps + max_steps};
    }

    /// `reach` is the farthest that the first `count` terms go.
    bool reaches(size_t distance, size_t count, size_t reach)
    {
        if (count == 0)
        {
            return distance == 0;
        }
        const Term term = _terms[count - 1];
        const size_t rest = reach - term.stride * term.max_steps;
        const size_t most = std::min(term.max_steps, distance / term.stride);
        for (size_t steps = distance > rest ? (distance - rest - 1) / term.stride + 1 : 0; steps <= most; ++steps)
        {
            if (_budget-- == 0 || reaches(distance - steps * term.stride, count - 1, rest))
            {
                return true;
            }
        }
        return false;
    }

    std::array<Term, 2 * max_dimensions> _terms{};
    size_t _count = 0;
    size_t _reach = 0;
    size_t _budget = 1 << 16; // Guessed: about a millisecond.
};

/// The inputs that an output may exactly replace. The sum is written before the later residual is read.
constexpr uint32_t replaceable_by(Operand written, LayerKind kind)
{
    switch (written)
    {
    case Output:
        return kind == LayerKind::LocalResponse ? set_of(Input) : set_of(Input, ResidualBefore, ResidualAfter);
    case Sum:
        return set_of(Input, ResidualBefore);
    case FusedBias:
        return set_of(Bias);
    default:
        return 0;
    }
}

// These two are kept out of line, so that the checks of every run save no registers for them.

__attribute__((noinline, cold)) void refuse_misaligned(const LayerDescriptor &layer, Operand operand,
                                                       size_t element_size)
{
    refuse(layer, "%s is not aligned to its elements of %zu bytes", operand_name(layer, operand), element_size)
        .throw_if_error();
}

/// For two operands whose spans intersect.
__attribute__((noinline)) void check_pair(const LayerDescriptor &layer, const Layouts &layouts,
                                          const Locations &locations, Operand written, Operand other)
{
    const TensorLayout &a = layouts[written];
    const TensorLayout &b = layouts[other];
    const bool may_replace = (replaceable_by(written, layer.kind) & set_of(other)) != 0;
    const bool is_exact = locations[written].address == locations[other].address && a.shape == b.shape &&
                          a.strides == b.strides && size_of(a.encoding.storage) == size_of(b.encoding.storage);
    if ((may_replace && is_exact) ||
        !OverlapSearch(a, b).reaches(locations[other].address + b.span - 1 - locations[written].address))
    {
        return;
    }
    refuse(layer, "%s overlaps %s; they must be apart%s", operand_name(layer, written), operand_name(layer, other),
           may_replace ? ", or exactly the same elements" : "")
        .throw_if_error();
}
} // namespace

void check_locations(const LayerDescriptor &layer, const Layouts &layouts, const Locations &locations)
{
    for (const Operand operand : OperandsIn(layouts.present()))
    {
        const size_t element_size = size_of(layouts[operand].encoding.storage);
        if ((locations[operand].address & (element_size - 1)) != 0)
        {
            refuse_misaligned(layer, operand, element_size);
        }
    }
    uint32_t others = layouts.present();
    for (const Operand written : OperandsIn(others & written_operands))
    {
        const Location a = locations[written];
        const uintptr_t end = a.address + layouts[written].span;
        others &= ~set_of(written);
        for (const Operand other : OperandsIn(others))
        {
            const Location &b = locations[other];
            if (b.address < end && a.address < b.address + layouts[other].span && a.space == b.space)
            {
                check_pair(layer, layouts, locations, written, other);
            }
        }
    }
}

bool may_overlap_itself(const TensorLayout &layout)
{
    for (size_t outer = 0; outer < max_dimensions && layout.count != 0; ++outer)
    {
        if (layout.shape[outer] == 1)
        {
            continue;
        }
        size_t reach = size_of(layout.encoding.storage);
        for (size_t inner = 0; inner < max_dimensions; ++inner)
        {
            const bool is_inside = inner != outer && layout.strides[inner] <= layout.strides[outer];
            reach += is_inside ? layout.strides[inner] * (layout.shape[inner] - 1) : 0;
        }
        if (layout.strides[outer] < reach)
        {
            return true;
        }
    }
    return false;
}
} // namespace arm_compute::detail
