// Ascend C's basic API, written from its documentation, for the simulator.
//
// Every program is compiled with this header already included. The headers under ascendc/ and sim/
// are reached only through it.
#ifndef ASCEND_DIALECT_KERNEL_OPERATOR_H
#define ASCEND_DIALECT_KERNEL_OPERATOR_H

#include "ascendc/builtins.h"
#include "ascendc/data_copy.h"
#include "ascendc/pipe.h"
#include "ascendc/print.h"
#include "ascendc/queue.h"
#include "ascendc/sync.h"
#include "ascendc/system.h"
#include "ascendc/tensor.h"
#include "ascendc/tiling.h"
#include "ascendc/types.h"
#include "ascendc/workspace.h"
#include "generated/vector_calls.h"
#include "sim/launch.h"

#endif
