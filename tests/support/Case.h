#pragma once

/// @file
/// One call of a layer as plain data: options, shape, types, optional tensors, aliasing and input values.

#include "tests/support/Grouping.h"

#include <functional>
#include <map>
#include <string>

namespace arm_compute::test
{
/// Where an element is.
struct Point
{
    size_t index; ///< In its group.
    size_t count; ///< Of its group's elements.
    size_t group;
    double noise; ///< Random, with mean 0 and variance 1.
};

/// The values of an input.
struct Data
{
    std::string name;
    std::function<double(const Point &)> value;
};

/// Noise with another mean and deviation in each group, so that confusing two groups shows.
Data ordinary_data();
Data noise(double mean, double deviation);
/// The values in turn, then again.
Data repeating(const Values &values);

/// Which public class and overload makes the call.
enum class Front
{
    Function,
    Operator,
    AclOverload, ///< Batch, instance and L2: the function's `configure` as ACL has it.
    Composed     ///< LRN on the CPU: `NENormalizationLayerEx`.
};

/// The setters return a changed copy, so that cases are written as `group(4).image(NHWC, 2, 8, 5, 7).with({Gamma})`.
struct Case
{
    explicit Case(LayerKind kind);

    /// Fastest dimension first.
    Case shaped(std::initializer_list<size_t> extents) const;
    /// The depth counts only in a layout that has one.
    Case image(DataLayout data_layout, size_t n, size_t c, size_t h, size_t w, size_t d = 1) const;
    Case over(int first_axis, int num_axes = 1) const;
    Case types(DataType input, DataType output, DataType parameters = DataType::F32) const;
    /// Gives one operand a type of its own.
    Case typed(Operand operand, DataType type) const;
    /// Adds a parameter, the input's bias or scales, with this shape.
    Case with(Operand operand, const Sizes &shape) const;
    Case with(const std::vector<Operand> &more) const;
    Case epsilon(float value) const;
    Case activated(const ActivationLayerInfo &activation) const;
    /// Writes the output over another operand; `Output` passes a null output. In a backward call, it is the input's
    /// gradient that may go over `OutputGradient`.
    Case output_over(Operand operand) const;
    /// Adds the sum, and a residual unless there is a bias.
    Case sum_over(Operand operand) const;
    /// Gives these operands gaps, and at times another order of dimensions or a stride of 0, all drawn from the seed.
    Case strided(const std::vector<Operand> &views) const;
    /// Gives one operand these strides, in elements.
    Case strided(Operand operand, const Sizes &strides) const;
    /// The backward call that writes the gradient of each tensor that this call reads, statistics aside. The output's
    /// type becomes its gradient's.
    Case backward() const;
    /// The one that writes just these.
    Case backward(const std::vector<Operand> &gradients) const;
    Case through(Front how) const;
    Case filled(Data input) const;
    /// For the others, all elements are one group.
    Case filled(Operand operand, Data values) const;

    bool has(Operand operand) const { return (operands >> operand & 1) != 0; }
    bool is_strided(Operand operand) const { return (strided_operands >> operand & 1) != 0; }
    /// The operand whose tensor it is written over, or else itself.
    Operand place_of(Operand operand) const;
    DataType type_of(Operand operand) const;
    /// The sizes, with ones in the dimensions whose bits are clear.
    Sizes sizes_along(size_t dimensions) const;
    size_t num_elements() const;
    std::string text() const;

    LayerDescriptor layer;
    Sizes sizes{1, 1, 1, 1, 1, 1}; ///< For pixels, the output's, as is the layout.
    size_t pixel_bytes = 3;
    Sizes second_sizes{}; ///< Of a multiplication's second factor; zeros for the same sizes.
    DataLayout layout = DataLayout::NCHW;
    DataType input_type = DataType::F32;
    DataType output_type = DataType::F32;
    DataType parameter_type = DataType::F32;
    std::map<Operand, DataType> own_types;
    std::map<Operand, Sizes> own_shapes;
    std::map<Operand, Sizes> own_strides;
    std::map<Operand, Data> own_data;
    uint32_t operands = 0;
    uint32_t strided_operands = 0;
    Operand output_place = Output;
    Operand sum_place = Sum;
    Front front = Front::Function;
    Data data = ordinary_data();
    uint32_t seed = 0; ///< Also picks which end of each tensor touches a guard page.
};

Sizes sizes_from(std::initializer_list<size_t> extents);

Case group(unsigned int num_groups);
/// A frame of `bytes` to a pixel, into 3 channels of F32.
Case pixels(size_t bytes, DataLayout layout, size_t n, size_t h, size_t w);
Case local_response(const NormalizationLayerInfo &info);

/// The 16 functions, with parameters that matter.
const std::vector<ActivationLayerInfo> &all_activations();
} // namespace arm_compute::test
