#include "bench/distillation.h"

#include <bit>

#include <fmt/format.h>

#include "bench/timing.h"
#include "core/json.h"
#include "learned/model.h"
#include "op/operation.h"
#include "report/html.h"
#include "report/plot.h"
#include "twiddle/audio/log_mel.h"
#include "twiddle/learned/compiled.h"

namespace twiddle::bench {
namespace {

using Entry = DistillReport::Entry;
using report::real;
using report::whole;
using report::words;

constexpr Index kIters = 7;
constexpr Index kTimedSamples = Index{1} << 17;
/// A model's flop costs more than one of the exact kernel's, and both pay the same to load a frame.
/// With AVX2 and an `n_fft` of 64 to 2048, their times meet at 0.38 of the flops.
constexpr double kMostFlopsToWin = 0.3;

/// Counted as a model's are: the window, the transform, the power and the mel bank.
Index exact_flops(const learned::ModelOptions& sizes) {
  const Index n = sizes.n_fft;
  return n + 5 * n * std::countr_zero(static_cast<unsigned>(n)) / 2 + 3 * (n / 2 + 1) + 2 * n +
         sizes.n_mels;
}

double share_of_flops(const Entry& entry, const Entry& exact) {
  return static_cast<double>(entry.flops_per_frame) / static_cast<double>(exact.flops_per_frame);
}

bool beats(const Entry& entry, const Entry& exact) {
  return share_of_flops(entry, exact) <= kMostFlopsToWin;
}

std::string kind_of(const learned::ModelOptions& options) {
  const std::string name(name_of(options.correction));
  return options.radius > 0 ? fmt::format("{} of radius {}", name, options.radius) : name;
}

/// The exact kernel, the chosen model, and perhaps all the others.
std::vector<report::Column> columns_of(const DistillReport& report, bool has_all) {
  std::vector<report::Cells> rows;
  const auto add = [&](const Entry& entry, const char* note) {
    rows.push_back(
        {{"kernel", words(&entry == &report.exact ? entry.kind : "model, " + entry.kind)},
         {"butterflies", whole(entry.butterflies)},
         {"flops", whole(entry.flops_per_frame)},
         {"error", real(entry.error, "{:.3g}")},
         {"us a frame", real(entry.frame_us, "{:#.3g}")},
         {"of exact time", real(entry.frame_us / report.exact.frame_us, "{:.2f}x")},
         {"note", words(note)}});
  };
  add(report.exact, "");
  for (Index i = std::ssize(report.candidates); i-- > 0;) {
    if (has_all || i == report.chosen)
      add(report.candidates[i], has_all && i == report.chosen ? "chosen" : "");
  }
  return report::make_columns(rows);
}

Json describe(const Entry& entry) {
  return {{"correction", entry.kind},
          {"butterflies", entry.butterflies.value_or(0)},
          {"flops_per_frame", entry.flops_per_frame},
          {"error", entry.error},
          {"frame_us", entry.frame_us}};
}

report::Plot plot_of(const DistillReport& report) {
  static constexpr double kLeastError = 1e-4;
  report::Plot plot{{"microseconds a frame"},
                    {"held-out RMS log-mel error (drawn from 0.0001 up)"}};
  const auto point_of = [](const Entry& entry) {
    return report::Point{entry.frame_us, std::max(entry.error, kLeastError)};
  };
  const double budget = std::clamp(report.options.max_error, kLeastError, 100.0);
  std::map<std::string, report::Plot::Series> kinds;
  double worst = budget;
  double quickest = report.exact.frame_us;
  double slowest = quickest;
  for (const Entry& entry : report.candidates) {
    kinds[entry.kind].points.push_back(point_of(entry));
    worst = std::max(worst, entry.error);
    quickest = std::min(quickest, entry.frame_us);
    slowest = std::max(slowest, entry.frame_us);
  }
  const auto add = [&](report::Plot::Series series) {
    series.color = plot.series.size();
    plot.series.push_back(std::move(series));
  };
  add({.name = "the exact kernel's time",
       .points = {point_of(report.exact), {report.exact.frame_us, worst}},
       .has_dots = false});
  add({.name = "the budget", .points = {{quickest, budget}, {slowest, budget}}, .has_dots = false});
  for (const auto& [kind, series] : kinds)
    add({.name = kind, .points = series.points, .has_line = false});
  add({.name = "chosen",
       .points = {point_of(report.candidates[report.chosen])},
       .has_line = false});
  plot.fit_log_axes();
  return plot;
}

}  // namespace

bool DistillReport::model_wins() const { return beats(candidates[chosen], exact); }

std::string DistillReport::verdict() const {
  const double ratio = share_of_flops(candidates[chosen], exact);
  if (model_wins()) {
    return fmt::format("The model takes {:.2f}x the exact kernel's flops, for an error of {:.3g}.",
                       ratio, candidates[chosen].error);
  }
  const Entry* closest = nullptr;
  for (const Entry& entry : candidates) {
    if (beats(entry, exact) && (closest == nullptr || entry.error < closest->error))
      closest = &entry;
  }
  return fmt::format(
      "The exact kernel is the better choice: the model takes {:.2f}x its flops, and is faster "
      "only below {}x. {}",
      ratio, kMostFlopsToWin,
      closest == nullptr
          ? "No candidate is so small."
          : fmt::format("The best candidate that is so small has an error of {:.3g}.",
                        closest->error));
}

DistillReport time_candidates(const learned::Distillation& distillation,
                              const learned::DistillOptions& options,
                              FunctionRef<void(Index, Index)> progress) {
  const learned::ModelOptions& sizes = distillation.candidates.at(0).model.options;
  const Index count = kTimedSamples / sizes.n_fft;
  const Array<float> frames = op::random_array<float>({count, sizes.n_fft}, 0);
  const Array<float> features({count, sizes.n_mels});

  Index turns = 0;
  std::vector<Contender> contenders;
  contenders.reserve(distillation.candidates.size() + 1);
  for (const learned::Candidate& candidate : distillation.candidates) {
    contenders.push_back(
        on_clock_of(Device::cpu(), [&, compiled = learned::Compiled(candidate.model)] {
          compiled.log_mel(frames, features, {.threads = 1});
        }));
  }
  const Contender exact =
      on_clock_of(Device::cpu(), [&, mel = audio::LogMel(frames_recipe(sizes))] {
        mel.run(View<const float>(frames.data(), {frames.size()}), features, {.threads = 1});
      });
  // It also has a few turns before the timing starts.
  contenders.emplace_back([&](Index calls) {
    progress(std::min(turns++, 2 * kIters), 2 * kIters);
    return exact(calls);
  });
  const std::vector<Timing> timings = time_alternately(contenders, kIters, 1);
  const auto frame_us = [&](std::size_t i) {
    return 1e3 * timings[i].ms / static_cast<double>(count);
  };

  DistillReport report{
      .run = report::start_report(kIters, 1, 0),
      .options = options,
      .training_frames = distillation.training_frames,
      .held_out_frames = distillation.held_out_frames,
      .exact = {"exact", std::nullopt, exact_flops(sizes), 0, frame_us(timings.size() - 1)},
      .candidates = {},
      .chosen = distillation.chosen};
  for (const learned::Candidate& candidate : distillation.candidates) {
    report.candidates.push_back({kind_of(candidate.model.options), candidate.butterflies,
                                 candidate.flops_per_frame, candidate.error,
                                 frame_us(report.candidates.size())});
  }
  return report;
}

std::string to_text(const DistillReport& report) {
  return to_text(columns_of(report, /*has_all=*/false)) + report.verdict() + "\n";
}

std::string to_json(const DistillReport& report) {
  Json candidates = Json::array();
  for (const Entry& entry : report.candidates) candidates.push_back(describe(entry));
  const Json whole = {
      {"format_version", 1},
      {"machine", report.run.machine},
      {"versions", report.run.versions},
      {"n_fft", report.options.n_fft},
      {"n_mels", report.options.n_mels},
      {"sample_rate", report.options.sample_rate},
      {"max_error", report.options.max_error},
      {"training_frames", report.training_frames},
      {"held_out_frames", report.held_out_frames},
      {"exact",
       {{"flops_per_frame", report.exact.flops_per_frame}, {"frame_us", report.exact.frame_us}}},
      {"model", candidates[report.chosen]},
      {"model_wins", report.model_wins()},
      {"verdict", report.verdict()},
      {"candidates", candidates}};
  return dump(whole, 2) + "\n";
}

std::string to_html(const DistillReport& report) {
  report::Facts facts = report::facts_of(report.run);
  for (const auto& [name, value] : {std::pair("n_fft", report.options.n_fft),
                                    {"n_mels", report.options.n_mels},
                                    {"sample rate", report.options.sample_rate},
                                    {"training frames", report.training_frames},
                                    {"held-out frames", report.held_out_frames}})
    facts.emplace_back(name, fmt::to_string(value));
  return report::make_page(
      "twiddle learn", facts,
      fmt::format("<p><strong>{}</strong></p>\n{}\n", report::escape_html(report.verdict()),
                  report::to_html(plot_of(report))),
      columns_of(report, /*has_all=*/true));
}

}  // namespace twiddle::bench
