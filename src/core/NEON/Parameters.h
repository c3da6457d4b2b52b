#pragma once

#include "src/core/NEON/Invocation.h"

namespace normkit::cpu
{
/// The value to use for gamma or beta is (tensor[index] - pivot) * scale + shift, or `shift` alone without a tensor.
/// If the output has scales, that is then divided by its own, and the zero point is added.
struct Decoding
{
    float pivot;
    float scale;
    float shift;
    float zero_point = 0.f;

    bool changes_nothing() const { return pivot == 0.f && scale == 1.f && shift == 0.f; }
};

/// Gamma or beta as the kernels want it: a dense array of one type, whatever its own, and even if it is missing.
class ParameterReader
{
public:
    /// The type is F32, or F16 for a parameter that is not missing. The buffer is padded.
    ParameterReader(const Invocation &invocation, Operand operand, const Decoding &decoding, Storage type, void *buffer,
                    size_t capacity)
        : _invocation(invocation), _decoding(decoding), _buffer(static_cast<uint8_t *>(buffer)), _capacity(capacity),
          _operand(operand), _type(type), _is_direct(is_direct(invocation.pass, operand, decoding, type))
    {
    }

    /// Whether the tensor can be used as it is.
    static bool is_direct(const Pass &pass, Operand operand, const Decoding &decoding, Storage type)
    {
        return pass.has(operand) && pass.encodings[operand].storage == type && decoding.changes_nothing() &&
               !pass.has(OutputScales);
    }

    /// Rows of neighbouring values, the first of each `step` further on, as one array that lasts until the next call.
    /// They must fit the buffer, unless they are one run of a direct tensor. If they fill no vector, they are padded.
    const void *read(size_t first, size_t lanes, size_t rows = 1, size_t step = 0)
    {
        const bool is_run = rows == 1 || step == lanes;
        if (_is_direct && is_run && lanes * rows >= _invocation.kernels.width)
        {
            return _invocation.address(_operand) + first * size_of(_type);
        }
        return is_run ? buffered({first, lanes * rows, 1, 0}) : buffered({first, lanes, rows, step});
    }

private:
    struct Selection
    {
        size_t first;
        size_t lanes;
        size_t rows;
        size_t step;
    };

    const void *buffered(const Selection &wanted);
    void decode() const;
    void divide_by_scales() const;

    const Invocation &_invocation;
    const Decoding &_decoding;
    uint8_t *_buffer;
    size_t _capacity;
    Selection _held{};
    Operand _operand;
    Storage _type;
    bool _is_direct;
};
} // namespace normkit::cpu
