#pragma once

#include <span>

#include "core/check.h"
#include "core/integer.h"
#include "core/memory.h"

namespace twiddle {

/// Cuts aligned arrays from a call's scratch, one after another. A copy starts where this stands.
class Arena {
 public:
  explicit Arena(std::byte* memory) : next_(memory) {}

  /// What `take` uses up.
  template <class T>
  static Index bytes(Index count) {
    return checked_product(ceil_div(checked_product(count, sizeof(T)), kAlignment), kAlignment);
  }

  template <class T>
  std::span<T> take(Index count) {
    return {reinterpret_cast<T*>(std::exchange(next_, next_ + bytes<T>(count))),
            static_cast<std::size_t>(count)};
  }

 private:
  std::byte* next_;
};

}  // namespace twiddle
