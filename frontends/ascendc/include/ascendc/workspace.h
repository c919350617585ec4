// The workspace: first the part that CANN's libraries keep, and then the kernel's own.
#pragma once

#include "ascendc/builtins.h"

namespace AscendC {
namespace sim {

constexpr size_t systemWorkspaceBytes = 16 << 20;

// The framework that launches an operator sets the system's part, and passes the kernel the rest.
inline bool isLaunchedAsOperator = false;
inline thread_local uint8_t* systemWorkspace = nullptr;

}  // namespace sim

inline void SetSysWorkspace(GM_ADDR workspace) {
    if (!sim::isLaunchedAsOperator) {
        sim::systemWorkspace = workspace;
    }
}

inline GM_ADDR GetUserWorkspace(GM_ADDR workspace) {
    bool isWhole = sim::systemWorkspace != nullptr;
    return isWhole ? sim::systemWorkspace + sim::systemWorkspaceBytes : workspace;
}

}  // namespace AscendC

// No simulated call uses the system's part, so an operator's is an address with no bytes.
inline GM_ADDR GetSysWorkSpacePtr() {
    using namespace AscendC::sim;
    return isLaunchedAsOperator ? GlobalPointer(1) : systemWorkspace;
}

namespace AscendC {
using ::GetSysWorkSpacePtr;
}  // namespace AscendC
