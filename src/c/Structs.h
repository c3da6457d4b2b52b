#pragma once

/// @file
/// The structs that carry their own sizes, as programs built with any version of the header pass them.

#include "arm_compute/normkit.h"

namespace normkit::c
{
struct StructVersions
{
    /// Refuses a size that no version has had.
    void check_size(size_t size) const;
    /// Copies a struct of any version. Members that it lacks become 0, and those that this library lacks must be 0.
    void convert(const void *given, size_t size, void *current) const;

    const char *name;
    size_t first_size;
    size_t current_size;
    size_t alignment;
};

template <typename Struct>
inline constexpr StructVersions versions_of{};
template <>
inline constexpr StructVersions versions_of<normkit_options> = {"normkit_options", offsetof(normkit_options, axes),
                                                                sizeof(normkit_options), alignof(normkit_options)};
template <>
inline constexpr StructVersions versions_of<normkit_tensor> = {
    "normkit_tensor", offsetof(normkit_tensor, name) + sizeof(char *), sizeof(normkit_tensor), alignof(normkit_tensor)};
template <>
inline constexpr StructVersions versions_of<normkit_context> = {"normkit_context",
                                                                offsetof(normkit_context, tracer) + sizeof(void *),
                                                                sizeof(normkit_context), alignof(normkit_context)};
template <>
inline constexpr StructVersions versions_of<normkit_external_memory> = {
    "normkit_external_memory", offsetof(normkit_external_memory, size) + sizeof(size_t),
    sizeof(normkit_external_memory), alignof(normkit_external_memory)};

/// The struct as this library knows it.
template <typename Struct>
Struct current_version(const Struct &given)
{
    Struct current;
    versions_of<Struct>.convert(&given, given.struct_size, &current);
    current.struct_size = sizeof(Struct);
    return current;
}
} // namespace normkit::c
