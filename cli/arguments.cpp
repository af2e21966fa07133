// The whole command line. CLI11 is slow to compile, so only this file includes the parts.
#include "arguments/audio.h"
#include "arguments/flows.h"
#include "arguments/machine.h"
#include "console.h"
#include "twiddle/system.h"

namespace twiddle::cli {
namespace {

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
  MeasureOptions measure;
  CalibrateCommand calibrate;
  SimulateOptions simulate;
  ScalingOptions scaling;
  InfoOptions info;
  const CLI::App* mel_command = add_mel(app, mel);
  const CLI::App* welch_command = add_welch(app, welch);
  const CLI::App* denoise_command = add_denoise(app, denoise);
  const CLI::App* learn_command = add_learn(app, learn);
  const CLI::App* bench_command = add_bench(app, bench);
  const CLI::App* measure_command = add_measure(app, measure);
  const CLI::App* calibrate_command = add_calibrate(app, calibrate);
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
  if (measure_command->parsed()) {
    // CLI11 would take a word such as [1,2] for a list.
    const auto* const dashes = std::find(argv, argv + argc, std::string_view("--"));
    if (dashes == argv + argc || argv + argc - dashes < 2)
      throw UsageError("measure takes its COMMAND after --");
    measure.command.assign(dashes + 1, argv + argc);
    return [measure] { return run_measure(measure); };
  }
  // Without a desktop session, Mesa's device chooser complains on standard error. A command that
  // is measured must not inherit this.
  if (std::getenv("XDG_RUNTIME_DIR") == nullptr) ::setenv("NODEVICE_SELECT", "1", 0);
  if (mel_command->parsed()) return [mel] { return run_mel(mel); };
  if (welch_command->parsed()) return [welch] { return run_welch(welch); };
  if (denoise_command->parsed()) return [denoise] { return run_denoise(denoise); };
  if (learn_command->parsed()) return [learn] { return run_learn(learn); };
  if (simulate_command->parsed()) return [simulate] { return run_simulate(simulate); };
  if (scaling_command->parsed()) return [scaling] { return run_scaling(scaling); };
  if (bench_command->parsed()) return [bench] { return run_bench(bench); };
  if (calibrate_command->parsed()) return [calibrate] { return run_calibrate(calibrate); };
  return [info] { return info.kernel ? show_gpu_kernel(info) : run_info(info); };
}

}  // namespace twiddle::cli
