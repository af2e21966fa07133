#pragma once

#include <algorithm>
#include <bit>

#include "gpu/builder.h"

namespace twiddle::gpu {

/// Combines every thread's `value` in a fixed order, and gives each thread the result. `shared`
/// has a place for each of the group's `threads`; pass a barrier before writing to it again.
template <Type kType, class Combine>
Value<kType> reduce(Value<kType> value, const Combine& combine, const Memory<kType>& shared,
                    int threads) {
  const Int thread = thread_index();
  shared.store(thread, value);
  for (auto half = static_cast<int>(std::bit_ceil(static_cast<unsigned>(threads)) / 2); half > 0;
       half /= 2) {
    barrier();
    when(thread < std::min(half, threads - half),
         [&] { shared.store(thread, combine(shared.load(thread), shared.load(thread + half))); });
  }
  barrier();
  return shared.load(0);
}

/// The sum of `value` over the threads before this one.
inline Int sum_before(Int value, const Ints& shared, int threads) {
  const Int thread = thread_index();
  Int sum = value;
  for (int reach = 1; reach < threads; reach *= 2) {
    shared.store(thread, sum);
    barrier();
    sum = sum + select(thread < reach, Int(0), shared.load(max(thread - reach, 0)));
    barrier();
  }
  return sum - value;
}

}  // namespace twiddle::gpu
