#include "python/src/LayerCache.h"

#include <array>
#include <atomic>
#include <cstring>

namespace normkit::python
{
namespace
{
/// Three bits for each role: 0 if there is no such tensor, or else its type plus 1.
using RolesAndTypes = std::array<uint64_t, 2>;

/// A layer can run any tensors with its roles and types, so only those and its options have to match.
struct Entry
{
    normkit_options options;
    RolesAndTypes roles_and_types;
    OwnedLayer layer;
};

/// Guessed: a model has up to a few dozen different layers, and an entry takes about 14 KB.
constexpr int slot_bits = 7;

/// A call takes an entry out while it uses it, so there is no lock for a fork to leave held. Nothing destroys the
/// slots, because exit handlers and threads' destructors may call too.
std::array<std::atomic<Entry *>, 1 << slot_bits> slots;

/// From what a model's layers usually differ in. Widths count because a layer keeps only five shapes' plans.
size_t slot_of(const normkit_options &options, const RolesAndTypes &roles_and_types, int64_t width)
{
    uint32_t epsilon = 0;
    std::memcpy(&epsilon, &options.epsilon, sizeof(epsilon));
    uint64_t hash = roles_and_types[0] + 3 * roles_and_types[1];
    for (const uint32_t value :
         {uint32_t(options.kind + 16 * options.activation + 256 * options.backend),
          uint32_t(options.groups + options.axis) ^ options.axes << 16, epsilon, uint32_t(width)})
    {
        hash = (hash + value) * 0x9e3779b97f4a7c15; // 2^64 over the golden ratio, which spreads into the top bits.
    }
    return hash >> (64 - slot_bits);
}
} // namespace

normkit_status compute_with_cache(const normkit_context &context, const normkit_options &options,
                                  const normkit_tensor *tensors, size_t count)
{
    static_assert(NORMKIT_U16 + 1 < 1 << 3 && 3 * (NORMKIT_BETA_GRADIENT / 2 + 1) <= 64);
    RolesAndTypes roles_and_types{};
    int64_t width = 0;
    for (size_t index = 0; index < count; ++index)
    {
        const normkit_role role = tensors[index].role;
        width = role == NORMKIT_GAMMA && tensors[index].rank == 1 ? tensors[index].shape[0] : width;
        roles_and_types[role % 2] |= uint64_t(tensors[index].type + 1) << 3 * (role / 2);
    }
    std::atomic<Entry *> &slot = slots[slot_of(options, roles_and_types, width)];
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
    const normkit_status status = normkit_run_in(&context, entry->layer.get(), tensors, count);
    entry.reset(slot.exchange(entry.release()));
    return status;
}
} // namespace normkit::python
