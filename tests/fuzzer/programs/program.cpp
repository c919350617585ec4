// A host and two kernels that send most kinds of request.
#include "acl/acl.h"

using namespace AscendC;

__global__ __vector__ void exchange(__gm__ float* x, __gm__ int32_t* mailboxes) {
    GlobalTensor<float> xGm;
    GlobalTensor<int32_t> workspace;
    xGm.SetGlobalBuffer(x + 64 * GetBlockIdx());
    workspace.SetGlobalBuffer(mailboxes);
    LocalTensor<float> tile(TPosition::VECCALC, 0, 64), sum(TPosition::VECCALC, 256, 8);
    LocalTensor<int32_t> scratch(TPosition::VECCALC, 512, 16);
    DataCopy(tile, xGm, 64);
    PipeBarrier<PIPE_ALL>();
    WholeReduceSum(sum, tile, 64, 1, 1, 1, 8);
    PipeBarrier<PIPE_ALL>();
    Adds(tile, tile, sum.GetValue(0), 64);
    SyncAll(workspace, scratch);
    DumpTensor(tile, 1, 8);
    DumpTensor(xGm, 2, 8);
    DataCopy(xGm, tile, 64);
}

__global__ __mix__(1, 2) void meet() {
    if ASCEND_IS_AIC {
        CrossCoreSetFlag<2, PIPE_FIX>(3);
    } else {
        CrossCoreWaitFlag(3);
    }
    SyncAll<false>();
}

int main() {
    float host[128] = {}, *x;
    int32_t* mailboxes;
    aclrtMalloc((void**)&x, sizeof host, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMalloc((void**)&mailboxes, 64, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemcpy(x, sizeof host, host, sizeof host, ACL_MEMCPY_HOST_TO_DEVICE);
    exchange<<<2, nullptr, nullptr>>>(x, mailboxes);
    meet<<<1, nullptr, nullptr>>>();
    aclrtMemcpy(host, sizeof host, x, sizeof host, ACL_MEMCPY_DEVICE_TO_HOST);
    return aclrtFree(x);
}
