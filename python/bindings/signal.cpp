// The STFT, Welch's method and denoising.
#include "call.h"
#include "either.h"
#include "transform.h"
#include "twiddle/audio.h"

namespace twiddle::python {
namespace {

using OptionalIndex = std::optional<Index>;

void bind_stft(nb::module_& module) {
  using Plan = Either<audio::Stft>;
  nb::class_<Plan>(module, "Stft")
      .def(
          "__init__",
          [](Plan* self, Index n_fft, OptionalIndex hop_length, Index win_length,
             const std::vector<double>& window, bool center, int pad_mode, bool is_double,
             const DeviceName& device, const Transform& transform) {
            const audio::StftOptions options{n_fft,
                                             hop_length,
                                             win_length,
                                             window,
                                             center,
                                             audio::PadMode{pad_mode},
                                             transform_of(transform)};
            new (self) Plan(is_double, options, preference_of(device));
          },
          Unlocked())
      .def("output_shape",
           [](const Plan& self, const std::vector<Index>& samples) {
             return tuple_of(
                 self.visit([&](const auto& plan) { return plan.output_shape(Shape(samples)); }));
           })
      .def("run", [](nb::pointer_and_handle<Plan> self, const Any& y, const Any& model,
                     const Any& out, int threads) {
        return self.p->visit([&]<class T>(const audio::Stft<T>& plan) {
          Call call({out, y}, self.h);
          const Tensor in = call.input("y", y, {kDtype<T>});
          const Tensor result =
              call.output(out, model, plan.output_shape(in.shape()), kDtype<std::complex<T>>);
          return call.run(threads, [&](const RunOptions& options) {
            plan.run(typed<const T>(in.view), typed<std::complex<T>>(result.view), options);
          });
        });
      });
}

void bind_istft(nb::module_& module) {
  using Plan = Either<audio::Istft>;
  nb::class_<Plan>(module, "Istft")
      .def(
          "__init__",
          [](Plan* self, Index n_fft, OptionalIndex hop_length, Index win_length,
             const std::vector<double>& window, bool center, bool is_double,
             const DeviceName& device) {
            new (self)
                Plan(is_double, audio::StftOptions{n_fft, hop_length, win_length, window, center},
                     preference_of(device));
          },
          Unlocked())
      .def("run", [](nb::pointer_and_handle<Plan> self, const Any& spectra, const Any& model,
                     OptionalIndex length, const Any& out, int threads) {
        return self.p->visit([&]<class T>(const audio::Istft<T>& plan) {
          Call call({out, spectra}, self.h);
          const Tensor in = call.input("stft_matrix", spectra, {kDtype<std::complex<T>>});
          Shape shape = in.shape().leading(in.shape().rank() - 2);
          shape.push_back(length ? *length : plan.length(in.shape().back()));
          const Tensor result = call.output(out, model, shape, kDtype<T>);
          require_output_layout("out", result.view.layout, shape);
          return call.run(threads, [&](const RunOptions& options) {
            plan.run(typed<const std::complex<T>>(in.view), typed<T>(result.view), options);
          });
        });
      });
}

void bind_welch(nb::module_& module) {
  using Plan = Either<audio::Welch>;
  nb::class_<Plan>(module, "Welch")
      .def(
          "__init__",
          [](Plan* self, double fs, Index nperseg, OptionalIndex noverlap, OptionalIndex nfft,
             const std::vector<double>& window, int detrend, bool is_onesided, int scaling,
             int average, bool is_double, const DeviceName& device, const Transform& transform) {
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
            new (self) Plan(is_double, options, preference_of(device));
          },
          Unlocked())
      .def("frequencies",
           [](const Plan& self) {
             std::vector<double> hertz =
                 self.visit([](const auto& plan) { return plan.frequencies(); });
             const std::span<double> values(hertz);
             return to_numpy(values, keep(std::move(hertz)));
           })
      .def("run", [](nb::pointer_and_handle<Plan> self, const Any& x, const Any& model,
                     bool is_complex, int axis, const Any& out, int threads) {
        return self.p->visit([&]<class T>(const audio::Welch<T>& plan) {
          Call call({out, x}, self.h);
          const Tensor samples =
              call.input("x", x, {is_complex ? kDtype<std::complex<T>> : kDtype<T>});
          const UntypedView in = with_axis_last(samples.view, axis);
          Shape shape = samples.shape();
          shape[axis] = plan.output_shape(in.layout.shape()).back();
          const Tensor result = call.output(out, model, shape, kDtype<T>);
          return call.run(threads, [&](const RunOptions& options) {
            const View<T> power = typed<T>(with_axis_last(result.view, axis));
            if (!is_complex) return plan.run(typed<const T>(in), power, options);
            plan.run(typed<const std::complex<T>>(in), power, options);
          });
        });
      });
}

std::vector<std::pair<double, double>> peaks(const Tensor& frequencies, const Tensor& power,
                                             Index count) {
  std::vector<std::pair<double, double>> found;
  for (const audio::Peak& peak :
       audio::peaks(typed<const double>(frequencies.view), typed<const double>(power.view), count))
    found.emplace_back(peak.frequency, peak.density);
  return found;
}

nb::any denoise(const Any& x, double fs, const Any& noise, int threads,
                const Transform& transform) {
  Call call({x, noise});
  const Tensor samples = call.input("x", x, {Dtype::float32});
  const std::optional<Tensor> example =
      noise ? std::optional(call.input("noise", noise, {Dtype::float32})) : std::nullopt;
  const Tensor clean = call.output(std::nullopt, x, samples.shape(), Dtype::float32);
  return call.run(threads, [&](const RunOptions& options) {
    audio::denoise_into(typed<const float>(samples.view), typed<float>(clean.view), fs,
                        example ? std::optional(typed<const float>(example->view)) : std::nullopt,
                        options, transform_of(transform));
  });
}

const Binder kSignalBinder([](nb::module_& module) {
  bind_stft(module);
  bind_istft(module);
  bind_welch(module);
  module.def("peaks", peaks);
  module.def("denoise", denoise, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
             nb::arg().none());
});

}  // namespace
}  // namespace twiddle::python
