#include "energy/apple/gpu_clients.h"

#include <algorithm>
#include <utility>

#include "core/text.h"
#include "energy/apple/libraries.h"
#include "energy/figure.h"
#include "energy/sole_use.h"

namespace twiddle::energy::apple {
namespace {

/// Owns an entry of the registry, or an iterator.
struct Held {
  explicit Held(Port port = 0) : port(port) {}
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;
  ~Held() {
    if (port != 0) release(port);
  }

  Owned property(const char* name) const {
    return Owned(
        iokit().IORegistryEntryCreateCFProperty(port, make_string(name).get(), nullptr, 0));
  }

  int (*release)(Port) = iokit().IOObjectRelease;
  Port port;
};

/// From a text such as "pid 404, WindowServer".
bool is_our_client(const Held& client) {
  const std::string creator = text_of(client.property("IOUserClientCreator").get());
  const auto pid = parse_integer<unsigned>(split(split(creator, ',')[0], ' ').back());
  return pid && is_our_process(*pid);
}

}  // namespace

GpuTime GpuClients::advance() {
  const IOKit& api = iokit();
  // The search takes over the dictionary.
  const Held gpu(api.IOServiceGetMatchingService(0, api.IOServiceMatching("IOAccelerator")));
  Held children;
  if (gpu.port == 0 ||
      api.IORegistryEntryGetChildIterator(gpu.port, "IOService", &children.port) != 0)
    refuse(Refusal::counter_unavailable, "the I/O Registry does not say who uses the GPU");

  GpuTime gained;
  std::map<std::uint64_t, Client> listed;
  while (const Port port = api.IOIteratorNext(children.port)) {
    const Held entry(port);
    const Owned usage = entry.property("AppUsage");
    std::uint64_t id = 0;
    if (!usage || api.IORegistryEntryGetRegistryEntryID(port, &id) != 0) continue;
    const auto known = clients_.find(id);
    Client client = known != clients_.end() ? known->second : Client{is_our_client(entry), 0};
    const std::int64_t before = std::exchange(client.nanoseconds, 0);
    for (const Object queue : items_of(usage.get()))
      client.nanoseconds += number_of(member_of(queue, "accumulatedGPUTime")).value_or(0);
    // A queue that is closed takes its time with it.
    (client.is_ours ? gained.ours : gained.others) +=
        static_cast<double>(std::max<std::int64_t>(client.nanoseconds - before, 0)) / 1e9;
    has_listed_us_ |= client.is_ours;
    listed.emplace(id, client);
  }
  clients_ = std::move(listed);
  return gained;
}

}  // namespace twiddle::energy::apple
