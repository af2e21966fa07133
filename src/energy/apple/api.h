// The parts of Apple's libraries that the meters call, declared here so that they build on any
// system and can be tested against a fake.
//
// CoreFoundation, IOKit and libproc follow Apple's published headers, and libproc is held against
// its header whenever this is compiled for macOS. IOReport has no published header: its functions
// are declared as the open-source power monitors call them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>

namespace twiddle::energy::apple {

using Object = const void*;  ///< A CFTypeRef.
using TypeId = unsigned long;
using Boolean = unsigned char;
using Port = unsigned;  ///< An io_object_t.

inline constexpr std::uint32_t kUtf8 = 0x08000100;
inline constexpr long kInt64Number = 4;
inline constexpr std::int64_t kInvalidValue = std::numeric_limits<std::int64_t>::min();
inline constexpr int kUsageVersion = 6;

/// `rusage_info_v6`. Times are in Mach's ticks.
struct Usage {
  std::array<std::uint8_t, 16> uuid;
  std::uint64_t user_time;
  std::uint64_t system_time;
  std::array<std::uint64_t, 6> wakeups_and_memory;
  std::uint64_t start_time;
  std::uint64_t exit_time;
  /// Of the children that it has waited for, and of theirs.
  std::uint64_t child_user_time;
  std::uint64_t child_system_time;
  std::array<std::uint64_t, 28> other_counters;
  std::uint64_t energy_nj;
  std::array<std::uint64_t, 15> later_counters;
};

// X(name, result, parameters)
#define TWIDDLE_LIBPROC_FUNCTIONS(X)            \
  X(proc_listchildpids, int, (int, void*, int)) \
  X(proc_pid_rusage, int, (int, int, void**))

#define TWIDDLE_CORE_FOUNDATION_FUNCTIONS(X)                                 \
  X(CFArrayGetCount, long, (Object))                                         \
  X(CFArrayGetTypeID, TypeId, ())                                            \
  X(CFArrayGetValueAtIndex, Object, (Object, long))                          \
  X(CFDictionaryGetTypeID, TypeId, ())                                       \
  X(CFDictionaryGetValue, Object, (Object, Object))                          \
  X(CFGetTypeID, TypeId, (Object))                                           \
  X(CFNumberGetTypeID, TypeId, ())                                           \
  X(CFNumberGetValue, Boolean, (Object, long, void*))                        \
  X(CFRelease, void, (Object))                                               \
  X(CFStringCreateWithCString, Object, (Object, const char*, std::uint32_t)) \
  X(CFStringGetCString, Boolean, (Object, char*, long, std::uint32_t))       \
  X(CFStringGetTypeID, TypeId, ())

#define TWIDDLE_IOKIT_FUNCTIONS(X)                                                  \
  X(IOIteratorNext, Port, (Port))                                                   \
  X(IOObjectRelease, int, (Port))                                                   \
  X(IORegistryEntryCreateCFProperty, Object, (Port, Object, Object, std::uint32_t)) \
  X(IORegistryEntryGetChildIterator, int, (Port, const char*, Port*))               \
  X(IORegistryEntryGetRegistryEntryID, int, (Port, std::uint64_t*))                 \
  X(IOServiceGetMatchingService, Port, (Port, Object))                              \
  X(IOServiceMatching, Object, (const char*))

#define TWIDDLE_IOREPORT_FUNCTIONS(X)                                                     \
  X(IOReportChannelGetChannelName, Object, (Object))                                      \
  X(IOReportChannelGetUnitLabel, Object, (Object))                                        \
  X(IOReportCopyChannelsInGroup, Object,                                                  \
    (Object, Object, std::uint64_t, std::uint64_t, std::uint64_t))                        \
  X(IOReportCreateSamples, Object, (Object, Object, Object))                              \
  X(IOReportCreateSubscription, Object, (Object, Object, Object*, std::uint64_t, Object)) \
  X(IOReportSimpleGetIntegerValue, std::int64_t, (Object, void*))

}  // namespace twiddle::energy::apple
