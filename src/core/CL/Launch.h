#pragma once

/// @file
/// One launch of a kernel, and how its program and its arguments are put together.

#include "src/core/CL/ProgramSource.h"
#include "src/core/CL/Walk.h"

namespace normkit::opencl
{
/// The operands that kernels know by their own names. Scales are added where needed, and gradients borrow places.
constexpr size_t num_tensors = RunningVariance + 1;
constexpr OperandSet kernel_operands = (1U << num_tensors) - 1;

/// The buffers of a run are its operands' and then this one.
constexpr size_t scratch_buffer = num_operands;

struct Argument
{
    enum class Kind
    {
        Value,
        LocalMemory,
        Buffer,
        Offset ///< Of the first element in a buffer, in bytes.
    };

    Kind kind;
    size_t size;       ///< What clSetKernelArg is told.
    size_t buffer = 0; ///< Of a `Buffer` or an `Offset`.
    std::string value{};
};

/// It depends on no address.
struct Launch
{
    /// Gives the kernel another of the run's buffers wherever it would get `from`.
    void redirect(size_t from, size_t to);

    ProgramSource source;
    std::vector<Argument> arguments;
    size_t work_items;                 ///< In a work-group. The kernel allows more, which do nothing.
    std::array<size_t, 2> work_groups; ///< Blocks and parts.
};

/// Gives a kernel what common.cl's `Arguments` holds. Each value is an argument of its own, of a built-in type, so the
/// host and the device have no layout to agree on, and compilers keep it in a uniform register.
///
/// A member is named as in that struct. One that is not `used` is left out of a specialized program, in which only dead
/// code reads it.
class LaunchBuilder
{
public:
    LaunchBuilder(const Pass &pass, const Target &target);

    /// A macro that is a constant in every program.
    void define(const std::string &name, size_t value);
    /// A macro that is a constant in a specialized program, and an argument in a general one. It is below 256.
    void feature(const std::string &name, size_t value);
    /// A feature that sizes arrays, with MAX_ and its name for their size.
    void extent(const std::string &name, size_t value, size_t most);

    void count(const std::string &member, size_t value, bool used = true);
    void integer(const std::string &member, int32_t value, bool used = true);
    void real(const std::string &member, float value, bool used = true);
    void divisor(const std::string &member, size_t value, bool used = true);
    void local_memory(const std::string &declaration, size_t bytes);
    void scratch() { buffer("SCRATCH", scratch_buffer); }
    void scales() { buffer("SCALES", Scales); }
    /// The F32 scales of the input or of the output, as `tensors` gives the others. The launch may have no use for
    /// them.
    void scales_of(Operand scales, bool may_have);

    /// The buffers and the types of these operands, if the pass has them. The kernel takes all others as absent.
    void tensors(OperandSet operands);
    /// The loops, and the indices that they move. Only the loops that are divided by take their sizes.
    void loops(KernelLoops inner, KernelLoops outer, bool divides_by_last_inner = false);

    /// `stage` says what it does, in a word or two, at the top of its source.
    Launch finish(const char *stage, std::vector<std::string_view> files, size_t work_items,
                  const std::array<size_t, 2> &work_groups);

private:
    void define(const std::string &name, const std::string &text);
    /// Returns the parameter's name.
    std::string parameter(const std::string &type, Argument argument);
    void value(const std::string &member, const std::string &type, const void *bytes, size_t size, bool used);
    void tensor(const std::string &name, Operand operand, Storage storage, bool may_have);
    /// `slot` is its place in the kernel's `data`.
    void buffer(const std::string &slot, size_t index);

    const Pass &_pass;
    const Target &_target;
    Launch _launch{};
    std::string _parameters;
    std::string _assignments;
    std::vector<uint8_t> _features;
};
} // namespace normkit::opencl
