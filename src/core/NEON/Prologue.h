#pragma once

#include "src/core/NEON/Workspace.h"

namespace normkit::cpu
{
/// Gives the values that a layer normalizes: its input, or the input's sum with a residual or product with a factor.
///
/// A sum is stored once, where the caller wants it or else in the output, and read back from the cache. Where neither
/// can hold it, it is formed again for each sweep, as a product is.
class Prologue
{
public:
    explicit Prologue(const Invocation &invocation);

    static Storage storage_of(const Pass &pass)
    {
        return pass.operation == Operation::Multiply ? Storage::F32 : pass.encodings[Input].storage;
    }
    /// Whether `needs_buffer` can hold, for some addresses.
    static bool may_need_buffer(const Pass &pass);

    Storage storage() const { return storage_of(_invocation.pass); }
    /// Where the values are read from, unless they need a buffer.
    Operand stream() const { return _stream; }
    bool needs_buffer() const { return _needs_buffer; }

    /// Whether `store` must be called once for each block, before it is read.
    bool is_stored_first() const { return _stream != Input; }
    /// A block that has runs, or whose values need a buffer, must fit the staging buffers.
    void store(const Block &block, const Workspace &workspace) const;
    Rows read(const Block &block, const Workspace &workspace) const
    {
        return _needs_buffer || block.run_lanes != 0 ? read_staged(block, workspace) : _invocation.rows(_stream, block);
    }

private:
    Rows read_staged(const Block &block, const Workspace &workspace) const;
    void add(const Block &block, const Workspace &workspace, const Rows &result) const;
    Rows factor(Operand stream, const Block &block, float *buffer) const;

    const Invocation &_invocation;
    Operand _stream = Input;
    bool _needs_buffer = false;
};
} // namespace normkit::cpu
