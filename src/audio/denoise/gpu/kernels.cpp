#include "audio/denoise/gpu/kernels.h"

#include <limits>

#include "audio/denoise/denoiser.h"
#include "fft/gpu/group_transform.h"

namespace twiddle::audio {
namespace {

using fft::Point;
using gpu::Float;
using gpu::Int;

struct DenoiseBlock {
  Int at(Int frame) const { return 2 * ((item / bins * frames + frame) * bins + item % bins); }

  gpu::Floats spectra = gpu::output("spectra");
  Int count = gpu::scalar("count");
  Int frames = gpu::scalar("frames");
  Int bins = gpu::scalar("bins");
  Int item = gpu::group_index() * kDenoiseThreads + gpu::thread_index();
};

struct NoisePower {
  explicit NoisePower(const DenoiseBlock& block)
      : at(block.item / block.bins * gpu::scalar("noise_stride") + block.item % block.bins) {}

  gpu::Floats memory = gpu::output("noise");
  Int at;
};

}  // namespace

gpu::Kernel make_energy_kernel() {
  return gpu::record("frame_energy", kDenoiseThreads, [] {
    const DenoiseBlock block;
    const gpu::Floats energies = gpu::output("energies");
    when(block.item < block.count, [&] {
      const gpu::Variable sum(Float(0));
      repeat(0, block.bins, 1, [&](Int k) {
        sum.set(sum.get() +
                fft::power(fft::load_point(block.spectra, 2 * (block.item * block.bins + k))));
      });
      energies.store(block.item, sum.get());
    });
  });
}

gpu::Kernel make_noise_kernel() {
  return gpu::record("noise_power", kDenoiseThreads, [] {
    const DenoiseBlock block;
    const NoisePower noise(block);
    const gpu::Floats weights = gpu::input("weights");
    when(block.item < block.count, [&] {
      const gpu::Variable sum(Float(0));
      repeat(0, block.frames, 1, [&](Int frame) {
        const Float weight = weights.load(block.item / block.bins * block.frames + frame);
        const Float power = fft::power(fft::load_point(block.spectra, block.at(frame)));
        sum.set(select(Float(0) < weight, mul_add(weight, power, sum.get()), sum.get()));
      });
      noise.memory.store(noise.at, noise.memory.load(noise.at) + sum.get());
    });
  });
}

gpu::Kernel make_gain_kernel() {
  return gpu::record("wiener_gains", kDenoiseThreads, [] {
    constexpr int kInFlight = 8;
    const DenoiseBlock block;
    const NoisePower noise(block);
    const gpu::Floats memory = gpu::output("memory");
    const Int next = gpu::scalar("next");
    when(block.item < block.count, [&] {
      const Float floor = larger(noise.memory.load(noise.at), std::numeric_limits<float>::min());
      const gpu::Variable before(memory.load(block.item));
      const auto apply = [&](Int frame, const Point& bin) {
        when(equal(frame, next), [&] { memory.store(block.item, before.get()); });
        const Float power = fft::power(bin);
        const Float estimate = larger(
            before.get() * Denoiser::kMemory + larger(power - floor, 0) * (1 - Denoiser::kMemory),
            floor * Denoiser::kLeastRatio);
        const Float gain = estimate / (estimate + floor);
        const Float clean = gain * gain * power;
        fft::store_point(block.spectra, block.at(frame), scaled(bin, gain));
        before.set(select(is_finite(clean), clean, 0));
      };
      repeat(0, block.frames, kInFlight, [&](Int first) {
        std::array<Point, kInFlight> bins;
        for (int i = 0; i < kInFlight; ++i)
          bins.at(i) = fft::load_point(block.spectra, block.at(min(first + i, block.frames - 1)));
        for (int i = 0; i < kInFlight; ++i)
          when(first + i < block.frames, [&] { apply(first + i, bins.at(i)); });
      });
    });
  });
}

}  // namespace twiddle::audio
