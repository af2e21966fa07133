// The bracket's two routes beside one rank alone, and our 3-D FFT beside FFTW-MPI's.
//
// Usage: mpirun -n RANKS bench_mpi [--json FILE]
#include <fftw3-mpi.h>

#include "core/check.h"
#include "measure/case.h"
#include "measure/table.h"
#include "pair.h"
#include "program.h"
#include "twiddle/distributed.h"

namespace twiddle {
namespace {

using Complex = std::complex<float>;

struct World {
  World() {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  }

  distributed::Communicator communicator{MPI_Comm_c2f(MPI_COMM_WORLD)};
  int rank = 0;
  int ranks = 1;
};

/// All ranks see the slowest one's time, so all choose the same number of calls.
measure::Contender on_all_ranks(std::function<void()> call) {
  return [own = measure::on_clock_of(Device::cpu(), std::move(call))](Index calls) {
    MPI_Barrier(MPI_COMM_WORLD);
    double ms = own(calls);
    MPI_Allreduce(MPI_IN_PLACE, &ms, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return ms;
  };
}

void require_agreement(const View<Complex>& actual, const View<Complex>& expected) {
  const Array<Complex> dense = to_device(expected, Device::cpu());
  double error = 0;
  double total = 0;
  for (Index i = 0; i < dense.size(); ++i) {
    error += std::norm(actual.data()[i] - dense.data()[i]);
    total += std::norm(dense.data()[i]);
  }
  require(error <= 1e-12 * total, "the results differ at shape {}", to_string(actual.shape()));
}

measure::Row describe(std::string kernel, const Shape& shape, Index n_fft) {
  measure::Row row;
  row.kernel = std::move(kernel);
  row.n_fft = n_fft;
  row.shape.emplace(shape.begin(), shape.end());
  row.dtype = "complex64";
  row.threads = 1;
  return row;
}

void compare_route(const World& world, const Shape& shape, distributed::Split split,
                   measure::Report& report) {
  const spectral::Bracket<Complex> serial(shape);
  const Array<Complex> whole(shape);
  const Array<Complex> whole_rate(shape);
  measure::fill_random(whole, report.seed);
  distributed::Bracket<Complex> bracket(world.communicator, shape, split);
  const Array<Complex> g = to_device(bracket.local().of(whole), Device::cpu());
  const Array<Complex> rate(g.shape());
  serial.rhs(whole, whole_rate, {.threads = 1});
  bracket.rhs(g, rate);
  require_agreement(rate, bracket.local().of(whole_rate));
  time_pair(report,
            describe(fmt::format("bracket, {} on {} ranks", to_string(split), world.ranks), shape,
                     shape[3]),
            on_all_ranks([&] { bracket.rhs(g, rate); }), "twiddle (one rank)", on_all_ranks([&] {
              if (world.rank == 0) serial.rhs(whole, whole_rate, {.threads = 1});
            }));
}

void compare_fft(const World& world, Index n, bool transposed, measure::Report& report) {
  require(n % world.ranks == 0, "there are {} ranks; expected a divisor of {}", world.ranks, n);
  distributed::Fft<Complex> ours(world.communicator, {n, n, n}, transposed);
  const Array<Complex> signal(ours.local().extents);
  const Array<Complex> spectrum(ours.local_spectrum().extents);
  const Array<Complex> theirs(signal.shape());
  fftwf_plan plan = fftwf_mpi_plan_dft_3d(
      n, n, n, reinterpret_cast<fftwf_complex*>(signal.data()),
      reinterpret_cast<fftwf_complex*>(theirs.data()), MPI_COMM_WORLD, FFTW_FORWARD,
      FFTW_MEASURE | (transposed ? FFTW_MPI_TRANSPOSED_OUT : 0));
  measure::fill_random(signal, report.seed);
  ours.forward(signal, spectrum);
  fftwf_execute(plan);
  // FFTW's transposed output has its first two axes exchanged.
  require_agreement(spectrum, {theirs.data(), spectrum.shape(),
                               transposed ? Strides{n, n * n, 1} : theirs.strides()});
  time_pair(
      report,
      describe(fmt::format("fft, 3-D{} on {} ranks", transposed ? " transposed" : "", world.ranks),
               {n, n, n}, n),
      on_all_ranks([&] { ours.forward(signal, spectrum); }), "FFTW-MPI",
      on_all_ranks([&] { fftwf_execute(plan); }));
  fftwf_destroy_plan(plan);
}

measure::Report compare(const Arguments& arguments) {
  require(arguments.empty(), "expected no arguments, or --json FILE");
  const World world;
  measure::Report report = measure::start_report(15, 2, 0);
  report.versions["fftw"] = fftwf_version;
  for (const Shape& shape : measure::bracket_shapes({}, {})) {
    if (shape.back() > 1) compare_route(world, shape, distributed::Split::z, report);
    compare_route(world, shape, distributed::Split::pencil, report);
  }
  for (const bool transposed : {false, true}) compare_fft(world, 256, transposed, report);
  if (world.rank == 0) fmt::print("{}", to_text(report));
  return report;
}

}  // namespace
}  // namespace twiddle

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  fftwf_mpi_init();
  // Only the first rank sees the arguments, and so writes the report.
  const int count = twiddle::World().rank == 0 ? argc : 1;
  if (twiddle::run_program({argv, argv + count}, twiddle::compare) != 0)
    MPI_Abort(MPI_COMM_WORLD, 1);
  MPI_Finalize();
}
