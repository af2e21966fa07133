// The whole command line. CLI11 is slow to compile, so only this file sees it.
#include <CLI/CLI.hpp>

#include "commands.h"
#include "console.h"
#include "core/check.h"
#include "core/text.h"
#include "core/thread_count.h"
#include "learned/model.h"
#include "twiddle/audio.h"
#include "twiddle/system.h"

namespace twiddle::cli {
namespace {

/// Accepts a decimal integer in a range. CLI11 on its own would read "010" as octal.
CLI::Validator between(Index lowest, Index highest = std::numeric_limits<Index>::max()) {
  const auto check = [=](std::string& text) -> std::string {
    const std::optional<Index> value = parse_integer<Index>(trim(text));
    if (value && *value >= lowest && *value <= highest) {
      text = std::to_string(*value);
      return "";
    }
    return fmt::format("got {}; expected a whole number {}", quote(text),
                       highest == std::numeric_limits<Index>::max()
                           ? fmt::format("of at least {}", lowest)
                           : fmt::format("from {} to {}", lowest, highest));
  };
  return {check, ""};
}

/// Accepts a finite number above zero, or with `or_zero` that too.
CLI::Validator positive(bool or_zero = false) {
  const auto check = [=](const std::string& text) -> std::string {
    double value = 0;
    if (CLI::detail::lexical_cast(text, value) && std::isfinite(value) &&
        (value > 0 || (or_zero && value == 0)))
      return "";
    return fmt::format("got {}; expected a number {} 0", quote(text),
                       or_zero ? "of at least" : "above");
  };
  return {check, ""};
}

/// Accepts what `parse` does not throw for.
template <class Parse>
CLI::Validator accepted_by(Parse parse) {
  const auto check = [parse](const std::string& text) -> std::string {
    try {
      parse(text);
      return "";
    } catch (const Error& error) {
      return error.what();
    }
  };
  return {check, ""};
}

/// An option that takes one comma-separated list.
template <class T>
CLI::Option* add_list(CLI::App& app, const char* name, std::vector<T>& list, const char* help) {
  return app.add_option(name, list, help)
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("N,...");
}

void add_placement(CLI::App& app, std::string& device, int& threads) {
  app.add_option("--device", device, "cpu, cuda[:n], webgpu[:n], auto, or a list: cuda,cpu")
      ->check(accepted_by([](const std::string& text) { return DevicePreference(text); }));
  app.add_option("--threads", threads, "The most CPU threads to use")
      ->transform(between(1, kMaxThreads));
}

CLI::App* add_mel(CLI::App& app, MelOptions& options) {
  CLI::App& mel = *app.add_subcommand("mel", "Turn audio files into log-mel features");
  mel.add_option("IN", options.inputs, "WAV, FLAC, Ogg or MP3 files; - is standard input")
      ->required();
  CLI::Option* output =
      mel.add_option("-o,--output", options.output, "The .npy file to write; - is standard output")
          ->type_name("FILE");
  mel.add_option("--out-dir", options.out_dir, "Write NAME.npy here for each input (default: .)")
      ->type_name("DIR")
      ->excludes(output);
  mel.add_option("--png", options.png, "Draw the features; alone, it writes no .npy")
      ->type_name("FILE");
  mel.add_option("--preset", options.preset, "The recipe (default: whisper)")
      ->type_name("NAME")
      ->check(CLI::IsMember(audio::preset_names()));
  mel.add_option("--model", options.model, "A learned transform; it sets the rate, n_fft and bands")
      ->type_name("FILE");
  mel.add_option("--n-mels", options.n_mels, "Mel bands (Whisper: 80, or 128 for large-v3)")
      ->transform(between(1));
  mel.add_option("--pad-to", options.pad_to, "Pad or cut to this many samples (Whisper: 480000)")
      ->transform(between(1));
  mel.add_option("--gain", options.gain, "Multiply the samples first (Kaldi's own tools: 32768)")
      ->check(positive());
  add_placement(mel, options.device, options.threads);
  mel.footer("Example:\n  twiddle mel speech.wav -o speech.npy --png speech.png");
  return &mel;
}

CLI::App* add_welch(CLI::App& app, WelchOptions& options) {
  CLI::App& welch = *app.add_subcommand("welch", "Estimate a recording's power spectrum");
  welch.add_option("IN", options.input, "A WAV, FLAC, Ogg or MP3 file; - is standard input")
      ->required();
  welch.add_option("--peaks", options.peaks, "List the strongest peaks, in place of every bin")
      ->type_name("K")
      ->transform(between(1));
  welch.add_option("--nperseg", options.nperseg, "Samples in a segment (default: 1/8 to 1/4 s)")
      ->transform(between(2, 1 << 26));
  welch.add_flag("--json", options.json, "Print JSON");
  welch.add_option("--png", options.png, "Draw the spectrum")->type_name("FILE");
  add_placement(welch, options.device, options.threads);
  welch.footer("Example:\n  twiddle welch hum.wav --peaks 3 --png hum.png");
  return &welch;
}

CLI::App* add_denoise(CLI::App& app, DenoiseOptions& options) {
  CLI::App& denoise = *app.add_subcommand("denoise", "Lessen the steady noise in a recording");
  denoise.add_option("IN", options.input, "A WAV, FLAC, Ogg or MP3 file; - is standard input")
      ->required();
  denoise
      .add_option("-o,--output", options.output,
                  "The mono .wav or .flac file to write; - is standard output")
      ->type_name("FILE")
      ->required();
  denoise
      .add_option("--noise", options.noise,
                  "A recording of the noise alone (default: IN's quietest frames)")
      ->type_name("FILE");
  denoise.footer("Example:\n  twiddle denoise talk.mp3 -o clean.wav");
  return &denoise;
}

CLI::App* add_learn(CLI::App& app, LearnOptions& options) {
  learned::DistillOptions& distill = options.distill;
  CLI::App& learn = *app.add_subcommand("learn", "Prune the log-mel's FFT for audio like yours");
  learn.add_option("AUDIO", options.inputs, "WAV, FLAC, Ogg or MP3 files; - is standard input")
      ->required();
  learn.add_option("-o,--output", options.output, "The model to write; - is standard output")
      ->type_name("FILE")
      ->required();
  learn.add_option("--n-fft", distill.n_fft, "A power of two from 8 to 4096 (default: 512)")
      ->transform(between(1));
  learn
      .add_option("--max-error", distill.max_error,
                  "The most RMS log-mel error on held-out audio (default: 0.1, or 1 dB)")
      ->check(positive());
  learn.add_option("--n-mels", distill.n_mels, "Mel bands (default: 40)")->transform(between(1));
  learn.add_option("--sample-rate", distill.sample_rate, "Resample to this first (default: 16000)")
      ->transform(between(1));
  learn.add_option("--html", options.html, "Plot every candidate's error against its time")
      ->type_name("FILE");
  learn.add_flag("--json", options.json, "Print JSON");
  learn.add_option("--threads", distill.threads, "The most CPU threads to use")
      ->transform(between(1, kMaxThreads));
  learn.footer(
      "Example:\n  twiddle learn talks/*.wav --n-fft 512 --max-error 0.1 -o talks.safetensors");
  learn.callback([&] {
    try {
      learned::validate(
          {.n_fft = distill.n_fft, .n_mels = distill.n_mels, .sample_rate = distill.sample_rate});
    } catch (const Error& error) {
      throw UsageError(error.what());
    }
  });
  return &learn;
}

CLI::App* add_bench(CLI::App& app, BenchOptions& options, std::vector<std::string>& devices) {
  measure::BenchOptions& settings = options.bench;
  CLI::App& bench =
      *app.add_subcommand("bench", "Check the kernels against float64, and time them");
  bench.add_option("KERNEL", settings.kernels, "The kernels to run (default: all)")
      ->check(CLI::IsMember(measure::bench_kernels()));
  add_list(bench, "--n-fft", settings.n_fft, "Transform lengths")->transform(between(1));
  add_list(bench, "--batch", settings.batch, "Batch sizes")->transform(between(1));
  add_list(bench, "--devices", devices, "Devices (default: cpu)")
      ->type_name("NAME,...")
      ->check(accepted_by(Device::parse));
  add_list(bench, "--threads", settings.threads, "CPU thread counts (default: 1)")
      ->transform(between(1, kMaxThreads));
  bench.add_option("--iters", settings.iters, "Timed samples (default: 20)")->transform(between(1));
  bench.add_option("--warmup", settings.warmup, "Untimed calls before them (default: 3)")
      ->transform(between(0));
  bench.add_option("--seed", settings.seed, "For the random data (default: 0)")
      ->transform(between(0));
  bench.add_flag("--forward-only", settings.forward_only, "Leave out inverse transforms");
  bench.add_option("--json", options.json, "Write the report; - is standard output")
      ->type_name("FILE");
  bench.add_option("--html", options.html, "Write a page with charts")->type_name("FILE");
  bench.footer("Example:\n  twiddle bench mel --batch 1,16 --threads 1,2 --html bench.html");
  return &bench;
}

CLI::App* add_simulate(CLI::App& app, SimulateOptions& options) {
  simulate::Settings& settings = options.settings;
  CLI::App& run = *app.add_subcommand("simulate", "Run a flow through the Poisson bracket");
  CLI::Option* resume =
      run.add_option("--resume", options.resume, "Go on from a checkpoint, and keep it up to date")
          ->type_name("FILE");
  run.add_option("--model", settings.model, "The equations")
      ->type_name("NAME")
      ->check(CLI::IsMember(
          {std::string(simulate::kAdvection), std::string(simulate::kHasegawaWakatani)}))
      ->excludes(resume);
  run.add_option("--size", settings.size, "Points a side (default: 64; hasegawa-wakatani: 512)")
      ->transform(between(4, 1 << 16))
      ->excludes(resume);
  run.add_option("--dtype", "The precision (default: complex128; hasegawa-wakatani: complex64)")
      ->type_name("NAME")
      ->check(CLI::IsMember({"complex64", "complex128"}))
      ->excludes(resume);
  run.add_option("--until", options.until,
                 "The time to stop at (default: 5; hasegawa-wakatani: 1000)")
      ->check(positive(true));
  CLI::Option* dt = run.add_option("--dt", options.dt, "A fixed time step (default: from the flow)")
                        ->check(positive());
  run.add_option("--cfl", options.cfl, "The step times the quickest mode's rate (default: 2.5)")
      ->check(positive())
      ->excludes(dt);
  CLI::Option_group& drift = *run.add_option_group("Hasegawa-Wakatani");
  const auto add_drift = [&](const char* name, auto& value, const char* help) {
    return drift.add_option(name, value, fmt::format("{} (default: {})", help, value))
        ->excludes(resume);
  };
  add_drift("--k0", settings.lowest_wave_number, "2 pi over the side of the box")
      ->check(positive());
  add_drift("--c1", settings.c1, "The adiabaticity")->check(positive(true));
  add_drift("--kappa", settings.kappa, "The density gradient")->check(positive(true));
  add_drift("--nu", settings.nu, "The hyperviscosity")->check(positive(true));
  add_drift("--noise", settings.noise, "The start's standard deviation")->check(positive(true));
  add_drift("--seed", settings.seed, "For that noise")->transform(between(0));
  add_drift("--average-from", settings.average_from, "When the means start")->check(positive(true));
  run.add_option("--checkpoint", options.checkpoint, "Keep the run's state in this .npy file")
      ->type_name("FILE");
  run.add_option("--checkpoint-every", options.checkpoint_every,
                 "Steps between saves (default: 1000)")
      ->transform(between(1));
  run.add_option("--report-every", options.report_every,
                 "Time between diagnostics (default: a 20th)")
      ->check(positive());
  run.add_option("--png", options.png, "Draw the field at the end")->type_name("FILE");
  run.add_flag("--json", options.json, "Print JSON");
  run.add_option("--threads", options.threads, "The most CPU threads to use")
      ->transform(between(1, kMaxThreads));
  run.footer(
      "Example:\n  twiddle simulate --model hasegawa-wakatani --size 128 --nu 1e-4 --until 150 "
      "--png n.png");
  run.callback([&] {
    if (options.resume) return;
    if (settings.model.empty()) throw UsageError("--model or --resume is required");
    if (settings.model == simulate::kAdvection && drift.count_all() > 0)
      throw UsageError("the advection model takes none of the Hasegawa-Wakatani options");
    const simulate::Settings usual = simulate::default_settings(settings.model);
    if (run.count("--size") == 0) settings.size = usual.size;
    settings.is_double = run.count("--dtype") > 0
                             ? run["--dtype"]->as<std::string>() == "complex128"
                             : usual.is_double;
    settings.until = options.until.value_or(usual.until);
    settings.dt = options.dt.value_or(usual.dt);
    settings.cfl = options.cfl.value_or(usual.cfl);
  });
  return &run;
}

CLI::App* add_scaling(CLI::App& app, ScalingOptions& options) {
  CLI::App& scaling =
      *app.add_subcommand("scaling", "Screen a distributed bracket's layout, and predict its time");
  add_list(scaling, "--shape", options.shape, "nl,nm,ny,nx,nz")->transform(between(1))->required();
  add_list(scaling, "--y-chunks", options.y_chunks, "The tiles' heights (default: two halves)")
      ->transform(between(1));
  add_list(scaling, "--x-chunks", options.x_chunks, "The tiles' widths (default: two halves)")
      ->transform(between(1));
  scaling.add_option("--devices", options.devices, "The GPUs that share z (default: 2)")
      ->transform(between(1));
  scaling
      .add_option("--max-batch", options.max_batch,
                  "The most transforms in a GPU's batch (default: 65536)")
      ->transform(between(1));
  scaling.add_option("--z-chunk", options.z_chunk, "The planes in a GPU's batch")
      ->transform(between(1));
  scaling.add_option("--dtype", options.dtype, "The precision (default: complex64)")
      ->type_name("NAME")
      ->check(CLI::IsMember({"complex64", "complex128"}));
  scaling.add_flag("--dealias", options.bracket.dealias, "Predict for a dealiased bracket");
  scaling.add_flag("--real", options.bracket.real, "Predict for real fields");
  scaling.add_option("--max-ranks", options.max_ranks, "Predict up to this many (default: 4096)")
      ->transform(between(1, 1 << 24));
  scaling
      .add_option("--kernel-ms", options.kernel_ms,
                  "One right-hand side on one thread (default: measure it)")
      ->check(positive());
  scaling.add_option("--latency-us", options.latency_us, "A message's latency (default: assume 2)")
      ->check(positive(true));
  scaling
      .add_option("--bandwidth-gb-s", options.bandwidth_gb_s,
                  "A rank's bandwidth (default: assume 10)")
      ->check(positive());
  scaling.add_flag("--json", options.json, "Print JSON");
  scaling.footer(
      "Example, with the link measured:\n  twiddle scaling --shape 4,16,96,96,64 $(mpirun -n 2 "
      "python -m twiddle.distributed)");
  return &scaling;
}

void add_info(CLI::App& app, InfoOptions& options) {
  CLI::App& info = *app.add_subcommand("info", "Show what this build can do on this machine");
  CLI::Option* json = info.add_flag("--json", options.json, "Print JSON");
  CLI::Option* kernel =
      info.add_option("--kernel", options.kernel, "Print the source of a job's GPU kernels")
          ->type_name("NAME")
          ->check(CLI::IsMember(gpu_kernel_names()))
          ->excludes(json);
  info.add_option("--n-fft", options.n_fft, "Its transform length (default: 400)")
      ->transform(between(1))
      ->needs(kernel);
  info.add_flag("--double", options.is_double, "In double precision")->needs(kernel);
  info.add_flag("--strided", options.is_strided, "Along an axis that is not the last")
      ->needs(kernel);
  CLI::Option* language =
      info.add_option("--language", options.language, "Its language (default: cuda)")
          ->type_name("NAME")
          ->check(CLI::IsMember({"cuda", "wgsl"}))
          ->needs(kernel);
  info.add_option(
          "--sm", options.architecture,
          "Compile it for this CUDA architecture, such as 90, and print its registers and spills")
      ->transform(between(10, 999))
      ->needs(kernel)
      ->excludes(language);
  info.footer("Example:\n  twiddle info --kernel fft --n-fft 1024 --language wgsl");
}

std::function<int()> printing(std::string text) {
  return [text = std::move(text)] {
    print(text);
    return 0;
  };
}

}  // namespace

std::function<int()> parse_arguments(int argc, const char* const* argv) {
  CLI::App app("Fused compute kernels", "twiddle");
  app.set_version_flag("--version", "twiddle " + version());
  app.require_subcommand(0, 1);
  app.footer("Example:\n  twiddle mel speech.wav -o speech.npy");
  MelOptions mel;
  WelchOptions welch;
  DenoiseOptions denoise;
  LearnOptions learn;
  BenchOptions bench;
  SimulateOptions simulate;
  ScalingOptions scaling;
  InfoOptions info;
  std::vector<std::string> devices = {"cpu"};
  const CLI::App* mel_command = add_mel(app, mel);
  const CLI::App* welch_command = add_welch(app, welch);
  const CLI::App* denoise_command = add_denoise(app, denoise);
  const CLI::App* learn_command = add_learn(app, learn);
  const CLI::App* bench_command = add_bench(app, bench, devices);
  const CLI::App* simulate_command = add_simulate(app, simulate);
  const CLI::App* scaling_command = add_scaling(app, scaling);
  add_info(app, info);
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    return printing(app.help());
  } catch (const CLI::CallForVersion& request) {
    return printing(fmt::format("{}\n", request.what()));
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  if (app.get_subcommands().empty()) throw UsageError("a subcommand is required");
  if (mel_command->parsed()) return [mel] { return run_mel(mel); };
  if (welch_command->parsed()) return [welch] { return run_welch(welch); };
  if (denoise_command->parsed()) return [denoise] { return run_denoise(denoise); };
  if (learn_command->parsed()) return [learn] { return run_learn(learn); };
  if (simulate_command->parsed()) return [simulate] { return run_simulate(simulate); };
  if (scaling_command->parsed()) return [scaling] { return run_scaling(scaling); };
  if (bench_command->parsed()) {
    bench.bench.devices.clear();
    std::ranges::transform(devices, std::back_inserter(bench.bench.devices), Device::parse);
    return [bench] { return run_bench(bench); };
  }
  return [info] { return info.kernel ? show_gpu_kernel(info) : run_info(info); };
}

}  // namespace twiddle::cli
