// Choosing where points lie in shared memory, by counting a schedule's bank conflicts.
#pragma once

#include "fft/gpu/schedule.h"

namespace twiddle::fft {

/// Where Stockham's butterfly puts its first output. The others follow `span` apart.
template <class Integer>
Integer first_output(Integer butterfly, Index span, Index radix) {
  return butterfly / span * (span * radix) + butterfly % span;
}

/// `GroupSchedule::spacings`, for slots of `slot_bytes` in all of `shared_bytes`.
std::vector<Spacing> choose_spacings(const GroupSchedule& schedule, Index slot_bytes,
                                     Index shared_bytes);

}  // namespace twiddle::fft
