// Ascend C's basic API, written from its documentation, for the simulator.
//
// Every program is compiled with this header already included. The headers under ascendc/ and sim/
// are reached only through it.
#ifndef ASCEND_DIALECT_KERNEL_OPERATOR_H
#define ASCEND_DIALECT_KERNEL_OPERATOR_H

#include "ascendc/atomic.h"
#include "ascendc/builtins.h"
#include "ascendc/cache.h"
#include "ascendc/cast.h"
#include "ascendc/compare.h"
#include "ascendc/control.h"
#include "ascendc/data_copy.h"
#include "ascendc/data_copy_pad.h"
#include "ascendc/fixpipe.h"
#include "ascendc/gather.h"
#include "ascendc/load_data.h"
#include "ascendc/load_data_3d.h"
#include "ascendc/mask.h"
#include "ascendc/mmad.h"
#include "ascendc/moves.h"
#include "ascendc/nd2nz.h"
#include "ascendc/old_names.h"
#include "ascendc/pipe.h"
#include "ascendc/print.h"
#include "ascendc/queue.h"
#include "ascendc/reduce.h"
#include "ascendc/scalar.h"
#include "ascendc/signals.h"
#include "ascendc/sync.h"
#include "ascendc/system.h"
#include "ascendc/tensor.h"
#include "ascendc/tiling.h"
#include "ascendc/traits.h"
#include "ascendc/types.h"
#include "ascendc/vector.h"
#include "ascendc/workspace.h"
#include "generated/vector_calls.h"
#include "sim/launch.h"

#endif
