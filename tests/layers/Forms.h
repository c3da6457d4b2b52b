#pragma once

/// @file
/// The fixture of the fused forms. Each form meets the same shapes, types, strides and hard numbers.

#include "tests/layers/Suite.h"
#include "tests/support/Random.h"

namespace arm_compute::test
{
/// Seeded choices for one case.
class Draw
{
public:
    explicit Draw(uint64_t seed) : _random(seed) {}

    size_t below(size_t limit) { return _random.below(limit); }
    bool one_in(size_t odds) { return below(odds) == 0; }
    template <typename T>
    T one_of(const std::vector<T> &choices)
    {
        return choices[below(choices.size())];
    }
    /// One that holds the case's data.
    DataType float_type() { return is_hard ? one_of<DataType>({F32, F32, BF16}) : one_of<DataType>({F32, F16, BF16}); }

    bool is_hard = false; ///< Whether the data is past F16's range or digits.

private:
    Random _random;
};

/// Gives a plain case the form under test.
using Form = std::function<Case(Case, Draw &)>;
/// Plain cases with about this many elements in a group.
using Geometries = std::function<Cases(size_t length)>;

/// Large enough for slabs, split reductions and threads.
Cases large_layers();

/// Adds a parameter or scales with any of the shapes that the layer takes for it.
Case with_any_shape(const Case &spec, Operand operand, Draw &draw);
/// Lets a layer or RMS normalization's parameters broadcast, and draws the shapes of gamma and beta.
Case with_any_parameters(Case spec, Draw &draw);

class Forms : public Layers
{
protected:
    void SetUp() override;
    void TearDown() override;

    /// Checks a form at lengths around the edges of vectors and tiles, on hard numbers, and on the large cases. Types,
    /// strides and which tensors share memory are drawn for each case.
    void sweep(const Form &form, const Geometries &geometries = scaling_layers,
               const Cases &large = large_layers()) const;
    /// Checks a case, and that its output is within 1e-6 of answers that were worked out apart from the formulas.
    void expect_output(const Case &spec, const std::map<Operand, Values> &inputs, const Values &answers) const;
};

class Gradients : public Forms
{
};
} // namespace arm_compute::test
