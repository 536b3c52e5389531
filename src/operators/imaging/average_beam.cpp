#include "operators/imaging/average_beam.hpp"

#include <array>
#include <numeric>

#include "fringekit/core/detail/checks.hpp"
#include "fringekit/core/launch.hpp"
#include "operators/scene/antenna_beams.hpp"
#include "operators/scene/corruptions.hpp"
#include "operators/scene/terms.hpp"

namespace fringekit::detail {
namespace {

constexpr Index most_intervals = 128;
constexpr Index most_nodes = most_intervals + 4;

Index sources_at_once(Index kinds) { return std::clamp<Index>((Index{1} << 18) / kinds, 1, most_nodes * most_nodes); }

/// Adds one time's and one frequency's share of the mean, for a chunk of directions.
struct AddPairs {
  const Complex<double>* jones;  ///< (kind, direction, element).
  const double* weights;         ///< Of the pairs of kinds, `weight_stride` apart.
  Index weight_stride;
  Index kinds;
  Index directions;
  const std::int32_t* nodes;
  double* sums;

  KOKKOS_INLINE_FUNCTION void operator()(Index direction) const {
    double sum = 0;
    for (Index first = 0; first < kinds; ++first) {
      const Complex<double>* const a = jones + (first * directions + direction) * 4;
      for (Index second = first; second < kinds; ++second) {
        const double weight = weights[(first * kinds + second) * weight_stride];
        if (weight == 0) continue;
        const Complex<double>* const b = jones + (second * directions + direction) * 4;
        for (int k = 0; k < 4; ++k) sum += weight * (a[k].real() * b[k].real() + a[k].imag() * b[k].imag());
      }
    }
    sums[nodes[direction]] += sum / 2;
  }
};

/// The weighted sum of the beams towards each source of `sky`. `on_host` is a copy of `weights`.
std::vector<double> sum_beams(const RunExec& exec, const BeamCells& cells, const Simulation& simulation, const Sky& sky,
                              const double* weights, const std::vector<double>& on_host) {
  const Index kinds = cells.kinds(), frequencies = cells.frequencies();
  const Scene scene(simulation, sky);
  BlockPlan plan{choose_method(scene, FloatWidth::double_precision), 1, 1};
  // Imaging undoes the feeds' rotation, so the beams are taken without it.
  plan.method.feeds_after_sum = true;
  plan.method.first_beam_antenna = 0;
  plan.method.beam_antennas = kinds;
  plan.method.chunk = sources_at_once(kinds);
  AntennaBeams<double> beams(exec, scene, plan.method);
  PlacedSky<double> placed(exec, scene, plan.method);
  beams.reserve(plan);
  placed.reserve(plan);
  const auto jones = allocate<Complex<double>*>(exec, "fringekit::image::beam_terms", 4 * kinds * plan.method.chunk);
  const auto sums = allocate<double*>(exec, "fringekit::image::beam_sums", scene.sources());
  clear_cells(exec, sums.data(), scene.sources());

  for (Index time = 0; time < cells.times(); ++time) {
    Moment moment = scene.moment_at(0, cells.middle_of(time));
    if (simulation.pointing_errors) moment.pointing_offset_rad = simulation.pointing_errors->offset_rad;
    placed.load_times({&moment, 1});
    for (Index frequency = 0; frequency < frequencies; ++frequency) {
      const Index first_cell = time * kinds * kinds * frequencies + frequency;
      double weight = 0;
      for (Index pair = 0; pair < kinds * kinds; ++pair) weight += on_host[first_cell + pair * frequencies];
      if (weight == 0) continue;
      beams.load({&moment, 1}, {frequency, 1});
      beams.start_window(moment, {frequency, 1});
      for (const IndexRun& run : placed.chunks(moment)) {
        const SkyChunk<double> chunk = placed.place(moment, run);
        const BeamEvaluator<double> evaluator = beams.start_chunk(moment, chunk);
        beams.start_channel(moment, chunk, frequency);
        queue_jones_terms<double>(exec, {evaluator, chunk, nullptr, frequency, 4, jones.data(), nullptr});
        Kokkos::parallel_for(
            "fringekit::image::add_beams", Range<RunExec>(exec, 0, chunk.count),
            AddPairs{jones.data(), weights + first_cell, frequencies, kinds, chunk.count, chunk.indices, sums.data()});
      }
      exec.fence();
    }
    exec.fence();
  }
  return download(exec, sums.data(), scene.sources());
}

/// The weights of four evenly spaced nodes, for a place that is `t` of the way from the second to the third.
std::array<double, 4> cubic_weights(double t) {
  return {-t * (t - 1) * (t - 2) / 6, (t + 1) * (t - 1) * (t - 2) / 2, -(t + 1) * t * (t - 2) / 2,
          (t + 1) * t * (t - 1) / 6};
}

}  // namespace

AverageBeam::AverageBeam(const RunExec& exec, const ImagingSetup& setup, Index image_channel,
                         const Array<double*>& weights)
    : size_(setup.settings.size), stride_(ceil_div(size_, most_intervals)), nodes_((size_ - 1) / stride_ + 4) {
  const Region region("fringekit::image::average_beam");
  Sky sky;
  for (Index y = 0; y < nodes_; ++y) {
    for (Index x = 0; x < nodes_; ++x) {
      sky.sources.emplace_back().direction = setup.direction_of((x - 1) * stride_, (y - 1) * stride_);
    }
  }
  const std::vector<double> on_host = download(exec, weights.data(), static_cast<Index>(weights.size()));
  values_ =
      sum_beams(exec, *setup.beam_cells, setup.beam_cells->instrument_for(image_channel), sky, weights.data(), on_host);
  const double total = std::reduce(on_host.begin(), on_host.end());
  for (double& value : values_) value /= total;
}

MemoryUse AverageBeam::bytes(const ImagingSetup& setup) {
  if (!setup.beam_cells) return {};
  const Index weights = setup.beam_cells->count() * Index{sizeof(double)}, kinds = setup.beam_cells->kinds();
  // A node is a source of a scene, on the host and on the device. A term has its array factor or cube's sample beside
  // it.
  constexpr Index sky = most_nodes * most_nodes * 512, term = 13 * sizeof(Complex<double>);
  return {weights + sky, weights + sky + kinds * sources_at_once(kinds) * term};
}

std::vector<double> AverageBeam::row(Index y) const {
  const auto weights_at = [&](Index pixel) {
    return cubic_weights(static_cast<double>(pixel % stride_) / static_cast<double>(stride_));
  };
  std::vector<double> at_nodes(nodes_);
  const std::array<double, 4> of_rows = weights_at(y);
  for (Index k = 0; k < 4; ++k) {
    for (Index node = 0; node < nodes_; ++node)
      at_nodes[node] += of_rows[k] * values_[(y / stride_ + k) * nodes_ + node];
  }
  std::vector<double> pixels(size_);
  for (Index offset = 0; offset < stride_; ++offset) {
    const std::array<double, 4> weights = weights_at(offset);
    for (Index x = offset, node = 0; x < size_; x += stride_, ++node) {
      pixels[x] = std::inner_product(weights.begin(), weights.end(), &at_nodes[node], 0.0);
    }
  }
  return pixels;
}

}  // namespace fringekit::detail
