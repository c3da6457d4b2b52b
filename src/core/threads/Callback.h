#pragma once

namespace normkit
{
/// A reference to a function. Unlike `std::function`, it never allocates.
template <typename... Arguments>
class Callback
{
public:
    template <typename Function>
    Callback(const Function &function)
        : _function(&function), _call([](const void *erased, Arguments... arguments)
                                      { (*static_cast<const Function *>(erased))(arguments...); })
    {
    }

    void operator()(Arguments... arguments) const { _call(_function, arguments...); }

private:
    const void *_function;
    void (*_call)(const void *, Arguments...);
};
} // namespace normkit
