#include "audio/denoise/gpu/denoise.h"

#include "audio/denoise/gpu/kernels.h"
#include "audio/denoise/loudness.h"
#include "audio/denoise/spectrum_blocks.h"
#include "core/integer.h"
#include "core/layout.h"
#include "core/mutex.h"
#include "gpu/box.h"
#include "gpu/copy.h"
#include "gpu/staging.h"

namespace twiddle::audio {
namespace {

/// The frames before a hop's own that also cover it.
constexpr Index kEarlierFrames = SpectrumBlocks::kOverlap - 1;
constexpr Index kMostBlockBins = Index{1} << 22;
constexpr Index kLeastBlockHops = 61;

struct Transforms {
  Stft<float> forward;
  Istft<float> inverse;
};

constinit Guarded<std::map<std::pair<std::string, Index>, std::shared_ptr<const Transforms>>>
    exact_transforms;

std::shared_ptr<const Transforms> transforms_for(const StftOptions& frames, Device device) {
  const auto make = [&] {
    return std::make_shared<const Transforms>(
        Transforms{Stft<float>(frames, device), Istft<float>(frames, device)});
  };
  if (frames.transform.spectrum) return make();
  const std::pair key(to_string(device), frames.n_fft);
  if (auto known = exact_transforms.with([&](auto& all) { return all[key]; })) return known;
  return exact_transforms.with([&, made = make()](auto& all) { return all[key] = made; });
}

/// Takes a few clips at a time, in blocks of frames.
class GpuDenoiser {
 public:
  GpuDenoiser(const StftOptions& frames, Index clips, Index length, Device device,
              gpu::Staging& staging, Stream stream)
      : device_(device),
        stream_(stream),
        transforms_(transforms_for(frames, device)),
        n_fft_(frames.n_fft),
        most_clips_(std::clamp<Index>(kMostBlockBins / bins_ / (kLeastBlockHops + kEarlierFrames),
                                      1, clips)),
        most_hops_(std::clamp<Index>(
            ceil_div(length, hop_), 1,
            std::min<Index>(kMostBlockBins / bins_ / most_clips_, 1 << 15) - kEarlierFrames)) {
    const auto floats = [&](Index count) {
      return reinterpret_cast<float*>(staging.temporary(4 * most_clips_ * count));
    };
    const Index most_frames = most_hops_ + kEarlierFrames;
    spectra_ = floats(2 * most_frames * bins_);
    samples_ = floats(length_of(most_frames));
    memory_ = floats(bins_);
  }

  /// Adds each clip's noise power to `noise`, which has the same batch axes.
  void survey(const UntypedView& clips, const UntypedView& noise, bool is_all_noise) const {
    for_each_part({clips, noise}, [&](const gpu::Box& box) {
      const View<float> own = matrix_of(box, 0, clips.layout);
      const Index length = own.shape()[1];
      const Index frames = length < n_fft_ ? 0 : (length - n_fft_) / hop_ + 1;
      const auto for_each_block = [&](FunctionRef<void(Range, const View<float>&)> body) {
        for (Index first = 0; first < frames; first += most_hops_) {
          const Range some{first, std::min(first + most_hops_, frames)};
          transform(
              typed<float>(slice(own, 1, {first * hop_, first * hop_ + length_of(some.size())})),
              some.size());
          body(some, {samples_, {box.items(), some.size()}, device_});
        }
      };
      const Array<float> of_frames({box.items(), frames});
      for_each_block([&](Range some, const View<float>& there) {
        launch("energy", make_energy_kernel, there.size(), box.items(), some.size(),
               {{"energies", gpu::memory_of(there)}});
        copy_untyped(there, slice(of_frames, 1, some), stream_);
      });
      for (Index clip = 0; clip < box.items(); ++clip)
        weigh({of_frames.data() + clip * frames, static_cast<std::size_t>(frames)}, length,
              is_all_noise);
      for_each_block([&](Range some, const View<float>& there) {
        copy_untyped(slice(of_frames, 1, some), there, stream_);
        launch("noise", make_noise_kernel, box.items() * bins_, box.items(), some.size(),
               {{"weights", gpu::memory_of(there)},
                {"noise", box.memory(1)},
                {"noise_stride", box.innermost().strides[1]}});
      });
    });
  }

