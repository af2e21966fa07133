// The real readers of Apple's counters, on a fake of its libraries and a clock of our own.
#include <cmath>

#include <unistd.h>

#include "../fake_apple/mac.h"
#include "energy/apple/energy_model.h"
#include "energy/calorimeter.h"
#include "energy_support.h"
#include "op/estimate.h"
#include "support.h"

namespace twiddle::energy::apple {
namespace {

using test::Mac;
using test::refusal_of;

TEST(EnergyModel, CountsEachJouleOnceInItsOwnUnit) {
  std::vector<ChannelValue> ultra = {{"DIE_0_EACC_CPU", "mJ", 100},
                                     {"DIE_0_PACC0_CPU1", "mJ", 100},
                                     {"DIE_0_CPU Energy", "mJ", 4000},
                                     {"DIE_1_CPU Energy", "uJ ", 1'000'000},
                                     {"GPU0_0", "mJ", 2000},
                                     {"GPU SRAM0_0", "mJ", 9},
                                     {"GPU Energy", "nJ", 2'000'000'000},
                                     {"DRAM0_0", "mJ", 500},
                                     {"DRAM0_1", "mJ", 250},
                                     {"DRAM_PHY", "mJ", 9},
                                     {"PCIe Port 0 Energy", "ticks", -1}};
  EXPECT_EQ(joules_of(Part::cpu, ultra), 5);
  EXPECT_EQ(joules_of(Part::gpu, ultra), 2);
  EXPECT_EQ(joules_of(Part::dram, ultra), 0.75);
  ultra.push_back({"CPU Energy", "mJ", 5000});
  EXPECT_EQ(joules_of(Part::cpu, ultra), 5);
  EXPECT_EQ(joules_of(Part::cpu, std::span(ultra).first(2)), std::nullopt);
}

TEST(EnergyModel, RefusesWhatItCannotRead) {
  const std::array first = {ChannelValue{"CPU Energy", "mJ", 10}};
  for (const ChannelValue& next : {ChannelValue{"CPU Energy", "mW", 20},
                                   {"CPU Energy", "mJ", kInvalidValue},
                                   {"CPU Energy", "mJ", 9},
                                   {"ECPU", "mJ", 20}}) {
    EXPECT_EQ(refusal_of([&] { PartTotal(Part::cpu, first).advance(std::array{next}); }),
              Refusal::read_failed);
  }
  EXPECT_EQ(refusal_of([&] { PartTotal(Part::gpu, first); }), Refusal::counter_unavailable);
}

/// A Mac whose true draw is known. Idle, its CPU draws 1 W, its memory 0.5 W and its GPU 0.1 W.
class AppleMeters : public testing::Test, public test::TickingClock {
 protected:
  struct Load {
    double cpu = 0;          ///< Watts of ours, and a tenth as much in the memory.
    double gpu = 0;          ///< Watts, for work of ours.
    double others_time = 0;  ///< The share of the time for which another process has the GPU.
  };
  static constexpr double kCallSeconds = 0.007;
  static constexpr Device kGpu = Device::webgpu();

  AppleMeters() {
    mac_ = {.channels = {},
            .processes = {{{self_, {.energy_nj = 1}}}},
            .gpu_clients = {{1, {1, {0}}}, {2, {self_, {0, 0}}}}};
    show();
  }
  ~AppleMeters() override { ::unsetenv("TWIDDLE_IOREPORT_LIBRARY"); }
  void TearDown() override { EXPECT_EQ(mac_.unreleased, 0); }

  void sleep(double seconds) override { run({}, seconds); }

  void run(Load load, double seconds) {
    pass(seconds, [&] {
      cpu_mj_ += 1 + load.cpu;
      dram_mj_ += 0.5 + load.cpu / 10;
      gpu_mj_ += 0.1 + load.gpu + 3 * load.others_time;
      process(self_).energy_nj += std::llround(1e6 * (load.cpu + 0.01));
      process(self_).time += load.cpu > 0 ? 1 : 0;
      mac_.gpu_clients.at(1).queue_ns[0] += std::llround(1e6 * load.others_time);
      unfinished_ns_ += load.gpu > 0 ? 1'000'000 : 0;
      if (load.gpu == 0 || unfinished_ns_ >= work_ns_)
        mac_.gpu_clients.at(2).queue_ns[1] += std::exchange(unfinished_ns_, 0);
      show();
    });
  }

  Mac::Process& process(int pid) { return mac_.processes.value()[pid]; }

  /// The energy of a call in each loop.
  std::vector<Figure> calibrate(const std::vector<std::pair<Device, Load>>& loops) {
    Calorimeter calorimeter(open_all_channels(*this), *this);
    calorimeter.measure_idle(1);
    std::vector<Figure> figures;
    for (const auto& loop : loops) {
      const auto calls = [&](Index count) {
        run(loop.second, static_cast<double>(count) * kCallSeconds);
      };
      figures.push_back(calorimeter.energy_of(calorimeter.loop(loop.first, calls, 1)).figure);
    }
    return figures;
  }
  static double watts_of(const Figure& call) { return call.joules.value_or(0) / kCallSeconds; }

  static Mac& load_fake() {
    ::setenv("TWIDDLE_IOREPORT_LIBRARY", FAKE_APPLE, 1);
    return *libproc().library.function<Mac*()>("fake_mac")();
  }

  Mac& mac_ = load_fake();
  int self_ = ::getpid();
  double cpu_mj_shown_ = 1;  ///< The share of the CPU's draw that its channel shows.
  Index cpu_period_ = 1;     ///< In ticks.
  bool shows_gpu_ = true;
  std::int64_t work_ns_ = 7'000'000;

 private:
  void show() {
    if (ticks() % cpu_period_ == 0) {
      mac_.channels["CPU Energy"] = {"mJ", std::llround(cpu_mj_ * cpu_mj_shown_)};
      mac_.channels["PCPU"] = {"mJ", std::llround(cpu_mj_)};
      mac_.channels["DRAM0"] = {"uJ", std::llround(dram_mj_ * 1e3)};
    }
    if (shows_gpu_) mac_.channels["GPU Energy"] = {"nJ", std::llround(gpu_mj_ * 1e6)};
  }

  double cpu_mj_ = 0;
  double dram_mj_ = 0;
  double gpu_mj_ = 0;
  std::int64_t unfinished_ns_ = 0;
};

TEST_F(AppleMeters, SubtractIdleFromTheWholeCpu) {
  const auto rows = calibrate({{Device::cpu(), {.cpu = 10}}, {kGpu, {.cpu = 1, .gpu = 20}}});
  EXPECT_EQ(rows[0].scope, "cpu+dram");
  EXPECT_NEAR(watts_of(rows[0]), 11, 0.1);
  EXPECT_EQ(rows[1].scope, "cpu+dram+gpu");
  EXPECT_NEAR(watts_of(rows[1]), 21.2, 0.2);
  EXPECT_TRUE(are_comparable(rows[0].scope, rows[1].scope));
}

TEST_F(AppleMeters, TurnToThisProcessWhereTheCpusChannelIsBlind) {
  cpu_mj_shown_ = 0;
  const auto rows =
      calibrate({{kGpu, {.cpu = 1, .gpu = 20}}, {Device::cpu(), {.cpu = 10, .others_time = 0.9}}});
  EXPECT_EQ(rows[0].scope, "process+gpu");
  EXPECT_NEAR(watts_of(rows[0]), 21.1, 0.2);
  EXPECT_EQ(rows[1].scope, "process");
  EXPECT_EQ(rows[1].grade, Grade::counter);
  EXPECT_NEAR(watts_of(rows[1]), 10, 0.1);
  EXPECT_LT(now(), 3.5);  // Neither loop waited for a channel that rests.
}

TEST_F(AppleMeters, ChooseIOReportOnlyIfItMovesOftenAndEnough) {
  const auto source = [&] { return Channel::open(Device::cpu(), *this).status.source; };
  EXPECT_EQ(source(), "ioreport");
  cpu_period_ = 2000;
  EXPECT_EQ(source(), "rusage");
  cpu_period_ = 1;
  sleep(0.01);
  const auto billing = repeat(0.001, [&] { process(self_).energy_nj += 3'000'000; });
  EXPECT_EQ(source(), "rusage");
}

TEST_F(AppleMeters, AreAbsentInAVirtualMachine) {
  mac_.channels.clear();
  process(self_).energy_nj = 0;
  for (const Channel& channel : open_all_channels(*this)) {
    EXPECT_EQ(channel.status.refusal, Refusal::counter_unavailable);
    EXPECT_NE(channel.status.reason.find("virtual machine"), std::string::npos);
  }
  EXPECT_EQ(Channel::open(Device::webgpu(1), *this).status.refusal, Refusal::wrong_device);
}

TEST_F(AppleMeters, GiveARunOnTheCpuNoneOfTheGpu) {
  Recorder recorder(open_all_channels(*this), *this, 0.002, false);
  run({.cpu = 10, .others_time = 0.9}, 1);
  EXPECT_EQ(recorder.joules(1), 0);
  EXPECT_EQ(to_string(recorder.vouch(1)), "ioreport, gpu, counter; use: none");
}

TEST_F(AppleMeters, CountLongWorkFromItsStartAndNothingAroundIt) {
  work_ns_ = 500'000'000;
  Recorder recorder(open_all_channels(*this), *this, 0.002, false);
  run({.others_time = 0.9}, 1);
  sleep(0.1);
  run({.gpu = 20}, 1);
  sleep(0.1);
  run({.others_time = 0.9}, 1);
  EXPECT_NEAR(recorder.joules(1), 20.1, 0.01);
  EXPECT_EQ(recorder.vouch(1).method, "use: sole");
}

TEST_F(AppleMeters, RefuseAGpuThatIsSharedOrThatWorksForTheCpu) {
  const auto rows = calibrate({{Device::cpu(), {.cpu = 10, .gpu = 0.5}},
                               {kGpu, {.gpu = 20, .others_time = 0.01}},
                               {kGpu, {.gpu = 20, .others_time = 0.1}}});
  EXPECT_EQ(rows[0].refusal, Refusal::gpu_active_in_cpu_run);
  EXPECT_EQ(rows[1].refusal, std::nullopt);
  EXPECT_EQ(rows[2].refusal, Refusal::gpu_shared);
}

TEST_F(AppleMeters, NeverTakeAFrozenGpuForAnUnusedOne) {
  shows_gpu_ = false;
  Recorder recorder(open_all_channels(*this), *this, 0.002, false);
  run({.gpu = 20}, 0.2);
  EXPECT_EQ(recorder.vouch(1).refusal, Refusal::counter_frozen);
}

TEST_F(AppleMeters, NeverTakeAnUnreadableRegistryForAnUnusedGpu) {
  mac_.gpu_clients.clear();
  EXPECT_EQ(refusal_of([&] { open_apple_gpu(*this)->vouch(); }), Refusal::read_failed);
}

TEST_F(AppleMeters, FollowChildrenAndNoticeThoseThatTheyMiss) {
  cpu_mj_shown_ = 0;
  process(77) = {.parent = 1, .time = 500, .energy_nj = 9'000'000'000};
  const std::unique_ptr<Source> source = open_apple_cpu(*this);
  const auto joules = [&] {
    sleep(0.03);
    return source->joules();
  };
  process(70) = {.parent = self_, .start = 1, .time = 100, .energy_nj = 1'000'000'000};
  process(71) = {.parent = 70, .start = 2, .time = 200, .energy_nj = 2'000'000'000};
  process(77).energy_nj *= 2;
  EXPECT_NEAR(joules(), 3, 0.01);
  process(70).child_time = 200;
  process(71) = {.parent = 70, .start = 3, .time = 50, .energy_nj = 500'000'000};
  EXPECT_NEAR(joules(), 3.5, 0.01);
  EXPECT_EQ(refusal_of([&] { source->vouch(); }), std::nullopt);
  process(71).parent = 1;
  process(71).energy_nj += 500'000'000;
  EXPECT_NEAR(joules(), 4, 0.01);
  process(70).child_time += 100;
  joules();
  EXPECT_EQ(refusal_of([&] { source->vouch(); }), Refusal::too_noisy);
}

}  // namespace
}  // namespace twiddle::energy::apple
