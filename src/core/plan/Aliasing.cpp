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

/// For a written view and one that it could replace, which has its shape or broadcasts to it.
bool have_same_elements(const View &a, const View &b)
{
    bool is_same = a.count == b.count && a.element_size == b.element_size;
    for (size_t axis = 0; is_same && !(a.is_dense && b.is_dense) && axis < max_rank; ++axis)
    {
        is_same = a.stride(axis) == b.stride(axis);
    }
    return is_same;
}

OperandSet replaceable_roles(const Description &layer, Operand written)
{
    // A window reads the squares around an element after that element is written.
    const Kind kind = layer.options.kind;
    return operand_rules[written].replaces & (kind == Kind::LocalResponseOfSquares ? set_of(Input)
                                              : kind == Kind::Pixels               ? 0
                                                                                   : all_operands);
}

/// For two views whose spans meet.
void check_pair(const Description &layer, const Locations &locations, const View &written, const View &other)
{
    const uintptr_t start = locations[written.operand].address;
    const uintptr_t other_start = locations[other.operand].address;
    const bool could_be_same = (replaceable_roles(layer, written.operand) & set_of(other.operand)) != 0;
    const bool is_same = could_be_same && start == other_start && have_same_elements(written, other);
    if (!is_same && OverlapSearch(written, other).reaches(other_start + other.span - 1 - start))
    {
        layer.refuse("%s overlaps %s; they must be apart%s", layer.name_of(written.operand),
                     layer.name_of(other.operand), could_be_same ? ", or exactly the same elements" : "");
    }
}
} // namespace

QuickCheck::QuickCheck(const Description &layer)
{
    if ((layer.present() & written_operands) != set_of(Output))
    {
        return;
    }
    const View &output = layer[Output];
    _first = layer.views().data();
    _end = _first + layer.num_given;
    _last_byte = output.span - 1;
    _replaceable = set_of(Output);
    for (const Operand input : OperandsIn(layer.present() & replaceable_roles(layer, Output)))
    {
        _replaceable |= have_same_elements(output, layer[input]) ? set_of(input) : 0;
    }
}

void check_locations(const Description &layer, const Locations &locations)
{
    for (const View &view : layer.views())
    {
        if ((locations[view.operand].address & (view.element_size - 1)) != 0 && view.count != 0)
        {
            layer.refuse("%s is not aligned to its elements of %zu bytes", layer.name_of(view.operand),
                         view.element_size);
        }
    }
    for (const Operand operand : OperandsIn(layer.present() & written_operands))
    {
        const View &written = layer[operand];
        for (const View &other : layer.views())
        {
            // A backward layer with empty streams still writes its parameters' gradients.
            if (&other != &written && written.count != 0 && other.count != 0 &&
                reaches_into(locations[operand], written.span, locations[other.operand], other))
            {
                check_pair(layer, locations, written, other);
            }
        }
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