  /// Blocks overlap by the frames that their hops share. Zeros around a clip give its ends all
  /// theirs.
  void filter(const UntypedView& clips, const UntypedView& noise, const UntypedView& clean) const {
    for_each_part({clips, noise, clean}, [&](const gpu::Box& box) {
      const View<float> in = matrix_of(box, 0, clips.layout);
      const View<float> memory(memory_, {box.items(), bins_}, device_);
      const Index length = in.shape()[1];
      const Index lead = kEarlierFrames * hop_;
      gpu::clear_on_device(memory, stream_);
      for (Index first = 0; first < length; first += most_hops_ * hop_) {
        const Index count = std::min(most_hops_ * hop_, length - first);
        const Index frames = ceil_div(count, hop_) + kEarlierFrames;
        const View<float> block(samples_, {box.items(), length_of(frames)}, device_);
        const Range recorded{std::max<Index>(first - lead, 0),
                             std::min(first - lead + length_of(frames), length)};
        gpu::clear_on_device(block, stream_);
        copy_untyped(slice(in, 1, recorded),
                     slice(block, 1, {recorded.begin - first + lead, recorded.end - first + lead}),
                     stream_);
        transform(block, frames);
        launch("gains", make_gain_kernel, memory.size(), box.items(), frames,
               {{"noise", box.memory(1)},
                {"noise_stride", box.innermost().strides[1]},
                {"memory", gpu::memory_of(memory)},
                {"next", most_hops_}});
        transforms_->inverse.run(spectra_of(box.items(), frames), block, {.stream = stream_});
        copy_untyped(slice(block, 1, {lead, lead + count}),
                     slice(matrix_of(box, 2, clean.layout), 1, {first, first + count}), stream_);
      }
    });
  }

 private:
  Index length_of(Index frames) const { return (frames - 1) * hop_ + n_fft_; }

  void for_each_part(std::initializer_list<UntypedView> views,
                     FunctionRef<void(const gpu::Box&)> body) const {
    gpu::Box(views, gpu::axes_from(views.begin()->layout.rank() - 1))
        .for_each_launch(1, gpu::runtime_for(device_).limits(), most_clips_, body);
  }

  /// Operand `operand` of the box, which is a part of `whole`.
  View<float> matrix_of(const gpu::Box& box, int operand, const Layout& whole) const {
    return {reinterpret_cast<float*>(const_cast<std::byte*>(box.memory(operand).origin)),
            {box.items(), whole.shape().back()},
            {box.innermost().strides[operand], whole.strides().back()},
            device_};
  }

  View<std::complex<float>> spectra_of(Index clips, Index frames) const {
    return {reinterpret_cast<std::complex<float>*>(spectra_),
            {clips, bins_, frames},
            {frames * bins_, 1, bins_},
            device_};
  }

  void transform(const View<float>& samples, Index frames) const {
    transforms_->forward.run(samples, spectra_of(samples.shape()[0], frames), {.stream = stream_});
  }

  /// Turns one clip's energies into weights.
  void weigh(std::span<float> frames, Index length, bool is_all_noise) const {
    Loudness loudness(n_fft_);
    std::vector<std::optional<long>> levels;
    for (const float energy : frames) levels.push_back(loudness.add(energy));
    std::map<long, double> weights =
        is_all_noise ? loudness.weights_of_noise(length) : loudness.weights_of_pauses(length);
    std::ranges::transform(levels, frames.begin(), [&](std::optional<long> level) {
      return level ? static_cast<float>(weights[*level]) : 0;
    });
  }

  void launch(const std::string& key, gpu::Kernel (*make)(), Index count, Index clips, Index frames,
              gpu::Arguments arguments) const {
    arguments.add({{"spectra", gpu::memory_of(spectra_of(clips, frames))},
                   {"count", count},
                   {"frames", frames},
                   {"bins", bins_}});
    gpu::runtime_for(device_)
        .compile_once("denoise " + key, [&] { return make(); })
        .launch(ceil_div(count, kDenoiseThreads), arguments, stream_);
  }

  Device device_;
  Stream stream_;
  std::shared_ptr<const Transforms> transforms_;
  Index n_fft_;
  Index hop_ = n_fft_ / SpectrumBlocks::kOverlap;
  Index bins_ = n_fft_ / 2 + 1;
  Index most_clips_;
  Index most_hops_;
  float* spectra_;
  float* samples_;  // Or a number for each frame.
  float* memory_;
};

}  // namespace

void denoise_on(Device device, const View<const float>& samples,
                const std::optional<View<const float>>& noise, const View<float>& clean,
                const StftOptions& frames, Stream stream) {
  const Index clips = samples.shape().leading(samples.rank() - 1).elements();
  if (clips == 0) return;
  gpu::Staging staging(device, {.stream = stream});
  const UntypedView in = staging.input(samples);
  const UntypedView example = noise ? staging.input(*noise) : in;
  const GpuDenoiser denoiser(frames, clips,
                             std::max(samples.shape().back(), example.layout.shape().back()),
                             device, staging, stream);

  Shape shape = example.layout.shape();
  shape[shape.rank() - 1] = frames.n_fft / 2 + 1;
  UntypedView power(staging.temporary(4 * shape.elements()), Layout(shape), 4, device);
  gpu::clear_on_device(power, stream);
  denoiser.survey(example, power, noise.has_value());

  if (shape.rank() < samples.rank()) {
    Strides strides;
    while (strides.rank() < samples.rank())
      strides.push_back(strides.rank() + 1 < samples.rank() ? 0 : 1);
    Shape repeated = samples.shape();
    repeated[repeated.rank() - 1] = shape.back();
    power.layout = {repeated, strides};
  }
  denoiser.filter(in, power, staging.output(clean));
  staging.finish();
}

}  // namespace twiddle::audio
