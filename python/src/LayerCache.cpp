#include "python/src/LayerCache.h"

#include <array>
#include <atomic>
#include <cstring>

namespace normkit::python
{
namespace
{
/// A layer can run any tensors with its roles and types, so only those and its options have to match.
struct Entry
{
    normkit_options options;
    uint64_t roles_and_types;
    OwnedLayer layer;
};

/// Guessed: a model has a handful of different layers, and an entry takes about 14 KB.
constexpr int slot_bits = 5;

/// A call takes an entry out while it uses it, so there is no lock for a fork to leave held. Nothing destroys the
/// slots, because exit handlers and threads' destructors may call too.
std::array<std::atomic<Entry *>, 1 << slot_bits> slots;

uint64_t mixed(uint64_t hash, uint64_t value)
{
    return (hash + value) * 0x9e3779b97f4a7c15; // 2^64 over the golden ratio, which spreads into the top bits.
}
} // namespace

normkit_status compute_with_cache(const normkit_options &options, const normkit_tensor *tensors, size_t count)
{
    uint64_t roles_and_types = 0;
    for (size_t index = 0; index < count; ++index)
    {
        roles_and_types |= uint64_t(tensors[index].type + 1) << 4 * tensors[index].role;
    }
    // The geometry helps to choose the slot, since a layer is quickest on the one that it was created for.
    uint64_t hash = mixed(roles_and_types, options.kind + 16 * options.activation + 256 * options.backend);
    for (int32_t axis = 0; axis < tensors[0].rank; ++axis)
    {
        hash = mixed(mixed(hash, tensors[0].shape[axis]), tensors[0].strides[axis]);
    }

    std::atomic<Entry *> &slot = slots[hash >> (64 - slot_bits)];
    std::unique_ptr<Entry> entry(slot.exchange(nullptr));
    if (entry == nullptr || entry->roles_and_types != roles_and_types ||
        // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): it has no padding, and 0 against -0 is only a miss.
        std::memcmp(&entry->options, &options, sizeof(options)) != 0)
    {
        normkit_layer *created = nullptr;
        if (const normkit_status status = normkit_create(&options, tensors, count, &created))
        {
            return status;
        }
        OwnedLayer layer(created, normkit_destroy);
        entry = std::make_unique<Entry>(Entry{options, roles_and_types, std::move(layer)});
    }
    const normkit_status status = normkit_run(entry->layer.get(), tensors, count);
    entry.reset(slot.exchange(entry.release()));
    return status;
}
} // namespace normkit::python
