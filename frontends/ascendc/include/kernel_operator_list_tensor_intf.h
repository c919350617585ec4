// Programs include this for ListTensorDesc, which kernel_operator.h has here.
#ifndef ASCEND_DIALECT_LIST_TENSOR_H
#define ASCEND_DIALECT_LIST_TENSOR_H

#include "kernel_operator.h"

#endif
