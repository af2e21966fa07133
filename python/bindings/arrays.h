// Between Python's arrays and our views.
#pragma once

#include <nanobind/ndarray.h>

#include "bindings.h"
#include "twiddle/array.h"

namespace twiddle::python {

template <class T>
using Tensor = nb::ndarray<T, nb::device::cpu>;

template <class T>
View<T> view_of(const Tensor<T>& tensor) {
  return {tensor.data(), Shape(std::span(tensor.shape_ptr(), tensor.ndim())),
          Strides(std::span(tensor.stride_ptr(), tensor.ndim()))};
}

/// A Python object that owns `value`, to keep an array's memory alive.
template <class T>
nb::capsule keep(T value) {
  return nb::capsule(new T(std::move(value)),
                     [](void* kept) noexcept { delete static_cast<T*>(kept); });
}

/// A NumPy array of a dense view's memory, which `owner` keeps alive.
template <class T>
nb::ndarray<nb::numpy, T> to_numpy(const View<T>& view, nb::handle owner) {
  std::array<std::size_t, Shape::kMaxRank> shape{};
  std::ranges::copy(view.shape(), shape.begin());
  return {view.data(), static_cast<std::size_t>(view.rank()), shape.data(), owner};
}

}  // namespace twiddle::python
