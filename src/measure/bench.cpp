#include "measure/bench.h"

#include <algorithm>
#include <array>

#include "core/check.h"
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

/// One row for each device, and on the CPU for each thread count.
std::vector<Row> run_case(const Case& bench_case, const BenchOptions& options, Ceilings& ceilings) {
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
      const double error = trial.error();
      const double most_error = trial.most_error.value_or(bench_case.most_error);
      if (!(error <= most_error)) {
        fail(ErrorKind::device_failure,
             "{} on {} is wrong: its error is {:.2e}; expected at most {}", bench_case.row.kernel,
             to_string(device), error, most_error);
      }
      Row& row = rows.emplace_back(described);
      if (device.is_cpu()) row.threads = threads;
      row.iters = options.iters;
      row.max_err = error;
      row.plan_ms = trial.plan_ms;
      contenders.push_back(on_clock_of(device, [trial, threads] { trial.run(threads); }));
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
  rows.insert(rows.end(), untimed.begin(), untimed.end());
  return rows;
}

}  // namespace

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
  for (Index done = 0; done < std::ssize(cases); ++done) {
    progress(done, std::ssize(cases));
    std::ranges::move(run_case(cases[done], options, ceilings), std::back_inserter(report.rows));
  }
  for (const auto& [threads, roofline] : ceilings.highest) {
    report.machine[fmt::format("roofline, {} thread{}", threads, threads == 1 ? "" : "s")] =
        fmt::format("{:.1f} GFLOP/s, {:.1f} GB/s", roofline.gflops, roofline.gigabytes_per_s);
  }
  report.elapsed_ms = stopwatch.ms();
  return report;
}

}  // namespace twiddle::measure
