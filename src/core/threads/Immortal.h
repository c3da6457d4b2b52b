/// @file
/// Static objects that are safe to use while the process exits.
#pragma once

namespace normkit
{
/// A value whose destructor never runs, since an app's threads and static destructors may outlast ours.
template <typename T>
union Immortal
{
    template <typename... Arguments>
    explicit Immortal(Arguments &&...arguments) : value(static_cast<Arguments &&>(arguments)...)
    {
    }
    ~Immortal() {}

    T value;
};
} // namespace normkit
