#include "bench/bench.h"

#include <algorithm>
#include <array>

#include "bench/roofline.h"
#include "bench/timing.h"
#include "core/check.h"
#include "op/operation.h"
#include "tuning/calibrator.h"
#include "twiddle/system.h"

namespace twiddle::bench {
namespace {

std::vector<op::Case> chosen_cases(Options options) {
  options.has_gpu = !std::ranges::all_of(options.devices, &Device::is_cpu);
  options.is_alone = options.kernels.size() == 1;
  options.cold_bytes = bytes_beyond_caches();
  if (options.kernels.empty()) options.kernels = op::operations_with(&op::Operation::cases);
  std::vector<op::Case> cases;
  for (const op::Operation& operation : op::operations()) {
    if (std::ranges::count(options.kernels, operation.name) > 0)
      std::ranges::move(operation.cases(options), std::back_inserter(cases));
  }
  return cases;
}

/// On a shared machine the bandwidth can change by half within a minute, so each case gets the
/// ceilings from just before and just after it.
struct Ceilings {
  RooflineMeter meter;
  std::map<Index, Roofline> highest;  ///< Of the whole run, by threads.

  Roofline measure(const report::Row& row) {
    if (!row.threads) return {};
    const Roofline now = meter.measure(static_cast<int>(*row.threads));
    highest[*row.threads].raise_to(now);
    return now;
  }
};

/// Loops each row that a meter covers. A later loop may void earlier ones, so figures come last.
class EnergyColumn {
 public:
  explicit EnergyColumn(const std::vector<Device>& devices)
      : calorimeter_(tuning::open_channels_for(devices), energy::steady_clock()) {
    if (std::ranges::any_of(devices, std::bind_front(&EnergyColumn::covers, this)))
      calorimeter_.measure_idle(kIdleSeconds);
  }

  void add(std::size_t row, Device device, const std::function<void()>& call, double flops) {
    if (covers(device))
      entries_.push_back(
          {row, flops, calorimeter_.loop(device, tuning::repeated(device, call), kLoopSeconds)});
  }

  void fill(report::Report& report, const std::vector<Device>& devices) const {
    for (const Device device : devices)
      report.machine["meter of " + to_string(device)] =
          to_string(tuning::energy_status(calorimeter_, device));
    for (const auto& [number, flops, loop] : entries_) {
      const energy::Figure figure = calorimeter_.energy_of(loop).figure;
      report::Row& row = report.rows[number];
      if (figure.joules && flops > 0) {
        row.uj_per_gflop = 1e15 * *figure.joules / flops;
        row.energy = fmt::format("{}, {}", figure.scope, to_string(figure.grade.value()));
      } else if (figure.refusal) {
        row.energy = to_string(*figure.refusal);
      }
    }
  }

 private:
  static constexpr double kIdleSeconds = 1;
  static constexpr double kLoopSeconds = 0.3;
  struct Entry {
    std::size_t row;
    double flops;
    energy::Calorimeter::Loop loop;
  };

  bool covers(Device device) const { return !tuning::energy_status(calorimeter_, device).refusal; }

  energy::Calorimeter calorimeter_;
  std::vector<Entry> entries_;
};

/// Adds one row for each device, and on the CPU for each thread count.
void run_case(const op::Case& bench_case, const Options& options, Ceilings& ceilings,
              EnergyColumn& energy, std::vector<report::Row>& all) {
  std::vector<report::Row> rows;
  std::vector<report::Row> untimed;
  std::vector<Contender> contenders;
  for (const Device device : options.devices) {
    if (device.is_cpu() && bench_case.is_for_gpus) continue;
    report::Row described = bench_case.label;
    const std::string& variant = bench_case.label.implementation;
    described.implementation =
        fmt::format("twiddle (C++{}{})", variant.empty() ? "" : ", ", variant);
    described.device = to_string(device);
    op::Trial trial;
    try {
      trial = bench_case.prepare(device);
    } catch (const Error& error) {
      if (device.is_cpu() || error.kind() != ErrorKind::invalid_argument) throw;
      described.note = error.what();  // A case that only the CPU takes.
      untimed.push_back(described);
      continue;
    }
    for (const int threads : device.is_cpu() ? options.threads : std::vector{0}) {
      trial.run(threads);
      const double error = bench_case.check(trial, to_string(device));
      report::Row& row = rows.emplace_back(described);
      if (device.is_cpu()) row.threads = threads;
      row.iters = options.iters;
      row.max_err = error;
      row.plan_ms = trial.plan_ms;
      const auto call = [trial, threads] { trial.run(threads); };
      contenders.push_back(on_clock_of(device, call));
      energy.add(all.size() + rows.size() - 1, device, call, bench_case.flops);
    }
  }
  std::vector<Roofline> rooflines(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) rooflines[i] = ceilings.measure(rows[i]);
  const std::vector<Timing> timings = time_alternately(contenders, options.iters, options.warmup);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows[i].ms = timings[i].ms;
    rows[i].spread = timings[i].spread;
    rooflines[i].raise_to(ceilings.measure(rows[i]));
    if (rows[i].threads)
      rows[i].roofline =
          rooflines[i].least_ms(bench_case.flops / bench_case.products_per_fma, bench_case.bytes) /
          timings[i].ms;
  }
  all.insert(all.end(), rows.begin(), rows.end());
  all.insert(all.end(), untimed.begin(), untimed.end());
}

}  // namespace

report::Report run(const Options& options, FunctionRef<void(Index, Index)> progress) {
  const Stopwatch stopwatch;
  report::Report report = report::start_report(options.iters, options.warmup, options.seed);
  const std::vector<op::Case> cases = chosen_cases(options);

  for (const Device device : options.devices) {
    if (device.is_cpu()) continue;
    synchronize(device);  // Throws if it is missing.
    report.machine[to_string(device)] = gpu_support(device.kind).devices.at(device.index).name;
  }
  Ceilings ceilings;
  EnergyColumn energy(options.devices);
  for (Index done = 0; done < std::ssize(cases); ++done) {
    progress(done, std::ssize(cases));
    run_case(cases[done], options, ceilings, energy, report.rows);
  }
  energy.fill(report, options.devices);
  for (const auto& [threads, roofline] : ceilings.highest) {
    report.machine[fmt::format("roofline, {} thread{}", threads, threads == 1 ? "" : "s")] =
        fmt::format("{:.1f} GFLOP/s, {:.1f} GB/s", roofline.gflops, roofline.gigabytes_per_s);
  }
  report.elapsed_ms = stopwatch.ms();
  return report;
}

}  // namespace twiddle::bench
