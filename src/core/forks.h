// No GPU driver survives a fork.
#pragma once

namespace twiddle {

/// For whoever starts a driver.
void watch_for_forks();

/// Whether this process was forked after that.
bool is_forked();
void require_not_forked();

}  // namespace twiddle
