#pragma once

#include <cstddef>
#include <memory>

#include "twiddle/view.h"

namespace twiddle {

/// Uninitialised bytes on a device, aligned to at least 64. Copies share the memory.
class Buffer {
 public:
  Buffer() = default;
  /// Room for `count` elements. Throws `ErrorKind::out_of_memory` if there is none.
  Buffer(Index count, Index element_bytes, Device device);

  std::byte* data() const { return memory_.get(); }
  Index bytes() const { return bytes_; }
  Device device() const { return device_; }

 private:
  std::shared_ptr<std::byte> memory_;
  Index bytes_ = 0;
  Device device_;
};

/// A dense, uninitialised array: a view that keeps its memory alive. Copies share the elements.
template <class T>
class Array : public View<T> {
 public:
  Array() = default;
  explicit Array(const Shape& shape, Device device = Device::cpu())
      : Array(Buffer(shape.elements(), sizeof(T), device), shape) {}

  const Buffer& buffer() const { return buffer_; }

 private:
  Array(const Buffer& buffer, const Shape& shape)
      : View<T>(reinterpret_cast<T*>(buffer.data()), shape, buffer.device()), buffer_(buffer) {}

  Buffer buffer_;
};

void copy_untyped(const UntypedView& from, const UntypedView& to, Stream stream);

/// Copies between views of one shape, on any devices. It follows the work on `stream`, and is
/// complete for later work there, or for the host, when it returns. Between two GPUs it goes
/// through the host.
template <class T>
void copy(const std::type_identity_t<View<const T>>& from, const View<T>& to, Stream stream = {}) {
  copy_untyped(from, to, stream);
}

/// A dense copy on `device`, which may be the CPU.
template <class T>
Array<std::remove_const_t<T>> to_device(const View<T>& view, Device device, Stream stream = {}) {
  Array<std::remove_const_t<T>> array(view.shape(), device);
  copy(view, array, stream);
  return array;
}

}  // namespace twiddle
