// Transforms of lines of one length on one GPU: their tables, and their launches.
#pragma once

#include "fft/gpu/line_kernels.h"
#include "gpu/runtime.h"

namespace twiddle::fft {

class LineTransform {
 public:
  using Programs = std::vector<const gpu::Program*>;

  LineTransform(const LineProblem& problem, Device device);
  LineTransform(LineSchedule schedule, Device device);

  Programs compile(const Use& use) const;

  /// None if a line fits a group.
  Index scratch_bytes(Index lines) const;

  /// Transforms lines 0 to `lines`, of which there are at most `gpu::kMostItems`. `callbacks` has
  /// what the use's callbacks declare.
  void launch(const Programs& programs, Index lines, const gpu::Arguments& callbacks,
              std::byte* scratch, Stream stream) const;

  const LineSchedule& schedule() const { return schedule_; }
  /// Passes what `LineTables` declares. `suffix` must outlive the launch.
  void describe(gpu::Arguments& arguments, std::string_view suffix, std::size_t pass = 0) const;
  const Buffer& twiddles() const { return twiddles_[0]; }
  const Buffer& chirp() const { return chirp_; }
  const Buffer& untangling() const { return untangling_; }
  Index table_bytes() const { return chirp_.bytes() + untangling_.bytes(); }

 private:
  /// How many lines go through the scratch at a time, and what one copy of them takes.
  Index lines_at_once(Index lines) const;
  Index copy_bytes(Index lines) const;

  gpu::Runtime& runtime_;
  LineSchedule schedule_;
  std::vector<Buffer> twiddles_;
  Buffer roots_;
  Buffer chirp_;
  Buffer untangling_;
};

}  // namespace twiddle::fft
