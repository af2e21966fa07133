#pragma once

#include <nanobind/stl/optional.h>

#include "twiddle/learned/compiled.h"

namespace twiddle::python {

/// Python's `transform=`.
using Transform = std::optional<learned::Compiled>;

inline audio::Transform transform_of(const Transform& transform) {
  return transform ? *transform : audio::Transform();
}

}  // namespace twiddle::python
