"""The headers have the calls that public kernels use most."""

import re

from ascend_dialect.frontends.ascendc.generated import generated_headers
from ascend_dialect.frontends.ascendc.toolchain import INCLUDE

# The commonest first.
RANKED = """
SetGlobalBuffer DataCopy PipeBarrier InitSocState GetBlockIdx SetFlag WaitFlag Add LocalMemAllocator
GetBlockNum LoadData Fixpipe Mmad LoadDataWithTranspose InitBuffer AllocTensor FreeTensor DeQue
EnQue DataCopyPad GetValue Get SetValue Cast Muls Mul ReduceSum GetSize Duplicate SetAtomicAdd
SetAtomicNone DataCacheCleanAndInvalid BlockReduceSum PairReduceSum GetTPipePtr FetchEventID
ReduceRepeat ReinterpretCast Adds Div Sqrt Exp Abs ReduceMax Mins Maxs GetUserWorkspace
SetSysWorkspace DumpTensor SetFixPipeConfig LoadDataWithStride SetLoadDataRepeatWithStride
GetPhyAddr Fill MmadMx CrossCoreSetFlag CrossCoreWaitFlag DisableDmaAtomic LeakyRelu DivCeil
SetL2CacheHint AllocMutexID GetSubBlockIdx ReleaseMutexID Relu Brcb IBSet IBWait SyncAll
ReadGmByPassDCache WriteGmByPassDCache DataSyncBarrier Axpy CreateVecIndex GetSystemCycle
ReduceDataBlock ReduceMin Sub TQueBind AddRelu BroadCastVecToMM GetDataBlockSizeInBytes
GetReduceRepeatSumSpr ListTensorDesc MulAddDst NdDmaDci ReducePairElem SetAtomicMax SetVectorMask
ResetMask SetMaskCount SetMaskNorm Max SetDeqScale Copy WholeReduceMax WholeReduceSum GatherMask
SetSize Scatter Gather Gatherb Extract Sort SetPadValue Select AtomicAdd AtomicCas DeInterleave
Interleave GetRuntimeUBSize GetUBSizeInBytes LoadDataWithSparse MmadWithSparse MrgSort Sort32
ResetLoopModePara SetLoopModePara SetFixpipeNz2ndFlag SetFixpipePreQuantFlag SetNextTaskStart
WaitPreTaskEnd TransDataTo5HD Transpose AllocEventID Reset GetWithOffset AlignUp ReleaseEventID
"""
LIBRARY = """
Rsqrt Reciprocal Min Ln Tanh Log Sigmoid Sum Gelu BroadCast Silu SwiGLU ClampMax ClampMin Erf Floor
Power SoftMax ConfusionTranspose TBufPool
"""
ONLY_ON_OTHER_CHIPS = """
LoadDataWithStride SetLoadDataRepeatWithStride MmadMx AllocMutexID ReleaseMutexID BroadCastVecToMM
NdDmaDci Scatter AtomicAdd AtomicCas DeInterleave Interleave GetRuntimeUBSize GetUBSizeInBytes
ResetLoopModePara SetLoopModePara
"""
# The 910B has these, but the dialect has no sparse matmul.
SPARSE = "LoadDataWithSparse MmadWithSparse"


def test_every_ranked_name_of_the_910b_is_declared():
    texts = [path.read_text("utf-8") for path in (INCLUDE / "ascendc").glob("*.h")]
    code = re.sub(r'//.*|".*"', "", "\n".join([*texts, *generated_headers().values()]))
    declared = set(re.findall(r"(?:class |ASCEND_\w+\(|[\w>*&](?<!return) (?=\w+\())(\w+)", code))
    wanted = {*RANKED.split(), *LIBRARY.split()} - {*ONLY_ON_OTHER_CHIPS.split(), *SPARSE.split()}
    assert wanted - declared == set()
