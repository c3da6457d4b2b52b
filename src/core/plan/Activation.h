#pragma once

namespace normkit
{
/// A function of one element x, with up to two constants.
struct Activation
{
    /// Keys in the tuner's files hold these values, so they keep their order.
    enum class Function
    {
        Logistic,      ///< 1 / (1 + exp(-x))
        Tanh,          ///< a * tanh(b * x)
        Relu,          ///< max(0, x)
        BoundedRelu,   ///< min(a, max(0, x))
        LuBoundedRelu, ///< min(a, max(b, x))
        LeakyRelu,     ///< x if x > 0, else a * x
        SoftRelu,      ///< log(1 + exp(x))
        Elu,           ///< x if x > 0, else a * (exp(x) - 1)
        Abs,
        Square,
        Sqrt,
        Linear, ///< a * x + b
        Identity,
        HardSwish, ///< x * clamp(x + 3, 0, 6) / 6
        Swish,     ///< x / (1 + exp(-a * x))
        Gelu       ///< x * (1 + erf(x / sqrt(2))) / 2
    };

    Function function = Function::Identity;
    float a = 0.f;
    float b = 0.f;
    bool is_precise = false; ///< Asks for a few roundings of error, where a back end has a cheaper fit.
};
} // namespace normkit
