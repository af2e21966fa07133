// How many threads a call may use.
#pragma once

namespace twiddle {

inline constexpr int kMaxThreads = 1024;

/// A call's `threads` option as a count: itself, or the default if it is 0.
int resolve_threads(int threads);

}  // namespace twiddle
