#include "mel_recipe.h"

#include <cerrno>
#include <charconv>
#include <cstdlib>

#include "audio/mel/recipe.h"
#include "console.h"
#include "core/check.h"
#include "core/text.h"
#include "recording.h"
#include "twiddle/learned/compiled.h"

namespace twiddle::cli {
namespace {

/// Returns whether `text` is one of the field's values.
template <class T>
bool parse_field(std::string_view text, T& field) {
  if constexpr (std::is_same_v<T, bool>) {
    field = text == "true";
    return true;
  } else if constexpr (std::is_enum_v<T>) {
    const auto words = audio::spellings(field);
    field = static_cast<T>(std::ranges::find(words, text) - words.begin());
    return static_cast<std::size_t>(field) < words.size();
  } else if constexpr (std::is_floating_point_v<T>) {
    const std::string terminated(text);  // `from_chars` reads these only from macOS 26.
    char* end = nullptr;
    errno = 0;
    field = std::strtod(terminated.c_str(), &end);
    return !text.empty() && *end == '\0' && errno == 0;
  } else if constexpr (std::is_integral_v<T>) {
    if (text.starts_with('+')) text.remove_prefix(1);
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), field);
    return error == std::errc() && end == text.data() + text.size();
  } else {
    field.reset();
    return text == "none" || parse_field(text, field.emplace());
  }
}

/// A model's sizes are the defaults.
audio::Recipe recipe_of(const MelOptions& options, const std::optional<learned::Model>& model) {
  const auto read = [&](const char* name, auto& field) {
    const auto given = options.fields.find(name);
    if (given == options.fields.end()) return false;
    if (parse_field(trim(given->second), field)) return true;
    reject("{}: got {}; expected {}", flag_of(name), quote(given->second), form_of(field));
  };
  audio::PresetOptions arguments = audio::read_preset_options(read);
  if (model) {
    arguments.sample_rate = arguments.sample_rate.value_or(model->options.sample_rate);
    arguments.n_fft = arguments.n_fft.value_or(model->options.n_fft);
  }
  audio::Recipe recipe = audio::preset(options.preset, arguments);
  if (model) {
    if (recipe.win_length > recipe.n_fft) recipe.win_length.reset();
    recipe.n_mels = model->options.n_mels;
    recipe.fmax.reset();
  }
  audio::for_each_field(
      recipe, [&](const char* name, auto& field, const char* /*meaning*/) { read(name, field); });
  // As in Python, a gain of that size is already there to do this.
  if (options.keeps_int16_scale && recipe.gain <= 16384) recipe.gain *= 32768;
  audio::validate(recipe);
  return recipe;
}

}  // namespace

audio::LogMel make_mel_plan(const MelOptions& options) {
  const auto model = options.model ? std::optional(io::load_model(*options.model)) : std::nullopt;
  audio::Recipe recipe;
  try {
    recipe = recipe_of(options, model);
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
  audio::Transform transform;
  if (model) transform = learned::Compiled(*model);
  const DevicePreference preference(options.device);
  audio::LogMel mel(recipe, preference, transform);
  for (const std::string& warning : mel.warnings()) tell("warning: " + warning);
  tell_fallback(preference, mel.device(), mel.placement());
  return mel;
}

}  // namespace twiddle::cli
