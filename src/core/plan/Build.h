#pragma once

/// @file
/// What this build holds. Each build option is "all", or names with commas between them. Validation refuses what is
/// left out, so a back end may leave out whatever only those layers and types need.

#include "src/core/plan/Kinds.h"

#ifndef NORMKIT_LAYERS
#define NORMKIT_LAYERS "all"
#endif
#ifndef NORMKIT_TYPES
#define NORMKIT_TYPES "all"
#endif
#ifndef NORMKIT_CPU_PATHS
#define NORMKIT_CPU_PATHS "all"
#endif

namespace normkit
{
// The CPU paths include this, so it has internal linkage and uses nothing of the standard library.
namespace
{
/// In the order of `Kind`, and as the command line calls them. The last adds the backward passes of the others.
constexpr const char *layer_option_names[] = {"batch",    "batch",      "instance", "group", "layer",   "rms",
                                              "l2",       "meanstddev", "yuv",      "fuse",  "lrn",     "activation",
                                              "multiply", "grn",        "pixels",   "lrn",   "backward"};
static_assert(sizeof(layer_option_names) / sizeof(char *) == static_cast<size_t>(Kind::LocalResponseOfSquares) + 2);
/// In the order of `Storage`.
constexpr const char *type_option_names[num_storages] = {"f32", "f16", "bf16", "s8", "u8", "s16", "u16"};

/// Whether the list's first entry is `name`.
constexpr bool starts_with_entry(const char *list, const char *name)
{
    return *name == '\0' ? *list == ',' || *list == '\0' : *list == *name && starts_with_entry(list + 1, name + 1);
}

/// The list without its first entry.
constexpr const char *later_entries(const char *list)
{
    return *list == '\0' ? list : *list == ',' ? list + 1 : later_entries(list + 1);
}

constexpr bool selects(const char *list, const char *name)
{
    return *list != '\0' &&
           (starts_with_entry(list, "all") || starts_with_entry(list, name) || selects(later_entries(list), name));
}

/// One bit for each of the names that the list selects. 0 if it has an entry that is none of them.
template <size_t count>
constexpr uint32_t selection(const char *list, const char *const (&names)[count])
{
    uint32_t selected = 0;
    for (; *list != '\0'; list = later_entries(list))
    {
        uint32_t matches = 0;
        for (size_t index = 0; index < count; ++index)
        {
            matches |= starts_with_entry(list, "all") || starts_with_entry(list, names[index]) ? 1U << index : 0;
        }
        if (matches == 0)
        {
            return 0;
        }
        selected |= matches;
    }
    return selected;
}

constexpr bool has_backward = selects(NORMKIT_LAYERS, "backward");
/// A gate's gradient takes a multiplication.
constexpr uint32_t built_kinds = selection(NORMKIT_LAYERS, layer_option_names) |
                                 (has_backward ? 1U << static_cast<size_t>(Kind::Multiplication) : 0);
static_assert(selection(NORMKIT_LAYERS, layer_option_names) != 0,
              "NORMKIT_LAYERS is \"" NORMKIT_LAYERS "\"; it must be all, or some of batch, instance, "
              "group, layer, rms, l2, meanstddev, yuv, fuse, lrn, activation, multiply, grn, pixels and backward");
constexpr uint32_t built_storages = selection(NORMKIT_TYPES, type_option_names);
static_assert(built_storages != 0,
              "NORMKIT_TYPES is \"" NORMKIT_TYPES "\"; it must be all, or some of f32, f16, bf16, s8, u8, s16 and u16");

/// Whether any of these kinds is built.
template <typename... Kinds>
constexpr bool is_built(Kind kind, Kinds... others)
{
    return (built_kinds >> static_cast<size_t>(kind) & 1) != 0 || (is_built(others) || ...);
}

/// F32 always is, since all arithmetic goes through it.
constexpr bool is_built(Storage storage)
{
    return storage == Storage::F32 || (built_storages >> static_cast<size_t>(storage) & 1) != 0;
}

constexpr bool has_integers =
    is_built(Storage::S8) || is_built(Storage::U8) || is_built(Storage::S16) || is_built(Storage::U16);

/// Without these, a back end need only be quick on rows.
constexpr bool has_image_layers = is_built(Kind::Batch, Kind::Instance, Kind::Group, Kind::PlanarYUV, Kind::FuseBatch,
                                           Kind::Activation, Kind::Multiplication);

constexpr bool is_path_built(const char *name)
{
    return selects(NORMKIT_CPU_PATHS, name);
}
} // namespace
} // namespace normkit
