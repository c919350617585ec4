// The tiling structs of library calls. Each is declared beside its call.
#ifndef ASCEND_DIALECT_KERNEL_TILING_H
#define ASCEND_DIALECT_KERNEL_TILING_H

#include "kernel_operator.h"

#endif
