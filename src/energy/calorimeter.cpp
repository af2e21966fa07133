#include "energy/calorimeter.h"

#include <algorithm>
#include <cmath>

namespace twiddle::energy {
namespace {

using Power = Calorimeter::Power;

/// A step is dated to within this.
constexpr double kRecordingSeconds = 0.002;
constexpr Index kWindows = 5;
constexpr double kMostExtraSeconds = 2;
constexpr double kLeastBatchSeconds = 0.01;
/// Of the marginal power.
constexpr double kMostError = 0.1;

/// Idle draw drifts by a few percent. A large rise is there even if it is noisy.
bool is_above_idle(double marginal, double error, double idle) {
  return marginal > std::clamp(2 * error, 0.02 * idle, 0.1 * idle);
}

/// A whole GPU's idle draw moves by several watts with its power state. Our share of one is zero.
bool is_gpu_active(const Power& marginal, const Power& idle, bool is_our_share) {
  const double most = is_our_share ? 0 : std::max({3 * marginal.error, 0.1 * idle.watts, 5.0});
  return !marginal.status.refusal && marginal.watts > most;
}

double watts_between(const Step& first, const Step& last) {
  return (last.joules - first.joules) / (last.seconds - first.seconds);
}

}  // namespace

Calorimeter::Calorimeter(std::vector<Channel> channels, Clock& clock)
    : clock_(clock),
      recorder_(std::move(channels), clock, kRecordingSeconds, /*keeps_steps=*/true) {}

std::optional<std::size_t> Calorimeter::channel_of(Device device) const {
  for (std::size_t channel = 0; channel < recorder_.size(); ++channel) {
    if (recorder_.device(channel) == device) return channel;
  }
  return std::nullopt;
}

Figure Calorimeter::status(Device device) const {
  const std::optional<std::size_t> channel = channel_of(device);
  if (!channel)
    return refused({}, Refusal::counter_unavailable, to_string(device) + " has no meter");
  return !idle_.empty() && idle_[*channel].status.refusal ? idle_[*channel].status
                                                          : recorder_.status(*channel);
}

void Calorimeter::tell_waiting() {
  if (!waiting_ || clock_.now() - told_at_ < 0.1) return;
  told_at_ = clock_.now();
  waiting_();
}

/// Less those that the meter's lag still mixes with what came before.
std::vector<Step> Calorimeter::steps_since(std::size_t channel, double start, double end) const {
  return recorder_.steps(channel, start + recorder_.source(channel)->lag_seconds, end);
}

bool Calorimeter::rests(std::size_t channel) const {
  return recorder_.source(channel) != nullptr && recorder_.source(channel)->rests_when_unused;
}

/// Whether the channel should stand still during a loop on `busy`.
bool Calorimeter::is_bystander(std::size_t channel, Device busy) const {
  return rests(channel) && recorder_.device(channel) != busy;
}

bool Calorimeter::has_enough_steps(Device busy, double start) const {
  for (std::size_t channel = 0; channel < recorder_.size(); ++channel) {
    if (status(recorder_.device(channel)).refusal || is_bystander(channel, busy)) continue;
    if (std::ssize(steps_since(channel, start, clock_.now())) <= kWindows) return false;
  }
  return true;
}

/// From one step to another, so that a coarse counter loses nothing.
Power Calorimeter::power_since(std::size_t channel, double start, double end) {
  Power power{.status = recorder_.vouch(channel)};
  if (power.status.refusal) return power;
  const std::vector<Step> steps = steps_since(channel, start, end);
  const Index last = std::ssize(steps) - 1;
  if (last < kWindows) {
    power.status =
        refused(power.status, steps.empty() ? Refusal::counter_frozen : Refusal::too_noisy,
                fmt::format("the counter of {} moved {} times in {:.3g} s",
                            to_string(recorder_.device(channel)), steps.size(), end - start));
    return power;
  }
  power.watts = watts_between(steps.front(), steps.back());
  double squares = 0;
  for (Index i = 0; i < kWindows; ++i) {
    squares += std::pow(
        watts_between(steps[last * i / kWindows], steps[last * (i + 1) / kWindows]) - power.watts,
        2);
  }
  power.error = std::sqrt(squares / (kWindows * (kWindows - 1)));
  return power;
}

/// However few steps it made.
Power Calorimeter::stray_power(std::size_t channel, double start, double end) const {
  const std::vector<Step> before =
      recorder_.steps(channel, -HUGE_VAL, start + recorder_.source(channel)->lag_seconds);
  const std::vector<Step> during = steps_since(channel, start, end);
  if (during.empty()) return {};
  return {.watts =
              (during.back().joules - (before.empty() ? 0 : before.back().joules)) / (end - start)};
}

void Calorimeter::measure_idle(double seconds) {
  // A meter of this process alone stands still now, and is not waited for.
  const auto needs_idle = [&](std::size_t channel) {
    return !recorder_.status(channel).refusal && !recorder_.source(channel)->is_per_process;
  };
  const double start = clock_.now();
  std::vector<Power> idle(recorder_.size());
  for (std::size_t channel = 0; channel < idle.size(); ++channel) {
    if (!needs_idle(channel)) continue;
    const double first = start + recorder_.source(channel)->lag_seconds;
    const auto is_short = [&] {
      const double now = clock_.now();
      return now < start + seconds || (now < first + seconds + kMostExtraSeconds &&
                                       std::ssize(steps_since(channel, start, now)) <= kWindows);
    };
    for (; is_short(); tell_waiting()) clock_.sleep(std::min(seconds, 0.05));
  }
  for (std::size_t channel = 0; channel < idle.size(); ++channel) {
    if (needs_idle(channel)) idle[channel] = power_since(channel, start, clock_.now());
  }
  idle_ = std::move(idle);
}

Calorimeter::Loop Calorimeter::loop(Device device, FunctionRef<void(Index)> run, double seconds,
                                    bool must_load_device) {
  const auto time = [&](Index calls) {
    const double before = clock_.now();
    run(calls);
    return clock_.now() - before;
  };
  Index batch = 1;
  while (time(batch) < std::min(kLeastBatchSeconds, seconds / 10)) batch *= 2;

  const bool is_metered = !status(device).refusal;
  const double start = clock_.now();
  std::vector<double> samples;
  double elapsed = 0;
  while (elapsed < seconds || (is_metered && elapsed < seconds + kMostExtraSeconds &&
                               !has_enough_steps(device, start))) {
    samples.push_back(time(batch) / static_cast<double>(batch));
    elapsed = clock_.now() - start;
    tell_waiting();
  }
  std::ranges::sort(samples);
  Loop loop{device,
            must_load_device,
            samples[samples.size() / 2],
            elapsed / static_cast<double>(batch * std::ssize(samples)),
            {}};
  for (std::size_t channel = 0; channel < recorder_.size(); ++channel) {
    const Power& idle = idle_.at(channel);
    Power busy = idle.status.refusal             ? idle
                 : is_bystander(channel, device) ? stray_power(channel, start, start + elapsed)
                                                 : power_since(channel, start, start + elapsed);
    busy.watts -= idle.watts;
    busy.error = std::hypot(busy.error, idle.error);
    loop.marginals.push_back(std::move(busy));
  }
  if (const auto host = channel_of(Device::cpu()); host && device.is_cpu() && is_metered) {
    is_host_blind_ |= !recorder_.source(*host)->is_per_process &&
                      judge(loop, {*host}).figure.refusal == Refusal::not_above_idle;
  }
  return loop;
}

Calorimeter::Energy Calorimeter::judge(const Loop& loop,
                                       const std::vector<std::size_t>& channels) const {
  std::vector<Figure> terms;
  double watts = 0;
  double error = 0;
  double idle = 0;
  for (const std::size_t channel : channels) {
    const Power& marginal = loop.marginals[channel];
    if (marginal.status.refusal) return {marginal.status};
    terms.push_back(marginal.status);
    terms.back().joules = marginal.watts * loop.mean_seconds_per_call;
    watts += marginal.watts;
    error = std::hypot(error, marginal.error);
    idle += idle_[channel].watts;
  }
  Figure total = sum(terms);
  const std::string drawn =
      fmt::format("{:.3g} ± {:.2g} W above an idle {:.3g} W", watts, error, idle);
  if (!is_above_idle(watts, error, idle))
    return {refused(total, Refusal::not_above_idle, "the loop drew " + drawn)};
  if (error > kMostError * watts)
    return {refused(total, Refusal::too_noisy, "the loop drew " + drawn)};
  total.method = fmt::format("{}, {}{}{}", total.source, drawn, total.method.empty() ? "" : "; ",
                             total.method);
  return {total, error * loop.mean_seconds_per_call};
}

Calorimeter::Energy Calorimeter::energy_of(const Loop& loop) const {
  const std::optional<std::size_t> own = channel_of(loop.device);
  if (!own) return {status(loop.device)};
  Energy alone = judge(loop, {*own});
  if (!loop.device.is_cpu()) {
    const std::optional<std::size_t> host = channel_of(Device::cpu());
    if (!host || is_host_blind_ || loop.marginals[*host].status.refusal) return alone;
    if (loop.must_load_device && alone.figure.refusal == Refusal::not_above_idle) return alone;
    return judge(loop, {*host, *own});
  }
  if (loop.marginals[*own].status.refusal) return alone;
  for (std::size_t channel = 0; channel < recorder_.size(); ++channel) {
    if (channel == *own || !is_gpu_active(loop.marginals[channel], idle_[channel], rests(channel)))
      continue;
    return {refused(alone.figure, Refusal::gpu_active_in_cpu_run,
                    fmt::format("{} drew {:.3g} W above idle", to_string(recorder_.device(channel)),
                                loop.marginals[channel].watts))};
  }
  if (!is_host_blind_ || alone.figure.refusal == Refusal::not_above_idle) return alone;
  return {refused(
      alone.figure, Refusal::not_above_idle,
      "another loop on the CPU showed nothing above idle, so the meter is blind to our work")};
}

}  // namespace twiddle::energy
