// Programs include this for the basic API, which kernel_operator.h has here.
#ifndef ASCEND_DIALECT_KERNEL_BASIC_INTF_H
#define ASCEND_DIALECT_KERNEL_BASIC_INTF_H

#include "kernel_operator.h"

#endif
