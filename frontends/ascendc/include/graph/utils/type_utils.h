// The size of an element type, as tiling functions ask for it.
#ifndef ASCEND_DIALECT_TYPE_UTILS_H
#define ASCEND_DIALECT_TYPE_UTILS_H

#include "graph/types.h"

namespace ge {

struct TypeUtils {
    static bool GetDataTypeLength(DataType type, uint32_t& length) {
        int size = GetSizeByDataType(type);
        if (size > 0) {
            length = size;
        }
        return size > 0;
    }
};

}  // namespace ge

#endif
