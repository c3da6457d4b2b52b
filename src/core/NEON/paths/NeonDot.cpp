#include "src/core/NEON/vector/Neon.h"

#include "src/core/NEON/kernels/Table.h"

namespace normkit::cpu
{
void add_dot_kernels(Kernels &kernels)
{
    for_each_index<num_terms>(
        [&](auto terms)
        {
            kernels.sum_rows[at(Storage::S8)][terms.value] = sum_byte_rows<int8_t, Terms(terms.value)>;
            kernels.sum_rows[at(Storage::U8)][terms.value] = sum_byte_rows<uint8_t, Terms(terms.value)>;
        });
}
} // namespace normkit::cpu
