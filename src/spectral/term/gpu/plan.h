// A term's launches on a GPU, for requests of one form.
#pragma once

#include <optional>

#include "spectral/term/backend.h"

namespace twiddle::spectral::term {

class GpuPlan {
 public:
  virtual ~GpuPlan() = default;

  /// The batch axis to halve, if the request is too large as it is. The plan then cannot run.
  virtual std::optional<int> cut() const { return std::nullopt; }
  virtual Index scratch_bytes() const = 0;
  virtual void run(const Request& request, std::byte* scratch, Stream stream) const = 0;
};

/// The span of the request's largest array.
Index widest_bytes(const Request& request);

/// Null if the fused kernels do not take the request. Either plan refers to `problem`.
std::shared_ptr<const GpuPlan> make_plane_plan(const Problem& problem, const Request& request,
                                               Device device);
std::shared_ptr<const GpuPlan> make_staged_plan(const Problem& problem, const Request& request,
                                                Device device);

}  // namespace twiddle::spectral::term
