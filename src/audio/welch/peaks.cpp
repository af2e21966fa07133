#include <algorithm>
#include <cmath>

#include "core/check.h"
#include "twiddle/audio/welch.h"

namespace twiddle::audio {

std::vector<Peak> peaks(const View<const double>& frequencies, const View<const double>& power,
                        Index count) {
  require(count >= 0, "the number of peaks is {}; expected 0 or more", count);
  if (power.rank() != 1 || frequencies.shape() != power.shape() || !power.device().is_cpu() ||
      !frequencies.device().is_cpu()) {
    reject("frequencies and power have shapes {} and {}; expected one axis, alike and on the cpu",
           to_string(frequencies.shape()), to_string(power.shape()));
  }
  const Index bins = power.size();
  if (bins < 3) return {};
  const double bin_hz = frequencies(1) - frequencies(0);
  // Two sides join up into a circle.
  const Index margin = frequencies(bins - 1) < frequencies(0) ? 0 : 1;

  std::vector<Peak> found;
  for (Index k = margin; k < bins - margin; ++k) {
    const double top = power(k);
    const double before = power((k + bins - 1) % bins);
    const double after = power((k + 1) % bins);
    const bool is_maximum = std::isfinite(top) && top > before && top >= after;
    if (!is_maximum) continue;
    // A neighbour that holds only rounding errors says nothing about the peak's shape.
    const bool is_lone = !(std::min(before, after) > 1e-10 * top);
    const double rise = is_lone ? 1 : std::log(top / before);
    const double fall = is_lone ? 1 : std::log(top / after);
    const double offset = (rise - fall) / (rise + fall) / 2;
    const double hz = frequencies(k) + offset * bin_hz;
    found.push_back({margin == 0 ? std::remainder(hz, static_cast<double>(bins) * bin_hz) : hz,
                     top * std::exp((rise - fall) * offset / 4)});
  }
  std::ranges::sort(found, {}, [](Peak peak) { return std::pair(-peak.density, peak.frequency); });
  found.resize(std::min<Index>(std::ssize(found), count));
  return found;
}

}  // namespace twiddle::audio
