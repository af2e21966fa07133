#pragma once

#include <complex>
#include <memory>

#include "twiddle/cost_models.h"
#include "twiddle/spectral.h"

/// Plans over MPI. Link `twiddle::mpi`.
///
/// The caller starts and ends MPI. Every constructor and call is collective: all the ranks make it,
/// in the same order, one at a time. If one rank's arguments are bad, or differ from the others',
/// every rank throws the same `Error` before any output is written.
///
/// A plan has its own copy of the communicator and its own scratch. Here `threads` = 0 means one.
namespace twiddle::distributed {

/// `Communicator{MPI_Comm_c2f(comm)}`, which keeps MPI's header out of ours.
struct Communicator {
  int fortran_handle;
};

/// One rank's part of an array.
struct Box {
  Shape starts;
  Shape extents;

  /// That part of a view of the whole.
  template <class T>
  View<T> of(const View<T>& whole) const {
    Index offset = 0;
    for (int axis = 0; axis < starts.rank(); ++axis) offset += starts[axis] * whole.strides()[axis];
    return {whole.data() + offset, extents, whole.strides(), whole.device()};
  }
};

namespace detail {
class BracketState;
class FftState;
}  // namespace detail

/// `spectral::Bracket` on the `local()` part of each array. Phi is split on the same axis as g.
///
/// On the z route each rank may name a device of its own. If any names a GPU, `automatic` is that
/// route.
template <class T>
class Bracket {
 public:
  Bracket(Communicator communicator, const Shape& shape, Split split = Split::automatic,
          const spectral::BracketOptions& options = {},
          const DevicePreference& device = Device::cpu());

  void run(const View<const T>& phi, const View<const T>& g, const View<T>& out,
           const spectral::Update& update = {}, int threads = 0, Stream stream = {});
  void field(const View<const T>& g, const View<T>& phi, int threads = 0, Stream stream = {});
  void rhs(const View<const T>& g, const View<T>& out, int threads = 0, Stream stream = {});

  /// These two are over all the ranks' parts. The sum of |x|^2 is taken in double.
  spectral::MaxGradient max_gradient(const View<const T>& phi, int threads = 0, Stream stream = {});
  double sum_of_squares(const View<const T>& x, Stream stream = {});

  const Box& local() const;
  /// Never `automatic`.
  Split split() const;

 private:
  std::shared_ptr<detail::BracketState> state_;
};

/// A 2-D or 3-D transform over all axes, in NumPy's scaling, of a signal that is split on axis 0.
/// T is as for `fft::Plan`, and a real signal's last axis is halved.
///
/// The spectrum is split on axis 0 too. If `transposed`, it stays split on axis 1, which saves one
/// of two exchanges; its axes keep their order. The output may overlap the input.
template <class T>
class Fft {
 public:
  using Bin = std::complex<decltype(std::real(T()))>;

  Fft(Communicator communicator, const Shape& shape, bool transposed = false);

  void forward(const View<const T>& signal, const View<Bin>& spectrum, int threads = 0);
  void inverse(const View<const Bin>& spectrum, const View<T>& signal, int threads = 0);

  const Box& local() const;
  const Box& local_spectrum() const;
  const Shape& spectrum_shape() const;

 private:
  std::shared_ptr<detail::FftState> state_;
};

struct Link {
  double latency_us;
  double bandwidth_gb_s;
};

/// Times exchanges between the first rank and the last. It needs two.
Link measure_link(Communicator communicator);

}  // namespace twiddle::distributed
