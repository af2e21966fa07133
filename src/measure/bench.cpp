#include "measure/bench.h"

#include <algorithm>
#include <array>

#include "core/check.h"
#include "measure/calibrator.h"
#include "measure/case.h"
#include "measure/roofline.h"
#include "measure/timing.h"
#include "twiddle/system.h"

namespace twiddle::measure {
namespace {

struct Kernel {
  std::string_view name;
  std::vector<Case> (*cases)(const BenchOptions&);
};

constexpr std::array kKernels = {Kernel{"fft", fft_cases},         Kernel{"mel", mel_cases},
                                 Kernel{"learned", learned_cases}, Kernel{"bracket", bracket_cases},
                                 Kernel{"moe", moe_cases},         Kernel{"matmul", matmul_cases}};

std::vector<Case> chosen_cases(const BenchOptions& options) {
  std::vector<Case> cases;
  for (const Kernel& kernel : kKernels) {
    if (options.kernels.empty() || std::ranges::count(options.kernels, kernel.name) > 0) {
      std::ranges::move(kernel.cases(options), std::back_inserter(cases));
    }
  }
  return cases;
}

/// On a shared machine the bandwidth can change by half within a minute, so each case gets the
/// ceilings from just before and just after it.
struct Ceilings {
  RooflineMeter meter;
  std::map<Index, Roofline> highest;  ///< Of the whole run, by threads.

  Roofline measure(const Row& row) {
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
      : calorimeter_(open_channels_for(devices), energy::steady_clock()) {
    if (std::ranges::any_of(devices, std::bind_front(&EnergyColumn::covers, this)))
      calorimeter_.measure_idle(kIdleSeconds);
  }

  void add(std::size_t row, Device device, const std::function<void()>& call, double flops) {
    if (covers(device))
      entries_.push_back(
          {row, flops, calorimeter_.loop(device, repeated(device, call), kLoopSeconds)});
  }

  void fill(Report& report, const std::vector<Device>& devices) const {
    for (const Device device : devices)
      report.machine["meter of " + to_string(device)] =
          to_string(energy_status(calorimeter_, device));
    for (const auto& [number, flops, loop] : entries_) {
      const energy::Figure figure = calorimeter_.energy_of(loop).figure;
      Row& row = report.rows[number];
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
    Calorimeter::Loop loop;
  };

  bool covers(Device device) const { return !energy_status(calorimeter_, device).refusal; }

  Calorimeter calorimeter_;
  std::vector<Entry> entries_;
};

/// Adds one row for each device, and on the CPU for each thread count.
void run_case(const Case& bench_case, const BenchOptions& options, Ceilings& ceilings,
              EnergyColumn& energy, std::vector<Row>& all) {
  std::vector<Row> rows;
  std::vector<Row> untimed;
  std::vector<Contender> contenders;
  for (const Device device : options.devices) {
    Row described = bench_case.row;
    const std::string& variant = bench_case.row.implementation;
    described.implementation =
        fmt::format("twiddle (C++{}{})", variant.empty() ? "" : ", ", variant);
    described.device = to_string(device);
    Trial trial;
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
      const double error = check(trial, bench_case, bench_case.row.kernel, device);
      Row& row = rows.emplace_back(described);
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
      rows[i].roofline = rooflines[i].least_ms(bench_case.flops, bench_case.bytes) / timings[i].ms;
  }
  all.insert(all.end(), rows.begin(), rows.end());
  all.insert(all.end(), untimed.begin(), untimed.end());
}

}  // namespace

double check(const Trial& trial, const Case& any_case, std::string_view kernel, Device device) {
  const double error = trial.error();
  const double most_error = trial.most_error.value_or(any_case.most_error);
  if (error <= most_error) return error;
  fail(ErrorKind::device_failure, "{} on {} is wrong: its error is {:.2e}; expected at most {}",
       kernel, to_string(device), error, most_error);
}

std::vector<std::string> bench_kernels() {
  std::vector<std::string> names;
  names.reserve(kKernels.size());
  for (const Kernel& kernel : kKernels) names.emplace_back(kernel.name);
  return names;
}

Report run_bench(const BenchOptions& options, FunctionRef<void(Index, Index)> progress) {
  const Stopwatch stopwatch;
  Report report = start_report(options.iters, options.warmup, options.seed);
  const std::vector<Case> cases = chosen_cases(options);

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

}  // namespace twiddle::measure
