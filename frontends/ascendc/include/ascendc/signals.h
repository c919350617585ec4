// The calls that synchronise vector cores through a workspace in GM.
//
// Each signal has a block of the workspace. The simulator keeps the signals itself, and so neither
// reads nor writes that block, or the scratch tensor in UB. Cube cores skip all of these calls.
#pragma once

#include "ascendc/sync.h"
#include "ascendc/system.h"
#include "ascendc/tensor.h"

namespace AscendC {
namespace sim {

inline int64_t VectorCoreCount() { return GetBlockNum() * GetTaskRatio(); }

inline int64_t Mailbox(const void* workspace, int64_t block) {
    return GlobalOffset(workspace) + block * ONE_BLK_SIZE;
}

inline void FinishAndPost(int64_t mailbox) {
    if (!ThisCore().isCube) {
        pipe_barrier(PIPE_ALL);
        PostSignal(mailbox);
    }
}

// `count` mailboxes, a block apart.
inline void FinishAndTake(int64_t first, int64_t count, bool isBroadcast) {
    if (!ThisCore().isCube) {
        pipe_barrier(PIPE_ALL);
        for (int64_t i = 0; i < count; ++i) {
            AwaitSignal(first + i * ONE_BLK_SIZE, isBroadcast);
        }
    }
}

template <bool isVectorOnly>
int64_t EventMailbox(const GlobalTensor<int32_t>& workspace, int32_t block, int32_t event) {
    return Mailbox(workspace.GetPhyAddr(), GetBlockNum() * (isVectorOnly ? 1 : 2) * event + block);
}

}  // namespace sim

template <bool isVectorOnly = true>
void IBSet(const GlobalTensor<int32_t>& workspace, const LocalTensor<int32_t>&, int32_t block,
           int32_t event) {
    sim::FinishAndPost(sim::EventMailbox<isVectorOnly>(workspace, block, event));
}

template <bool isVectorOnly = true>
void IBWait(const GlobalTensor<int32_t>& workspace, const LocalTensor<int32_t>&, int32_t block,
            int32_t event) {
    sim::FinishAndTake(sim::EventMailbox<isVectorOnly>(workspace, block, event), 1, false);
}

// A barrier for the first `usedCores` vector cores, or with 0 for all of them.
template <bool isVectorOnly = true>
void SyncAll(const GlobalTensor<int32_t>& workspace, const LocalTensor<int32_t>&,
             int32_t usedCores = 0) {
    int64_t cores = usedCores != 0 ? usedCores : sim::VectorCoreCount();
    sim::FinishAndPost(sim::Mailbox(workspace.GetPhyAddr(), GetBlockIdx()));
    sim::FinishAndTake(sim::Mailbox(workspace.GetPhyAddr(), 0), cores, true);
}

// Between WaitPreBlock and NotifyNextBlock, cores run in the order of their numbers.
inline void InitDetermineComputeWorkspace(const GlobalTensor<int32_t>&,
                                          const LocalTensor<int32_t>&) {}

inline void WaitPreBlock(const GlobalTensor<int32_t>& workspace, const LocalTensor<int32_t>&) {
    int64_t core = GetBlockIdx();
    sim::FinishAndTake(sim::Mailbox(workspace.GetPhyAddr(), core - 1), core > 0 ? 1 : 0, false);
}

inline void NotifyNextBlock(const GlobalTensor<int32_t>& workspace, const LocalTensor<int32_t>&) {
    sim::FinishAndPost(sim::Mailbox(workspace.GetPhyAddr(), GetBlockIdx()));
}

enum class PipeMode : uint8_t { SCALAR_MODE, MTE3_MODE, MAX };

// One group of cores waits until all of another have arrived.
template <PipeMode mode>
class GroupBarrier {
public:
    GroupBarrier(GM_ADDR workspace, uint32_t arrivers, uint32_t waiters)
        : workspace_(workspace), arrivers_(arrivers), waiters_(waiters) {}

    void Arrive(uint32_t index) { sim::FinishAndPost(sim::Mailbox(workspace_, index)); }
    void Wait(uint32_t) { sim::FinishAndTake(sim::Mailbox(workspace_, 0), arrivers_, true); }

    uint64_t GetWorkspaceLen() const {
        constexpr uint64_t cacheLineBytes = 512;
        return (arrivers_ > waiters_ ? arrivers_ : waiters_) * cacheLineBytes;
    }

private:
    GM_ADDR workspace_;
    uint32_t arrivers_;
    uint32_t waiters_;
};

// These let one kernel overlap the next. Here a launch has always ended before the next begins.
template <pipe_t vectorPipe = PIPE_MTE3, pipe_t cubePipe = PIPE_FIX>
void SetNextTaskStart() {}

inline void WaitPreTaskEnd() {}

}  // namespace AscendC
