// The kernel of a stage by itself, with one element to a thread.
#include "spectral/term/gpu/kernels.h"
#include "spectral/term/gpu/peaks.h"

namespace twiddle::spectral::term {
namespace {

using fft::Point;
using gpu::Int;

class StageKernel {
 public:
  StageKernel(const Problem& problem, const Request& request, const Stage& stage)
      : problem_(problem), request_(request), stage_(stage) {}

  void record() const {
    const bool watches = stage_.role == Stage::Role::products;
    const std::size_t watched = watches ? request_.largest.size() : 0;
    const Peaks peaks(problem_, watched);
    repeat(gpu::group_index() * kGroupThreads + gpu::thread_index(), stage_.shape.elements(), step_,
           [&](Int element) {
             const Indices own = indices_of(element, stage_.shape);
             if (stage_.role == Stage::Role::stores) return store_mode(own);
             const Site site = watches ? Site{own, own} : evaluator_.kept_mode(own);
             const int parts = watches && problem_.is_real() ? 1 : 2;
             const std::vector<Point> outputs =
                 evaluator_.evaluate(stage_.code, site, [&](int value) {
                   const Int at = stage_.from[value].start +
                                  parts * offset_in(Layout(stage_.from[value].shape), own);
                   return parts == 1 ? Point{from_.load(at), 0} : fft::load_point(from_, at);
                 });
             const std::size_t kept = outputs.size() - watched;
             for (std::size_t i = 0; i < kept; ++i) {
               if (stage_.to.empty()) {
                 evaluator_.store_result(i, own, outputs[i], parts);
               } else {
                 const Int at = stage_.to[i].start + parts * element;
                 parts == 1 ? to_.store(at, outputs[i].re) : fft::store_point(to_, at, outputs[i]);
               }
             }
             peaks.take_last(outputs);
           });
    peaks.store(peaks_, gpu::group_index() * watched);
  }

 private:
  /// The stores go over all of an array's modes.
  void store_mode(const Indices& indices) const {
    Site site{indices, indices};
    gpu::Bool is_kept = equal(Int(0), 0);
    for (const Axis& axis : problem_.axes) {
      Int& place = site.places[indices.size() + axis.position];
      is_kept = both(is_kept, either(place < axis.low(), axis.low() + axis.dropped() - 1 < place));
      place = select(place < axis.low(), place, place - axis.dropped());
    }
    const auto spectrum = [&](int number) {
      const Block& block = stage_.from[number];
      return evaluator_.load_spectrum(from_, site, [&](const Indices& places) {
        return block.start + 2 * offset_in(Layout(block.shape), places);
      });
    };
    when(
        is_kept,
        [&] {
          for (std::size_t i = 0;
               const Point& mode : evaluator_.evaluate(stage_.code, site, spectrum))
            evaluator_.store_result(i++, indices, mode);
        },
        [&] { evaluator_.clear_results(indices); });
  }

  const Problem& problem_;
  const Request& request_;
  const Stage& stage_;

  gpu::Floats from_ = gpu::input("scratch_in");
  gpu::Floats to_ = gpu::output("scratch_out");
  gpu::Floats peaks_ = gpu::output("peaks");
  Int step_ = gpu::scalar("step");
  Evaluator evaluator_{problem_, request_};
};

}  // namespace

gpu::Kernel make_stage_kernel(const Problem& problem, const Request& request, const Stage& stage) {
  constexpr std::array kNames = {"term_loads", "term_products", "term_stores"};
  gpu::Kernel kernel = gpu::record(
      kNames.at(static_cast<std::size_t>(stage.role)), kGroupThreads,
      [&] { StageKernel(problem, request, stage).record(); }, problem.is_double);
  kernel.most_registers = 255;
  return kernel;
}

}  // namespace twiddle::spectral::term
