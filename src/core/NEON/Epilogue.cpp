#include "src/core/NEON/Epilogue.h"

#include <cmath>
#include <iterator>

namespace normkit::cpu
{
Epilogue::Epilogue(const Activation &activation) : a(activation.a), b(activation.b)
{
    using Function = Activation::Function;
    // In the order of `Function`.
    static constexpr Finish finishes[] = {Finish::Logistic, Finish::Tanh,      Finish::Relu,     Finish::Clamp,
                                          Finish::Clamp,    Finish::Leaky,     Finish::SoftRelu, Finish::Elu,
                                          Finish::Abs,      Finish::Square,    Finish::Sqrt,     Finish::Linear,
                                          Finish::None,     Finish::HardSwish, Finish::Swish,    Finish::Gelu};
    static_assert(std::size(finishes) == at(Function::Gelu) + 1);
    const Function function = activation.function;
    finish = finishes[at(function)];
    if (is_clamp(finish))
    {
        const bool has_upper = function == Function::BoundedRelu || function == Function::LuBoundedRelu;
        a = finish == Finish::None ? -INFINITY : function == Function::LuBoundedRelu ? activation.b : 0.f;
        b = has_upper ? activation.a : INFINITY;
    }
}
} // namespace normkit::cpu
