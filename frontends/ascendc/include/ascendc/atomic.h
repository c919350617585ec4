// The switch that makes a core's copies into GM atomic.
#pragma once

#include "ascendc/types.h"

namespace AscendC {
namespace sim {

struct AtomicSwitch {
    const char* mode = nullptr;
    const char* element = nullptr;
};

inline thread_local AtomicSwitch atomicSwitch;

// The mode for a copy into GM, or null.
inline const char* AtomicMode() { return atomicSwitch.mode; }

// An atomic copy sees its bytes as the type that the switch was given, whatever the tensors' type.
inline void IssueCopy(const char* op, Operand dst, Operand src, Span<Field> fields) {
    const char* mode = std::strcmp(dst.space, "gm") == 0 ? AtomicMode() : nullptr;
    if (mode != nullptr) {
        dst.element = src.element = atomicSwitch.element;
    }
    Issue(op, {dst, src}, fields, {mode});
}

}  // namespace sim

template <typename T>
void SetAtomicAdd() {
    sim::atomicSwitch = {"atomic_add", sim::ElementName<T>()};
}

template <typename T>
void SetAtomicMax() {
    sim::atomicSwitch = {"atomic_max", sim::ElementName<T>()};
}

template <typename T>
void SetAtomicMin() {
    sim::atomicSwitch = {"atomic_min", sim::ElementName<T>()};
}

template <typename T>
void SetAtomicType() {
    sim::atomicSwitch.element = sim::ElementName<T>();
}

inline void DisableDmaAtomic() { sim::atomicSwitch = {}; }

}  // namespace AscendC
