#include "src/core/plan/Aliasing.h"

#include <algorithm>

namespace normkit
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
    OverlapSearch(const View &first, const View &second)
    {
        for (const View *view : {&first, &second})
        {
            add_steps(1, view->element_size - 1);
            for (size_t axis = 0; axis < view->shape.rank; ++axis)
            {
                // A contiguous axis and the bytes of an element are together one run of bytes.
                const size_t stride = view->stride(axis);
                const size_t steps = view->shape[axis] - 1;
                stride == view->element_size ? add_steps(1, steps * stride) : add_steps(stride, steps);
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

    std::array<Term, 2 * max_rank + 1> _terms{};
    size_t _count = 0;
    size_t _reach = 0;
    size_t _budget = 1 << 16; // Guessed: about a millisecond.
};

bool have_same_elements(const View &a, const View &b)
{
    bool is_same = a.shape == b.shape && a.element_size == b.element_size;
    for (size_t axis = 0; is_same && !(a.is_dense && b.is_dense) && axis < a.shape.rank; ++axis)
    {
        is_same = a.stride(axis) == b.stride(axis);
    }
    return is_same;
}

[[gnu::noinline]] bool share_a_byte(const View &a, uintptr_t a_address, const View &b, uintptr_t b_address)
{
    return OverlapSearch(a, b).reaches(b_address + b.span - 1 - a_address);
}
} // namespace

void check_suspect(const Description &layer, const Locations &locations, const View &written, const View &other)
{
    const uintptr_t written_address = locations[written.operand].address;
    const uintptr_t other_address = locations[other.operand].address;
    if ((other_address & (other.element_size - 1)) != 0)
    {
        layer.refuse("%s is not aligned to its elements of %zu bytes", layer.name_of(other.operand),
                     other.element_size);
    }
    // A window reads the squares around an element after that element is written.
    const OperandSet replaceable = operand_rules[written.operand].replaces &
                                   (layer.options.kind == Kind::LocalResponseOfSquares ? set_of(Input) : all_operands);
    const bool may_replace = (replaceable & set_of(other.operand)) != 0;
    if (!(may_replace && written_address == other_address && have_same_elements(written, other)) &&
        share_a_byte(written, written_address, other, other_address))
    {
        layer.refuse("%s overlaps %s; they must be apart%s", layer.name_of(written.operand),
                     layer.name_of(other.operand), may_replace ? ", or exactly the same elements" : "");
    }
}

bool may_overlap_itself(const View &view)
{
    for (size_t outer = 0; outer < view.shape.rank && view.count != 0; ++outer)
    {
        size_t reach = view.element_size;
        for (size_t inner = 0; inner < view.shape.rank; ++inner)
        {
            const bool is_inside = inner != outer && view.stride(inner) <= view.stride(outer);
            reach += is_inside ? view.stride(inner) * (view.shape[inner] - 1) : 0;
        }
        if (view.shape[outer] > 1 && view.stride(outer) < reach)
        {
            return true;
        }
    }
    return false;
}
} // namespace normkit
