// The simulator lacks the Matmul library. Many kernels include this and never use it, so only a use
// is refused.
#ifndef ASCEND_DIALECT_LIB_MATMUL_INTF_H
#define ASCEND_DIALECT_LIB_MATMUL_INTF_H

#include "kernel_operator.h"

namespace matmul {}

#endif
