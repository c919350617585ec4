// Shapes, as shape inference and tiling functions see them.
#ifndef ASCEND_DIALECT_SHAPE_H
#define ASCEND_DIALECT_SHAPE_H

#include <algorithm>

#include "graph/types.h"

namespace gert {

class Shape {
public:
    static constexpr size_t kMaxDimNum = 25;
    static constexpr int64_t kInvalidDimValue = std::numeric_limits<int64_t>::min();

    Shape() = default;
    Shape(const std::initializer_list<int64_t>& sizes) {
        for (int64_t size : sizes) {
            AppendDim(size);
        }
    }

    size_t GetDimNum() const { return rank_; }
    void SetDimNum(size_t rank) { rank_ = std::min(rank, kMaxDimNum); }
    bool IsScalar() const { return rank_ == 0; }
    void SetScalar() { rank_ = 0; }

    int64_t GetDim(size_t axis) const {
        return axis < kMaxDimNum ? sizes_[axis] : kInvalidDimValue;
    }
    const int64_t& operator[](size_t axis) const { return sizes_[axis]; }
    int64_t& operator[](size_t axis) { return sizes_[axis]; }

    void SetDim(size_t axis, int64_t size) {
        if (axis < kMaxDimNum) {
            sizes_[axis] = size;
            rank_ = std::max(rank_, axis + 1);
        }
    }

    Shape& AppendDim(int64_t size) {
        SetDim(rank_, size);
        return *this;
    }

    int64_t GetShapeSize() const {
        int64_t elements = 1;
        for (size_t axis = 0; axis < rank_; ++axis) {
            elements *= sizes_[axis];
        }
        return elements;
    }

    bool operator==(const Shape& other) const {
        return std::equal(sizes_, sizes_ + rank_, other.sizes_, other.sizes_ + other.rank_);
    }
    bool operator!=(const Shape& other) const { return !(*this == other); }

private:
    size_t rank_ = 0;
    int64_t sizes_[kMaxDimNum] = {};
};

// The origin shape is the logical one. The storage shape differs in a blocked format.
class StorageShape {
public:
    const Shape& GetOriginShape() const { return origin_; }
    const Shape& GetStorageShape() const { return storage_; }
    const Shape& GetShape() const { return origin_; }
    Shape& MutableOriginShape() { return origin_; }
    Shape& MutableStorageShape() { return storage_; }

private:
    Shape origin_;
    Shape storage_;
};

template <typename T>
class Range {
public:
    Range(T* least, T* most) : least_(least), most_(most) {}

    T* GetMin() const { return least_; }
    T* GetMax() const { return most_; }
    // These copy, since callers pass the addresses of their local variables.
    void SetMin(const T* least) { *least_ = *least; }
    void SetMax(const T* most) { *most_ = *most; }

private:
    T* least_;
    T* most_;
};

}  // namespace gert

#endif
