#include "energy/apple/energy_model.h"

#include <algorithm>
#include <utility>

#include "core/check.h"
#include "core/text.h"
#include "energy/figure.h"

namespace twiddle::energy::apple {
namespace {

constexpr std::string_view kNumbering = "0123456789_";

std::string_view total_name(Part part) {
  switch (part) {
    case Part::cpu: return "CPU Energy";
    case Part::dram: return "DRAM";
    case Part::gpu: break;
  }
  return "GPU Energy";
}

std::string_view without_die(std::string_view name) {
  if (!name.starts_with("DIE_")) return name;
  return name.substr(std::min(name.find_first_not_of(kNumbering, 4), name.size()));
}

bool is_total_of(Part part, std::string_view name) {
  const std::string_view total = total_name(part);
  if (part != Part::dram) return name == total;
  return name.starts_with(total) && name.find_first_not_of(kNumbering, total.size()) == name.npos;
}

double joules_in(const ChannelValue& channel) {
  if (channel.value < 0)  // As `kInvalidValue` is.
    refuse(Refusal::read_failed, "IOReport has no value for {}", quote(channel.name));
  for (const auto& [unit, per_joule] :
       {std::pair("J", 1.0), {"mJ", 1e3}, {"uJ", 1e6}, {"µJ", 1e6}, {"nJ", 1e9}, {"pJ", 1e12}}) {
    if (trim(channel.unit) == unit) return static_cast<double>(channel.value) / per_joule;
  }
  refuse(Refusal::read_failed, "IOReport gives {} in {}; expected a unit of energy",
         quote(channel.name), quote(channel.unit));
}

double require_joules(Part part, std::span<const ChannelValue> channels, Refusal if_absent) {
  if (const std::optional<double> joules = joules_of(part, channels)) return *joules;
  refuse(if_absent, "IOReport has no channel {}", quote(total_name(part)));
}

}  // namespace

std::optional<double> joules_of(Part part, std::span<const ChannelValue> channels) {
  std::optional<double> of_pieces;
  for (const ChannelValue& channel : channels) {
    if (channel.name == total_name(part)) return joules_in(channel);
    if (is_total_of(part, without_die(channel.name)))
      of_pieces = of_pieces.value_or(0) + joules_in(channel);
  }
  return of_pieces;
}

EnergyModel::EnergyModel() {
  const IOReport& api = ioreport();
  wanted_.reset(
      api.IOReportCopyChannelsInGroup(make_string("Energy Model").get(), nullptr, 0, 0, 0));
  if (!wanted_) {
    refuse(Refusal::counter_unavailable,
           "IOReport has no Energy Model, as is usual on an Intel Mac or in a virtual machine");
  }
  Object subscribed = nullptr;
  subscription_.reset(
      api.IOReportCreateSubscription(nullptr, wanted_.get(), &subscribed, 0, nullptr));
  subscribed_.reset(subscribed);
  if (!subscription_ || !subscribed_)
    refuse(Refusal::permission_denied, "IOReport refuses a subscription; run outside any sandbox");
}

std::vector<ChannelValue> EnergyModel::sample() const {
  const IOReport& api = ioreport();
  const Owned sample(api.IOReportCreateSamples(subscription_.get(), subscribed_.get(), nullptr));
  if (!sample) refuse(Refusal::read_failed, "IOReport gives no sample");
  std::vector<ChannelValue> channels;
  for (const Object channel : items_of(member_of(sample.get(), "IOReportChannels"))) {
    channels.push_back({text_of(api.IOReportChannelGetChannelName(channel)),
                        text_of(api.IOReportChannelGetUnitLabel(channel)),
                        api.IOReportSimpleGetIntegerValue(channel, nullptr)});
  }
  return channels;
}

PartTotal::PartTotal(Part part, std::span<const ChannelValue> first)
    : part_(part),
      first_(require_joules(part, first, Refusal::counter_unavailable)),
      latest_(first_) {}

double PartTotal::advance(std::span<const ChannelValue> sample) {
  const double before = std::exchange(latest_, require_joules(part_, sample, Refusal::read_failed));
  if (latest_ < before) {
    refuse(Refusal::read_failed, "IOReport's {} fell from {} to {} J", quote(total_name(part_)),
           before, latest_);
  }
  return latest_ - first_;
}

}  // namespace twiddle::energy::apple
