// An AI core does not trap on an integer division by zero, and kernels divide by zero where they
// will not use the result. So where the host's CPU traps, the division is skipped.
#include <ucontext.h>

#include "child.h"

namespace AscendC::sim {

#if defined(__x86_64__)
namespace {

// Of a `div` or an `idiv`: prefixes, the opcode, a ModRM byte, and perhaps an address.
size_t LengthOfDivision(const uint8_t* code) {
    const uint8_t* next = code;
    while (*next != 0xf6 && *next != 0xf7) {
        ++next;
    }
    uint8_t mode = next[1] >> 6;
    uint8_t base = next[1] & 7;
    next += 2;
    if (mode != 3 && base == 4) {
        base = *next++ & 7;
    }
    size_t displacement = mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
    return next - code + displacement;
}

}  // namespace

bool SkipDivision(void* context) {
    greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
    registers[REG_RIP] += LengthOfDivision(reinterpret_cast<const uint8_t*>(registers[REG_RIP]));
    registers[REG_RAX] = registers[REG_RDX] = 0;
    return true;
}
#else
bool SkipDivision(void*) { return false; }
#endif

}  // namespace AscendC::sim
