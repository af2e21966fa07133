#include <cmath>
#include <csignal>

#include "commands.h"
#include "console.h"
#include "core/check.h"
#include "core/json.h"
#include "io/heatmap.h"
#include "outputs.h"
#include "simulate/checkpoint.h"

namespace twiddle::cli {
namespace {

using simulate::Simulation;

constexpr double kDefaultReports = 20;

volatile std::sig_atomic_t stopped_by = 0;

/// Lets the step in hand finish and be saved. A second signal ends the process at once.
void stop_gently() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(number, SIG_IGN) == SIG_IGN) continue;  // As under nohup.
    std::signal(number, [](int caught) {
      stopped_by = caught;
      std::signal(caught, SIG_DFL);
    });
  }
}

std::unique_ptr<Simulation> start(const SimulateOptions& options) {
  if (!options.resume) return Simulation::make({options.settings, {}, {}}, options.threads);
  const std::string content = read_file(*options.resume);
  simulate::Snapshot snapshot = simulate::parse_checkpoint(content, *options.resume);
  snapshot.settings.until = options.until.value_or(snapshot.settings.until);
  snapshot.settings.dt = options.dt.value_or(options.cfl ? 0 : snapshot.settings.dt);
  snapshot.settings.cfl = options.cfl.value_or(snapshot.settings.cfl);
  require(snapshot.settings.until >= snapshot.clock.time,
          "--until is {}, but {} is at t = {} already", snapshot.settings.until,
          quote(*options.resume), snapshot.clock.time);
  return Simulation::make(snapshot, options.threads);
}

/// Where checkpoints go. Only the run's own may be replaced.
OptionalPath checkpoint_path(const SimulateOptions& options) {
  const OptionalPath path = options.checkpoint ? options.checkpoint : options.resume;
  if (is_standard_output(path)) throw UsageError("checkpoints need a file; give --checkpoint FILE");
  require_distinct({}, {path, options.png});
  if (options.resume) require_distinct({*options.resume}, {options.png});
  if (std::error_code error;
      path && std::filesystem::is_regular_file(*path, error) &&
      !(options.resume && std::filesystem::equivalent(*path, *options.resume, error))) {
    reject("{} exists; go on from it with --resume, or name another file", quote(*path));
  }
  open_output(path);  // Fails now if it would fail later.
  return path;
}

/// The diagnostics, as a table on the way or as JSON at the end.
class Log {
 public:
  Log(bool is_json, bool is_silent) : is_json_(is_json), prints_table_(!is_json && !is_silent) {}

  void add(const Simulation& simulation) {
    const simulate::Clock clock = simulation.snapshot().clock;
    if (!history_.empty() && history_.back()["step"] == clock.step) return;
    const auto [energy, flux] = simulation.diagnostics();
    Json row = {{"step", clock.step}, {"time", clock.time}, {"energy", energy}};
    if (flux) row["flux"] = *flux;
    if (const std::optional<double> error = simulation.error()) row["error"] = *error;
    std::string names;
    std::string values;
    for (const auto& [name, value] : row.items()) {
      names += fmt::format("{:>14}", name);
      values += name == "step" ? fmt::format("{:>14}", clock.step)
                               : fmt::format("{:>14.6g}", value.get<double>());
    }
    if (prints_table_) print((history_.empty() ? names + "\n" : "") + values + "\n");
    history_.push_back(row);
  }

  /// `outcome` is "finished", "stopped" or "blew up".
  void finish(const Simulation& simulation, std::string_view outcome) const {
    const auto [settings, clock, state] = simulation.snapshot();
    Json means;
    if (simulation.diagnostics().flux && clock.averaged_time > 0) {
      means = {{"from", settings.average_from},
               {"to", clock.time},
               {"energy", clock.energy_integral / clock.averaged_time},
               {"flux", clock.flux_integral / clock.averaged_time}};
    }
    if (is_json_) {
      print(Json{{"model", settings.model},
                 {"outcome", outcome},
                 {"history", history_},
                 {"means", means}}
                .dump(2) +
            "\n");
    } else if (prints_table_ && !means.is_null()) {
      print(fmt::format("Means from t = {:g} to {:g}: energy {:.4g}, flux {:.4g}\n",
                        settings.average_from, clock.time, means["energy"].get<double>(),
                        means["flux"].get<double>()));
    }
  }

 private:
  bool is_json_;
  bool prints_table_;
  Json history_ = Json::array();
};

std::string draw(const simulate::Picture& picture) {
  return io::heatmap_png(picture.values, io::linear_axis("x", 0, picture.side, 8),
                         io::linear_axis("y", 0, picture.side, 8), picture.title,
                         {.width = 512, .height = 512, .is_signed = true});
}

}  // namespace

int run_simulate(const SimulateOptions& options) {
  if (is_standard_output(options.png) && options.json)
    throw UsageError("--json and --png cannot both go to standard output");
  require_no_terminal({options.png});
  const OptionalPath checkpoint = checkpoint_path(options);
  std::optional<AtomicFile> png = open_output(options.png);
  const std::unique_ptr<Simulation> simulation = start(options);
  const double until = simulation->snapshot().settings.until;
  const double interval = options.report_every.value_or(until / kDefaultReports);
  const auto reports_by = [&](double time) { return std::floor(time / interval + 1e-9); };
  if (checkpoint) stop_gently();

  Log log(options.json, is_standard_output(options.png));
  log.add(*simulation);
  const Progress progress;
  simulate::Clock clock = simulation->snapshot().clock;
  while (clock.time < until && stopped_by == 0) {
    progress(static_cast<Index>(100 * clock.time / until), 100);
    try {
      simulation->advance();
    } catch (const Error&) {
      log.finish(*simulation, "blew up");
      throw;
    }
    const double before = std::exchange(clock, simulation->snapshot().clock).time;
    if (checkpoint && clock.step % options.checkpoint_every == 0)
      save_checkpoint(*checkpoint, simulation->snapshot());
    if (reports_by(clock.time) > reports_by(before)) log.add(*simulation);
  }
  if (checkpoint) save_checkpoint(*checkpoint, simulation->snapshot());
  log.add(*simulation);
  log.finish(*simulation, stopped_by != 0 ? "stopped" : "finished");
  if (stopped_by != 0) {
    tell(fmt::format("stopped at step {}; go on with --resume {}", clock.step, quote(*checkpoint)));
    return 128 + stopped_by;
  }
  if (png) png->write(draw(simulation->picture()));
  if (png) png->commit();
  return 0;
}

}  // namespace twiddle::cli
