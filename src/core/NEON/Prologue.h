#pragma once

#include "src/core/NEON/Workspace.h"
#include "src/core/plan/Build.h"

namespace normkit::cpu
{
/// Gives the values that a layer normalizes: its input, or the input's sum with a bias and a residual, which a gate may
/// multiply, or its product with a factor.
///
/// A sum that the caller wants is stored once, and read back from the cache. So are the values, in the output. Where
/// that cannot hold them, they are formed again for each sweep, unless the staging buffer still holds them.
class Prologue
{
public:
    explicit Prologue(const Invocation &invocation) : _invocation(invocation)
    {
        if (is_present(invocation.pass))
        {
            choose_stream();
        }
    }

    /// Whether the values are other than the input.
    static bool is_present(const Pass &pass) { return adds(pass) || pass.is_gate_first; }
    /// Whether they are the input plus a residual of its type, which some kernels add as they sum.
    static bool is_plain_addition(const Pass &pass)
    {
        return pass.has(ResidualBefore) && !pass.has(InputBias) && !pass.is_gate_first && pass.norm == Norm::L2 &&
               pass.encodings[ResidualBefore].storage == pass.encodings[Input].storage;
    }
    static Storage storage_of(const Pass &pass)
    {
        return pass.operation == Operation::Multiply || pass.is_gate_first ? Storage::F32 : sum_storage(pass);
    }
    /// The map that forms the sum in one step, or null. It reads `first_addend`, then the other, and has the bias as
    /// its shifts.
    static MapKernel adding_map(const Kernels &kernels, const Pass &pass, bool is_bias_by_lane);
    static Operand first_addend(const Pass &pass)
    {
        return pass.has(ResidualBefore) && sum_storage(pass) != pass.encodings[Input].storage ? ResidualBefore : Input;
    }
    /// Whether `rescale` must take the place of x * factor + addend, since a mean may cancel a gate's product.
    static bool rescales_exactly(const Pass &pass) { return pass.is_gate_first && pass.is_centred; }
    /// Whether it may use the staging buffers on a block that has no runs, for some addresses.
    static bool may_need_buffer(const Pass &pass);

    Storage storage() const { return storage_of(_invocation.pass); }
    /// Where the values are read from, unless they need a buffer.
    Operand stream() const { return _stream; }
    bool needs_buffer() const { return _needs_buffer; }

    /// An F32 bias alone is not added beforehand, where it has one value for each lane or for each row: the kernels
    /// that subtract pivots round as its addition would. That leaves the buffer to groups with pivots of their own.
    bool has_pivots(const Block &block) const
    {
        return has_image_layers && _has_pivots && block.run_lanes == 0 && block.lanes >= max_width;
    }
    /// For that many of the block's rows: one each, or in an Across pass one for each lane, or each of a pack.
    void write_pivots(const Block &block, size_t rows, float *pivots) const;

    /// Whether `store` must be called once for each block, before it is read.
    bool is_stored_first() const { return _stream != Input; }
    /// A row of a block that has runs, or whose pass may need a buffer, must fit the staging buffers.
    void store(const Block &block, const Workspace &workspace) const;
    /// All of a block that has runs, or whose values need a buffer, must fit them. Only `Stage::Input` stays in use.
    Rows read(const Block &block, const Workspace &workspace) const
    {
        return _needs_buffer || block.run_lanes != 0 ? read_staged(block, workspace) : _invocation.rows(_stream, block);
    }
    /// Leaves value * factor + addend in `Stage::Values`, and where the factor is not 1, rounds nothing before that. It
    /// uses all the staging buffers. The map has those coefficients, and the block's elements as its lanes and rows.
    void rescale(const Block &block, const Workspace &workspace, Form form, const Map &map) const;

private:
    static bool adds(const Pass &pass) { return (pass.operands & set_of(ResidualBefore, InputBias)) != 0; }
    static Storage sum_storage(const Pass &pass) { return pass.encodings[adds(pass) ? Sum : Input].storage; }

    bool can_subtract_bias() const;
    void choose_stream();
    void store_piece(const Block &block, const Workspace &workspace) const;
    Rows read_staged(const Block &block, const Workspace &workspace) const;
    void form_values(const Block &block, const Workspace &workspace, const Rows &result) const;
    Map gather_factors(const Block &block, const Workspace &workspace, const Rows &result) const;
    void add(const Block &block, const Workspace &workspace, const Rows &result) const;
    void add_in_steps(const Block &block, const Workspace &workspace, Map map) const;
    Rows broadcast(Operand stream, const Block &block, float *buffer) const;

    const Invocation &_invocation;
    Operand _stream = Input;
    bool _needs_buffer = false;
    bool _has_pivots = false;
};
} // namespace normkit::cpu
