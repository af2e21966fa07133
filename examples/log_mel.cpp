// Turns an audio file into Whisper's features.
#include <iostream>

#include <twiddle/audio.h>
#include <twiddle/io.h>

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: log_mel AUDIO\n";
    return 2;
  }
  const twiddle::audio::LogMel mel(twiddle::audio::whisper(80));  // Plan once.
  const twiddle::io::Audio clip = twiddle::io::load_audio(argv[1], mel.recipe().sample_rate);
  const twiddle::View<const float> samples = clip.samples;

  // The convenient call allocates its result.
  const twiddle::Array<float> features = mel(samples);
  std::cout << "features of shape " << to_string(features.shape()) << "\n";

  // With an output and a workspace of your own, a call allocates nothing.
  twiddle::Workspace scratch(mel.workspace_bytes(samples.shape(), /*threads=*/4), mel.device());
  mel.run(samples, features, {.threads = 4, .workspace = &scratch});
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
