// The subcommands that take recordings.
#pragma once

#include "learned/model.h"
#include "twiddle/audio.h"
#include "validators.h"

namespace twiddle::cli {

inline CLI::App* add_mel(CLI::App& app, MelOptions& options) {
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

inline CLI::App* add_welch(CLI::App& app, WelchOptions& options) {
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

inline CLI::App* add_denoise(CLI::App& app, DenoiseOptions& options) {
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

inline CLI::App* add_learn(CLI::App& app, LearnOptions& options) {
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
  add_threads(learn, distill.threads);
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

}  // namespace twiddle::cli
