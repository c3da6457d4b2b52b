#pragma once

#include "src/core/NEON/Kernels.h"

namespace normkit::cpu
{
/// An activation in the kernels' terms. Every clamp has its bounds in `a` and `b`, if need be infinite.
struct Epilogue
{
    explicit Epilogue(const Activation &activation);

    Finish finish = Finish::None;
    float a;
    float b;
};
} // namespace normkit::cpu
