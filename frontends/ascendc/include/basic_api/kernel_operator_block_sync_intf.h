// Programs include this for flags and barriers, which kernel_operator.h has here.
#ifndef ASCEND_DIALECT_KERNEL_OPERATOR_BLOCK_SYNC_INTF_H
#define ASCEND_DIALECT_KERNEL_OPERATOR_BLOCK_SYNC_INTF_H

#include "kernel_operator.h"

#endif
