// A SIMT gather, for the Ascend 950: each thread copies the row of `table` that its index names.
#include "simt_api/asc_simt.h"

template <typename Element, typename Index>
__global__ __launch_bounds__(2048) void gather(const Element* table, const Index* indices,
                                               Element* rows, uint32_t width, uint32_t count) {
    const uint32_t row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= count) {
        return;
    }
    const Element* source = table + uint64_t{width} * indices[row];
    Element* target = rows + uint64_t{width} * row;
    for (uint32_t column = 0; column < width; ++column) {
        target[column] = source[column];
    }
}
