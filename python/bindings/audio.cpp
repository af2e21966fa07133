#include "twiddle/audio.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "core/check.h"
#include "twiddle/io.h"

namespace twiddle::python {
namespace {

using audio::LogMel;
using audio::MelNorm;
using audio::PadMode;
using audio::Recipe;

template <class AnyRecipe, class Visit>
void for_each_field(AnyRecipe& recipe, const Visit& visit) {
  visit("sample_rate", recipe.sample_rate);
  visit("n_fft", recipe.n_fft);
  visit("win_length", recipe.win_length);
  visit("hop_length", recipe.hop_length);
  visit("pad_to", recipe.pad_to);
  visit("pad_mode", recipe.pad_mode);
  visit("drop_last_frame", recipe.drop_last_frame);
  visit("n_mels", recipe.n_mels);
  visit("fmin", recipe.fmin);
  visit("fmax", recipe.fmax);
  visit("htk", recipe.htk);
  visit("norm", recipe.norm);
  visit("amin", recipe.amin);
}

/// An enum's values in order, as librosa spells them.
nb::tuple spellings(PadMode /*tag*/) { return nb::make_tuple("reflect", "constant"); }
nb::tuple spellings(MelNorm /*tag*/) { return nb::make_tuple(nb::none(), "slaney"); }

template <class T>
void read_field(const char* name, nb::handle value, T& field) {
  if constexpr (std::is_enum_v<T>) {
    const nb::tuple choices = spellings(field);
    for (std::size_t i = 0; i < choices.size(); ++i) {
      field = static_cast<T>(i);
      if (value.equal(choices[i])) return;
    }
    reject("{} is {}; expected one of {}", name, nb::repr(value).c_str(),
           nb::repr(choices).c_str());
  } else {
    const bool is_fraction = nb::isinstance<nb::float_>(value);
    constexpr bool kWhole = std::is_same_v<T, Index> || std::is_same_v<T, std::optional<Index>>;
    if (!(kWhole && is_fraction) && nb::try_cast(value, field)) return;
    fail(ErrorKind::unsupported_type, "{} is {}; expected {}", name, nb::repr(value).c_str(),
         std::is_same_v<T, bool> ? "True or False"
         : kWhole                ? "a 64-bit integer"
                                 : "a number");
  }
}

nb::dict to_dict(const Recipe& recipe) {
  nb::dict fields;
  for_each_field(recipe, [&]<class T>(const char* name, const T& field) {
    if constexpr (std::is_enum_v<T>) {
      fields[name] = spellings(field)[static_cast<std::size_t>(field)];
    } else {
      fields[name] = field;
    }
  });
  return fields;
}

Recipe from_dict(const nb::dict& fields) {
  Recipe recipe;
  for_each_field(recipe, [&](const char* name, auto& field) {
    read_field(name, nb::object(fields[name]), field);
  });
  return recipe;
}

nb::tuple load_audio(const std::filesystem::path& path, std::optional<Index> rate) {
  io::Audio audio;
  {
    const nb::gil_scoped_release unlocked;
    audio = io::load_audio(path, rate);
  }
  const std::span<float> samples(audio.samples);
  return nb::make_tuple(to_numpy(samples, keep(std::move(audio.samples))), audio.sample_rate,
                        audio.warnings);
}

}  // namespace

void bind_audio(nb::module_& module) {
  module.def("preset", [](std::string_view name) { return to_dict(audio::preset(name)); });
  module.def("load_audio", load_audio, nb::arg(), nb::arg().none());
  nb::class_<LogMel>(module, "LogMel")
      .def("__init__",
           [](LogMel* self, const nb::dict& fields, std::string_view device) {
             const Recipe recipe = from_dict(fields);
             const nb::gil_scoped_release unlocked;
             new (self) LogMel(recipe, device);
           })
      .def("frames", &LogMel::frames)
      .def(
          "run",
          [](const LogMel& self, int threads, const Tensor& samples, const Tensor& features,
             std::uintptr_t stream) {
            self.run(typed<const float>(samples.view), typed<float>(features.view),
                     run_options(threads, stream));
          },
          nb::call_guard<nb::gil_scoped_release>())
      .def_prop_ro("device", [](const LogMel& self) { return to_string(self.device()); })
      .def_prop_ro("placement", &LogMel::placement)
      .def_prop_ro("schedule", &LogMel::schedule)
      .def_prop_ro("warnings", &LogMel::warnings);
}

}  // namespace twiddle::python
