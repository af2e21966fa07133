#include "audio/denoise/noise_survey.h"

namespace twiddle::audio {

void NoiseSurvey::push(std::span<const float> chunk) {
  samples_ += std::ssize(chunk);
  spectra_.push(chunk, [this](auto spectra) { add(spectra); });
}

void NoiseSurvey::add(std::span<const SpectrumBlocks::Bin> spectra) {
  const Index bins = spectra_.bins();
  for (; !spectra.empty(); spectra = spectra.subspan(bins)) {
    double energy = 0;
    for (const SpectrumBlocks::Bin bin : spectra.first(bins)) energy += power_of(bin);
    const std::optional<long> level = loudness_.add(energy);
    if (!level) continue;
    std::vector<double>& sums = sums_[*level];
    sums.resize(bins);
    for (Index k = 0; k < bins; ++k) sums[k] += power_of(spectra[k]);
  }
}

std::vector<float> NoiseSurvey::mean_of_noise() { return mean_by(&Loudness::weights_of_noise); }
std::vector<float> NoiseSurvey::mean_of_pauses() { return mean_by(&Loudness::weights_of_pauses); }

std::vector<float> NoiseSurvey::mean_by(std::map<long, double> (Loudness::*weights_of)(Index)) {
  spectra_.flush([this](auto spectra) { add(spectra); });
  std::vector<float> mean(spectra_.bins());
  for (const auto& [level, weight] : (loudness_.*weights_of)(samples_)) {
    for (Index k = 0; const double sum : sums_[level])
      mean[k++] += static_cast<float>(weight * sum);
  }
  return mean;
}

}  // namespace twiddle::audio
