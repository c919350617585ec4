// Flags and barriers, within a core and between cores.
#pragma once

#include "ascendc/builtins.h"
#include "generated/events.h"
#include "sim/runtime.h"

namespace AscendC {

using TEventID = int8_t;

namespace sim {

constexpr const char* PipeName(pipe_t pipe) {
    constexpr const char* names[] = {"S", "V", "M", "MTE1", "MTE2", "MTE3", "ALL"};
    return pipe == PIPE_FIX ? "FIX" : names[pipe];
}

inline HardEvent EventBetween(pipe_t source, pipe_t destination) {
    char name[16];
    std::snprintf(name, sizeof(name), "%s_%s", PipeName(source), PipeName(destination));
    for (int event = 0; event < static_cast<int>(HardEvent::MAX); ++event) {
        if (std::strcmp(eventNames[event], name) == 0) {
            return static_cast<HardEvent>(event);
        }
    }
    Fail("flag", "the hardware has no event %s", name);
}

constexpr const char* EventName(HardEvent event) { return eventNames[static_cast<int>(event)]; }

inline void SetFlag(HardEvent event, int32_t id) {
    Issue("set_flag", {}, {{"id", id}}, {EventName(event)});
}

// The first uncached store after a DataSyncBarrier, or after a wait for a copy into GM, is a
// release: it races with no read, and an uncached load of it acquires all that was waited for.
inline thread_local bool storesSignalNext = false;

inline void WaitFlag(HardEvent event, int32_t id) {
    Issue("wait_flag", {}, {{"id", id}}, {EventName(event)});
    // Scalar code that has waited may go on to read GM through a raw pointer.
    if (event == HardEvent::MTE3_S || event == HardEvent::FIX_S) {
        storesSignalNext = true;
        Drain();
    }
}

}  // namespace sim
}  // namespace AscendC

// The compiler's own spellings.
inline void set_flag(pipe_t source, pipe_t destination, int32_t id) {
    AscendC::sim::SetFlag(AscendC::sim::EventBetween(source, destination), id);
}

inline void wait_flag(pipe_t source, pipe_t destination, int32_t id) {
    AscendC::sim::WaitFlag(AscendC::sim::EventBetween(source, destination), id);
}

inline void pipe_barrier(pipe_t pipe) {
    AscendC::sim::Issue("pipe_barrier", {}, {}, {AscendC::sim::PipeName(pipe)});
    if (pipe == PIPE_ALL) {
        AscendC::sim::Drain();
    }
}

namespace AscendC {

template <HardEvent event>
void SetFlag(int32_t id) {
    sim::SetFlag(event, id);
}

template <HardEvent event>
void WaitFlag(int32_t id) {
    sim::WaitFlag(event, id);
}

template <pipe_t pipe>
void PipeBarrier() {
    pipe_barrier(pipe);
}

template <pipe_t source, pipe_t destination>
class TQueSync {
public:
    void SetFlag(TEventID id) { set_flag(source, destination, id); }
    void WaitFlag(TEventID id) { wait_flag(source, destination, id); }
};

template <uint8_t mode, pipe_t pipe>
void CrossCoreSetFlag(uint16_t id) {
    sim::Issue("cross_core_set", {}, {{"id", id}, {"mode", mode}}, {sim::PipeName(pipe)});
}

template <uint8_t mode = 0, pipe_t pipe = PIPE_S>
void CrossCoreWaitFlag(uint16_t id) {
    sim::Issue("cross_core_wait", {}, {{"id", id}}, {sim::PipeName(pipe)});
}

template <bool isVectorOnly = true>
void SyncAll() {
    sim::Issue("sync_all", {}, {{"mix", !isVectorOnly}});
    sim::Drain();
}

// The simulator's cross-core flags need no area in GM.
inline void SetSyncBaseAddr(uint64_t) {}

}  // namespace AscendC
