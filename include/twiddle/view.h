#pragma once

#include <concepts>
#include <cstddef>
#include <ranges>
#include <type_traits>

#include "twiddle/device.h"
#include "twiddle/shape.h"

namespace twiddle {

/// The shape and strides of a view, apart from its memory.
class Layout {
 public:
  Layout() : Layout(Shape{0}) {}
  explicit Layout(const Shape& shape)
      : shape_(shape), strides_(dense_strides(shape)), size_(shape.elements()) {}
  /// Throws if the ranks differ, or if the farthest offset overflows.
  Layout(const Shape& shape, const Strides& strides);

  const Shape& shape() const { return shape_; }
  const Strides& strides() const { return strides_; }
  int rank() const { return shape_.rank(); }
  Index size() const { return size_; }

  /// Whether the elements lie in C order with no gaps.
  bool is_dense() const { return is_dense_; }

 private:
  Shape shape_;
  Strides strides_;
  Index size_;
  bool is_dense_ = true;
};

/// A strided window on memory that someone else owns. `View<const T>` is read-only.
template <class T>
class View : public Layout {
 public:
  View() = default;
  View(T* data, const Layout& layout, Device device = Device::cpu())
      : Layout(layout), data_(data), device_(device) {}
  View(T* data, const Shape& shape, Device device = Device::cpu())
      : View(data, Layout(shape), device) {}
  View(T* data, const Shape& shape, const Strides& strides, Device device = Device::cpu())
      : View(data, Layout(shape, strides), device) {}

  /// One axis over a `std::vector`, `std::span` or other contiguous range.
  template <std::ranges::contiguous_range Range>
    requires std::same_as<std::ranges::range_value_t<Range>, std::remove_const_t<T>> &&
             (std::is_const_v<T> || std::ranges::borrowed_range<Range>)
  View(Range&& range)
      : View(std::ranges::data(range), Shape{static_cast<Index>(std::ranges::size(range))}) {}

  /// A read-only view of a writable one.
  template <class U>
    requires std::same_as<const U, T>
  View(const View<U>& other) : View(other.data(), other.layout(), other.device()) {}

  /// The address of element (0, ..., 0). The host may follow it only if `device()` is the CPU.
  T* data() const { return data_; }
  Device device() const { return device_; }
  const Layout& layout() const { return *this; }

  /// One element of a view on the CPU, by one unchecked index per axis.
  T& operator()(std::integral auto... indices) const {
    Index offset = 0;
    int axis = 0;
    ((offset += static_cast<Index>(indices) * strides()[axis++]), ...);
    return data_[offset];
  }

 private:
  T* data_ = nullptr;
  Device device_;
};

/// A view whose element type is known only by its size. It does not record whether it may be
/// written.
struct UntypedView {
  UntypedView(std::byte* data, const Layout& layout, Index element_bytes, Device device)
      : data(data), layout(layout), element_bytes(element_bytes), device(device) {}

  template <class T>
  UntypedView(const View<T>& view)
      : UntypedView(reinterpret_cast<std::byte*>(const_cast<std::remove_const_t<T>*>(view.data())),
                    view, sizeof(T), view.device()) {}

  std::byte* data;
  Layout layout;
  Index element_bytes;
  Device device;
};

}  // namespace twiddle
