// The STFT, Welch's method and denoising.
#include <variant>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "transform.h"
#include "twiddle/audio.h"

namespace twiddle::python {
namespace {

using OptionalIndex = std::optional<Index>;

/// A plan in the precision that Python learns late.
template <template <class> class Plan>
struct Either {
  template <class... Arguments>
  explicit Either(bool is_double, const Arguments&... arguments)
      : plan(is_double ? Variant(Plan<double>(arguments...)) : Variant(Plan<float>(arguments...))) {
  }

  template <class Visit>
  auto visit(const Visit& visit) const {
    return std::visit(visit, plan);
  }

  using Variant = std::variant<Plan<float>, Plan<double>>;
  Variant plan;
};

void bind_stft(nb::module_& module) {
  using Plan = Either<audio::Stft>;
  nb::class_<Plan>(module, "Stft")
      .def(
          "__init__",
          [](Plan* self, Index n_fft, OptionalIndex hop_length, Index win_length,
             const std::vector<double>& window, bool center, int pad_mode, bool is_double,
             std::string_view device, const Transform& transform) {
            const audio::StftOptions options{n_fft,
                                             hop_length,
                                             win_length,
                                             window,
                                             center,
                                             audio::PadMode{pad_mode},
                                             transform_of(transform)};
            new (self) Plan(is_double, options, DevicePreference(device));
          },
          Unlocked())
      .def("frames",
           [](const Plan& self, Index length) {
             return self.visit([&](const auto& plan) { return plan.frames(length); });
           })
      .def(
          "run",
          [](const Plan& self, int threads, const Tensor& samples, const Tensor& spectra,
             std::uintptr_t stream) {
            self.visit([&]<class T>(const audio::Stft<T>& plan) {
              plan.run(typed<const T>(samples.view), typed<std::complex<T>>(spectra.view),
                       run_options(threads, stream));
            });
          },
          Unlocked());
}

void bind_istft(nb::module_& module) {
  using Plan = Either<audio::Istft>;
  nb::class_<Plan>(module, "Istft")
      .def(
          "__init__",
          [](Plan* self, Index n_fft, OptionalIndex hop_length, Index win_length,
             const std::vector<double>& window, bool center, bool is_double) {
            new (self)
                Plan(is_double, audio::StftOptions{n_fft, hop_length, win_length, window, center});
          },
          Unlocked())
      .def("length",
           [](const Plan& self, Index frames) {
             return self.visit([&](const auto& plan) { return plan.length(frames); });
           })
      .def(
          "run",
          [](const Plan& self, int threads, const Tensor& spectra, const Tensor& samples) {
            self.visit([&]<class T>(const audio::Istft<T>& plan) {
              plan.run(typed<const std::complex<T>>(spectra.view), typed<T>(samples.view),
                       {.threads = threads});
            });
          },
          Unlocked());
}

void bind_welch(nb::module_& module) {
  using Plan = Either<audio::Welch>;
  nb::class_<Plan>(module, "Welch")
      .def(
          "__init__",
          [](Plan* self, double fs, Index nperseg, OptionalIndex noverlap, OptionalIndex nfft,
             const std::vector<double>& window, int detrend, bool is_onesided, int scaling,
             int average, bool is_double, std::string_view device, const Transform& transform) {
            const audio::WelchOptions options{.fs = fs,
                                              .nperseg = nperseg,
                                              .noverlap = noverlap,
                                              .nfft = nfft,
                                              .window = window,
                                              .detrend = audio::Detrend{detrend},
                                              .return_onesided = is_onesided,
                                              .scaling = audio::Scaling{scaling},
                                              .average = audio::Average{average},
                                              .transform = transform_of(transform)};
            new (self) Plan(is_double, options, DevicePreference(device));
          },
          Unlocked())
      .def("frequencies",
           [](const Plan& self) {
             std::vector<double> hertz =
                 self.visit([](const auto& plan) { return plan.frequencies(); });
             const std::span<double> values(hertz);
             return to_numpy(values, keep(std::move(hertz)));
           })
      .def(
          "run",
          [](const Plan& self, int threads, const Tensor& samples, const Tensor& power, int axis,
             std::uintptr_t stream) {
            const UntypedView in = with_axis_last(samples.view, axis);
            const RunOptions options = run_options(threads, stream);
            self.visit([&]<class T>(const audio::Welch<T>& plan) {
              const View<T> out = typed<T>(with_axis_last(power.view, axis));
              if (in.element_bytes == sizeof(T)) return plan.run(typed<const T>(in), out, options);
              plan.run(typed<const std::complex<T>>(in), out, options);
            });
          },
          Unlocked());
}

std::vector<std::pair<double, double>> peaks(const Tensor& frequencies, const Tensor& power,
                                             Index count) {
  std::vector<std::pair<double, double>> found;
  for (const audio::Peak& peak :
       audio::peaks(typed<const double>(frequencies.view), typed<const double>(power.view), count))
    found.emplace_back(peak.frequency, peak.density);
  return found;
}

/// The result is flat.
nb::ndarray<nb::numpy, float> denoise(const Tensor& samples, double fs, const Tensor* noise,
                                      int threads, const Transform& transform) {
  Array<float> clean = unlocked([&] {
    return audio::denoise(
        typed<const float>(samples.view), fs,
        noise != nullptr ? std::optional(typed<const float>(noise->view)) : std::nullopt, threads,
        transform_of(transform));
  });
  return to_numpy(std::span(clean.data(), clean.size()), keep(clean));
}

}  // namespace

void bind_signal(nb::module_& module) {
  bind_stft(module);
  bind_istft(module);
  bind_welch(module);
  module.def("peaks", peaks);
  module.def("denoise", denoise, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
             nb::arg().none());
}

}  // namespace twiddle::python
