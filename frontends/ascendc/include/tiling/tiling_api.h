// All that a tiling function may call.
#ifndef ASCEND_DIALECT_TILING_API_H
#define ASCEND_DIALECT_TILING_API_H

#include "register/tilingdata_base.h"
#include "tiling/platform/platform_ascendc.h"

#endif
