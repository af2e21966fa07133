// It keeps CoreFoundation's rules: a wrong type aborts, and what is created must be released.
#include <algorithm>
#include <cstring>
#include <deque>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <memory>
#include <variant>

#include "energy/apple/api.h"
#include "mac.h"

using namespace twiddle::energy::apple;
using twiddle::test::Mac;

namespace {

struct Value;
using List = std::vector<Value>;
using Dictionary = std::vector<std::pair<std::string, Value>>;
struct Value {
  std::variant<std::string, std::int64_t, List, Dictionary> held;
};

Mac mac;
constexpr Port kGpu = 1;
constexpr Port kIterator = 2;
constexpr Port kFirstClient = 100;  // Its ID is added.
std::deque<Port> children;

Object create(Value value) {
  ++mac.unreleased;
  return new Value(std::move(value));
}

Port hold(Port port) {
  ++mac.unreleased;
  return port;
}

template <class T>
const T& as(Object object) {
  return std::get<T>(static_cast<const Value*>(object)->held);
}

Object find(Object dictionary, const std::string& key) {
  for (const auto& [name, value] : as<Dictionary>(dictionary)) {
    if (name == key) return &value;
  }
  return nullptr;
}

std::optional<Mac::Process> process_of(int pid) {
  if (mac.processes)
    return mac.processes->contains(pid) ? std::optional(mac.processes->at(pid)) : std::nullopt;
  std::ifstream stat("/proc/" + std::to_string(pid) + "/stat");
  stat.ignore(256, ')');
  const std::vector<std::string> words(std::istream_iterator<std::string>(stat), {});
  if (words.size() < 20) return std::nullopt;
  const auto field = [&](int number) { return std::stoull(words[number - 3]); };
  const std::uint64_t hundredths = field(14) + field(15);
  return Mac::Process{static_cast<int>(field(4)), field(22), hundredths, field(16) + field(17),
                      1 + hundredths * 50'000'000};
}

std::vector<int> all_pids() {
  std::vector<int> pids;
  if (mac.processes) {
    for (const auto& [pid, process] : *mac.processes) pids.push_back(pid);
    return pids;
  }
  for (const std::filesystem::path& entry : std::filesystem::directory_iterator("/proc")) {
    if (const std::string name = entry.filename(); std::isdigit(name[0]) != 0)
      pids.push_back(std::stoi(name));
  }
  return pids;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-named-parameter)
#pragma GCC visibility push(default)
extern "C" {

// A definition below that differs from our declaration fails to compile.
#define TWIDDLE_DECLARE(name, Result, parameters) Result name parameters;
TWIDDLE_LIBPROC_FUNCTIONS(TWIDDLE_DECLARE)
TWIDDLE_CORE_FOUNDATION_FUNCTIONS(TWIDDLE_DECLARE)
TWIDDLE_IOKIT_FUNCTIONS(TWIDDLE_DECLARE)
TWIDDLE_IOREPORT_FUNCTIONS(TWIDDLE_DECLARE)

Mac* fake_mac() { return &mac; }

int proc_listchildpids(int parent, void* buffer, int bytes) {
  int count = 0;
  for (const int pid : all_pids()) {
    if (process_of(pid).value_or(Mac::Process()).parent == parent && count < bytes / 4)
      static_cast<int*>(buffer)[count++] = pid;
  }
  return count;
}

int proc_pid_rusage(int pid, int flavor, void** buffer) {
  const std::optional<Mac::Process> process = process_of(pid);
  if (!process || flavor != 6) return -1;
  std::array<std::uint64_t, 58> words{};  // By position, so that our structure is checked.
  words[2] = process->time / 2;
  words[3] = process->time - words[2];
  words[10] = process->start;
  words[12] = process->child_time / 2;
  words[13] = process->child_time - words[12];
  words[42] = process->energy_nj;
  std::memcpy(static_cast<void*>(buffer), words.data(), sizeof words);
  return 0;
}

TypeId CFStringGetTypeID() { return 0; }
TypeId CFNumberGetTypeID() { return 1; }
TypeId CFArrayGetTypeID() { return 2; }
TypeId CFDictionaryGetTypeID() { return 3; }
TypeId CFGetTypeID(Object object) { return static_cast<const Value*>(object)->held.index(); }
long CFArrayGetCount(Object array) { return std::ssize(as<List>(array)); }
Object CFArrayGetValueAtIndex(Object array, long i) { return &as<List>(array).at(i); }
Object CFDictionaryGetValue(Object dictionary, Object key) {
  return find(dictionary, as<std::string>(key));
}
Object CFStringCreateWithCString(Object, const char* text, std::uint32_t) { return create({text}); }

Boolean CFNumberGetValue(Object number, long type, void* to) {
  *static_cast<std::int64_t*>(to) = as<std::int64_t>(number);
  return type == 4 ? 1 : 0;
}

Boolean CFStringGetCString(Object string, char* to, long room, std::uint32_t encoding) {
  const auto& text = as<std::string>(string);
  if (std::ssize(text) >= room || encoding != 0x08000100) return 0;
  std::copy_n(text.c_str(), text.size() + 1, to);
  return 1;
}

void CFRelease(Object object) {
  --mac.unreleased;
  delete static_cast<const Value*>(object);
}

Object IOServiceMatching(const char* name) { return create({name}); }

Port IOServiceGetMatchingService(Port, Object matching) {
  const bool is_gpu = as<std::string>(matching) == "IOAccelerator";
  CFRelease(matching);
  return is_gpu ? hold(kGpu) : 0;
}

int IORegistryEntryGetChildIterator(Port entry, const char* plane, Port* iterator) {
  if (entry != kGpu || std::string(plane) != "IOService") return -1;
  children = {kFirstClient};  // Not every child is a client.
  for (const auto& [id, client] : mac.gpu_clients) children.push_back(kFirstClient + id);
  *iterator = hold(kIterator);
  return 0;
}

Port IOIteratorNext(Port) {
  if (children.empty()) return 0;
  const Port next = children.front();
  children.pop_front();
  return hold(next);
}

int IOObjectRelease(Port) {
  --mac.unreleased;
  return 0;
}

int IORegistryEntryGetRegistryEntryID(Port entry, std::uint64_t* id) {
  *id = entry - kFirstClient;
  return 0;
}

Object IORegistryEntryCreateCFProperty(Port entry, Object key, Object, std::uint32_t) {
  if (entry == kFirstClient) return nullptr;
  const Mac::GpuClient& client = mac.gpu_clients.at(entry - kFirstClient);
  if (as<std::string>(key) == "IOUserClientCreator")
    return create({"pid " + std::to_string(client.pid) + ", a name, with 2"});
  if (as<std::string>(key) != "AppUsage") return nullptr;
  List queues;
  for (const std::int64_t ns : client.queue_ns)
    queues.push_back({Dictionary{{"API", {"Metal"}}, {"accumulatedGPUTime", {ns}}}});
  return create({queues});
}

Object IOReportCopyChannelsInGroup(Object group, Object, std::uint64_t, std::uint64_t,
                                   std::uint64_t) {
  const bool exists = as<std::string>(group) == "Energy Model" && !mac.channels.empty();
  return exists ? create({Dictionary()}) : nullptr;
}

Object IOReportCreateSubscription(Object, Object wanted, Object* subscribed, std::uint64_t,
                                  Object) {
  *subscribed = create({as<Dictionary>(wanted)});
  return create({"subscription"});
}

Object IOReportCreateSamples(Object subscription, Object subscribed, Object) {
  if (as<std::string>(subscription).empty() || !as<Dictionary>(subscribed).empty()) return nullptr;
  List channels;
  for (const auto& [name, channel] : mac.channels)
    channels.push_back(
        {Dictionary{{"name", {name}}, {"unit", {channel.unit}}, {"value", {channel.value}}}});
  return create({Dictionary{{"IOReportChannels", {channels}}}});
}

Object IOReportChannelGetChannelName(Object channel) { return find(channel, "name"); }
Object IOReportChannelGetUnitLabel(Object channel) { return find(channel, "unit"); }
std::int64_t IOReportSimpleGetIntegerValue(Object channel, void*) {
  return as<std::int64_t>(find(channel, "value"));
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming, readability-named-parameter)
