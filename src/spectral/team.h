#pragma once

#include <cstddef>
#include <span>

#include "core/range.h"

namespace twiddle::spectral {

/// The processes among which each plane is split by rows. This base is a process on its own.
class Team {
 public:
  virtual ~Team() = default;

  virtual int rank() const { return 0; }
  virtual int ranks() const { return 1; }

  /// An all-to-all is a `send` to and a `receive` from each other rank, and then `finish`.
  virtual void send(int /*peer*/, std::span<const std::byte> /*bytes*/) {}
  virtual void receive(int /*peer*/, std::span<std::byte> /*bytes*/) {}
  virtual void finish() {}

  /// This rank's part of an axis.
  Range share(Index extent) const { return share_of(extent, ranks(), rank()); }

  static Team& alone() {
    static Team team;
    return team;
  }
};

}  // namespace twiddle::spectral
