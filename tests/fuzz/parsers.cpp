#include "parsers.h"

#include <array>
#include <cmath>

#include <nlohmann/json.hpp>

#include "../cpp/folder.h"
#include "core/check.h"
#include "io/audio/writer.h"
#include "learned/model.h"
#include "moe/format.h"
#include "op/estimate.h"
#include "report/html.h"
#include "simulate/checkpoint.h"
#include "term_tables.h"
#include "twiddle/audio/recipe.h"
#include "twiddle/io.h"
#include "twiddle/learned/compiled.h"

namespace twiddle::test {
namespace {

using Examples = std::vector<std::string>;

void expect(bool holds, std::string_view what) {
  if (!holds) throw std::logic_error(fmt::format("expected {}", what));
}

/// For what must work once the input has been accepted.
template <class Step>
auto surely(const Step& step) try {
  return step();
} catch (const Error& error) {
  throw std::logic_error(fmt::format("refused after being accepted: {}", error.what()));
}

std::filesystem::path file_of(std::string_view contents) {
  static const Folder folder;
  return folder.write("input", std::string(contents));
}

/// The bytes that `save` puts at a path.
template <class Save>
std::string saved_by(const Save& save) {
  const std::filesystem::path path = file_of("");
  surely([&] { save(path); });
  return read_file(path);
}

[[maybe_unused]] Examples audio_examples() {
  std::array<float, 200> tone;
  for (float phase = 0; float& sample : tone) sample = std::sin(phase += 0.3F) / 2;
  Examples examples;
  for (const io::AudioFormat format : {io::AudioFormat::wav, io::AudioFormat::flac}) {
    examples.push_back(saved_by([&](const std::filesystem::path& path) {
      AtomicFile file(path);
      io::write_audio(file, format, 8000, tone.size(), [&](io::SampleSink sink) { sink(tone); });
      file.commit();
    }));
  }
  return examples;
}

[[maybe_unused]] void use_audio(std::string_view input) {
  const io::AudioSource source(std::as_bytes(std::span(input)));
  for (const io::LoadOptions& options :
       {io::LoadOptions{.sample_rate = 16000}, io::LoadOptions{.offset = 0.01, .mono = false}}) {
    io::AudioStream stream(source, options);
    // A few bytes can honestly hold hours of silence.
    for (int block = 0; block < 8 && !stream.read().empty(); ++block)
      expect(stream.progress() >= 0 && stream.progress() <= 1, "progress from 0 to 1");
  }
}

std::string bytes_of(const learned::Model& model) {
  return saved_by([&](const auto& path) { io::save_model(path, model); });
}

Examples model_examples() {
  using enum learned::CorrectionKind;
  return {bytes_of(learned::Model({.n_fft = 8, .n_mels = 2})),
          bytes_of(learned::Model({.n_fft = 16, .n_mels = 2, .correction = affine})),
          bytes_of(learned::Model({.n_fft = 8, .n_mels = 2, .correction = band, .radius = 1}))};
}

void use_model(std::string_view input) {
  const learned::Model model = io::load_model(file_of(input));
  surely([&] {
    expect(io::load_model(file_of(bytes_of(model))) == model, "the same model back");
    const learned::Compiled compiled(model);
    const std::vector<float> frame(model.options.n_fft, 1);
    compiled.spectrum(frame);
    compiled.log_mel(frame);
  });
}

std::string bytes_of(const simulate::Snapshot& snapshot) {
  return saved_by([&](const auto& path) { simulate::save_checkpoint(path, snapshot); });
}

Examples checkpoint_examples() {
  Examples examples;
  for (const std::string_view model : simulate::kModels) {
    simulate::Snapshot start{.settings = simulate::default_settings(model), .clock{}, .state{}};
    start.settings.size = 4;
    examples.push_back(bytes_of(simulate::Simulation::make(start, 1)->snapshot()));
  }
  return examples;
}

void use_checkpoint(std::string_view input) {
  const simulate::Snapshot snapshot = simulate::parse_checkpoint(input, "input");
  const std::string saved = bytes_of(snapshot);
  surely([&] { expect(bytes_of(simulate::parse_checkpoint(saved, "")) == saved, "the same run"); });
  simulate::Simulation::make(snapshot, 1)->advance();
}

Examples report_examples() {
  report::Report report;
  report.machine["cpu"] = "one";
  for (const Index n : {64, 400}) {
    report::Row& row = report.rows.emplace_back();
    row.kernel = "fft";
    row.implementation = "twiddle";
    row.n_fft = n;
    row.shape = {8, n};
    row.ms = 0.5;
  }
  return {report::to_json(report)};
}

void use_report(std::string_view input) {
  const report::Report report = report::parse_report(input, "input");
  surely([&] {
    const std::string saved = report::to_json(report);
    expect(report::to_json(report::parse_report(saved, "")) == saved, "the same report back");
    const auto scripts_in = [](const std::string& page) {
      return page.substr(page.find("<script"));
    };
    expect(scripts_in(report::to_html(report)) == scripts_in(report::to_html({})), "no script");
    report::to_text(report);
  });
}

Call call_of(Index n) {
  const Work work{.kernel = "fft", .shape = {n}, .dtype = "complex64", .flops = 50.0 * n};
  return {.work = work, .device = Device::cpu(), .data = Device::cpu(), .threads = 1};
}

CalibrationRow row_of(Index n) {
  CalibrationRow row = row_for(call_of(n));
  row.seconds = 1e-6;
  row.uj_per_gflop = 900;
  return row;
}

Examples calibration_examples() { return {to_json(std::array{row_of(64), row_of(4096)})}; }

void use_calibration(std::string_view input) {
  ::setenv("TWIDDLE_CALIBRATION", file_of(input).c_str(), /*replace=*/1);
  const Calibration calibration{.rows = read_calibration(), .fault = ""};
  surely([&] {
    const auto cost = estimate(calibration, call_of(1024), Below::keeps_launch);
    expect(!cost || cost->seconds >= 0, "a time");
    merge_calibration(std::array{row_of(1024)});
    expect(read_calibration().back().shape == row_of(1024).shape, "the new row last");
  });
}

/// The first byte is the format, and the second the blocks in a row.
Examples gguf_examples() {
  return {"\3\1" + std::string(3 * 34, '\x21'), "\4\2" + std::string(4 * 18, '\x39')};
}

void use_gguf(std::string_view input) {
  require(input.size() > 2, "there are no blocks");
  const auto format =
      static_cast<moe::Format>(static_cast<unsigned char>(input[0]) % moe::kFormatCount);
  const Index across = static_cast<unsigned char>(input[1]);
  const auto blocks = std::as_bytes(std::span(input)).subspan(2);
  const Index terms = std::max<Index>(moe::info_of(format).blocks.terms, 32);
  const Index row_bytes = std::max<Index>(across, 1) * moe::bytes_for(format, terms);
  const auto packed =
      moe::Packed::from_gguf(blocks, format, {std::ssize(blocks) / row_bytes, terms * across});
  surely([&] {
    const Array<std::byte> back = packed.to_gguf();
    const Array<float> weights = packed.dequantize();
    const bool loses_payloads =
        !moe::is_quantized(format) && std::any_of(weights.data(), weights.data() + weights.size(),
                                                  [](float x) { return std::isnan(x); });
    expect(loses_payloads || std::ranges::equal(std::span(back.data(), back.size()), blocks),
           "the same blocks");
  });
}

/// The first byte says which kind of name.
Examples name_examples() {
  return {"0cuda:1, webgpu,cpu", "0auto", "1whisper", "2band", "3gelu_tanh", "4q4_0"};
}

void use_name(std::string_view input) {
  require(!input.empty(), "there is no name");
  const std::string_view name = input.substr(1);
  switch (input[0]) {
    case '1': audio::preset(name); break;
    case '2': learned::parse_correction(name); break;
    case '3': moe::parse_activation(name); break;
    case '4': moe::parse_format(name); break;
    default:
      const DevicePreference preference(name);
      for (const Device device : preference.devices())
        expect(Device::parse(to_string(device)) == device, "the same device back");
  }
}

}  // namespace

bool Parser::accepts(std::string_view input) const try {
  use(input);
  return true;
} catch (const Error& error) {
  const std::string message = error.what();
  expect(!message.empty() && message.find('\n') == std::string::npos, "one line: " + message);
  const auto dump = [&](auto on_error) {
    return nlohmann::json(message).dump(0, 0, true, on_error);
  };
  using enum nlohmann::json::error_handler_t;
  expect(dump(ignore) == dump(replace), "UTF-8: " + message);
  return false;
}

std::span<const Parser> parsers() {
  static constexpr std::array kAll = {
#ifdef TWIDDLE_AUDIO_FILES
      Parser{"audio", audio_examples, use_audio},
#endif
      Parser{"calibration", calibration_examples, use_calibration},
      Parser{"checkpoint", checkpoint_examples, use_checkpoint},
      Parser{"gguf", gguf_examples, use_gguf},
      Parser{"model", model_examples, use_model},
      Parser{"name", name_examples, use_name},
      Parser{"report", report_examples, use_report},
      Parser{"term", term_table_examples, use_term_tables}};
  return kAll;
}

}  // namespace twiddle::test
