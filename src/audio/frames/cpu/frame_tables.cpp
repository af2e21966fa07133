#include "audio/frames/cpu/frame_tables.h"

#include <numeric>

#include <fmt/format.h>

#include "audio/frames/stand_in.h"
#include "simd/isa.h"

namespace twiddle::audio {

template <class T>
FrameTables<T>::FrameTables(const FrameRule& rule)
    : rule(rule), fft(rule.n_fft()), window(rule.window.begin(), rule.window.end()) {
  if (!rule.stand_in) return;
  stand_in = rule.stand_in->for_cpu();
  // The load then leaves a pack for each sample, in order.
  std::iota(fft.complex.input_slot.begin(), fft.complex.input_slot.end(), 0);
}

template <class T>
std::string FrameTables<T>::schedule(Index lanes) const {
  return fmt::format("{}, {} frames per tile, {} real samples {}",
                     simd::name_of(simd::active_isa()), lanes, fft.length,
                     stand_in ? "through " + rule.stand_in->description()
                              : "as complex " + to_string(fft.complex.schedule));
}

template struct FrameTables<float>;
template struct FrameTables<double>;

}  // namespace twiddle::audio
