#pragma once

#include "src/core/NEON/Work.h"

namespace normkit::cpu
{
/// The values that a layer normalizes: its input, or the input's sum or product with the second operand.
///
/// A sum is stored once, where the caller wants it or else in the output, and read back from the cache. Where neither
/// can hold it, it is formed again for each pass, as a product is.
class Source
{
public:
    explicit Source(const Work &work);

    Storage storage() const { return _storage; }
    /// Where the values are read from, unless they need a buffer.
    Operand stream() const { return _stream; }

    /// Whether `store` must be called once for each block, before it is read.
    bool is_stored_first() const { return _stream != Input; }
    void store(const Block &block) const { add(block, rows(block)); }

    /// Whether the values must be read through a buffer.
    bool needs_buffer() const { return _needs_buffer; }
    /// For a source that needs no buffer.
    Rows rows(const Block &block) const { return _work.rows(_stream, block); }
    /// For any source. The buffer has room for the block.
    Rows read(const Block &block, float *buffer) const;

private:
    void add(const Block &block, const Rows &result) const;
    void multiply(const Block &block, const Rows &result) const;
    Rows factor(Operand stream, const Block &block, float *buffer) const;

    const Work &_work;
    Operand _stream = Input;
    Storage _storage;
    bool _needs_buffer = false;
};

/// The most elements that are staged at once: two such buffers leave half of L1 for what streams through them.
constexpr size_t staged_elements = 2048;
} // namespace normkit::cpu
