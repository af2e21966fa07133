#include "twiddle/shape.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/check.h"

namespace twiddle {

void Shape::push_back(Index extent) {
  require(rank_ < kMaxRank, "an array has too many axes; expected at most {}", kMaxRank);
  values_[rank_++] = extent;
}

Index Shape::elements() const {
  Index product = 1;
  for (const Index extent : *this) {
    if (extent < 0) reject("shape is {}; expected no negative extent", to_string(*this));
    product = checked_product(product, extent);
  }
  return product;
}

Strides dense_strides(const Shape& shape) {
  Strides strides = shape;
  Index step = shape.elements() > 0 ? 1 : 0;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    strides[axis] = step;
    step *= shape[axis];
  }
  return strides;
}

std::string to_string(const Shape& shape) {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.rank() == 1 ? "," : "");
}

}  // namespace twiddle
