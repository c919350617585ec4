// Programs include this for printf, which kernel_operator.h has here.
#ifndef ASCEND_DIALECT_ASC_PRINTF_H
#define ASCEND_DIALECT_ASC_PRINTF_H

#include "kernel_operator.h"

#endif
