#pragma once

// A layer is one class of sources and the images on which they are drawn. Its visibility is a sum of terms,
//   V = sum of (a factor of the sample) (the degridded image of a factor of each source),
// with a term for each node in frequency, pair of beams, Stokes parameter, node of a Gaussian's envelope and node in n.

#include <memory>

#include "fringekit/core/launch.hpp"
#include "fringekit/imaging/drawer.hpp"
#include "fringekit/predict/terms.hpp"
#include "operators/drawn/interpolation.hpp"
#include "operators/drawn/spectra.hpp"
#include "stream/memory_budget.hpp"

namespace fringekit::detail {

/// The plane of the images, and how the direction out of it is treated.
enum class Projection {
  field,  ///< The tangent plane at the sky's middle. The degridder takes care of w.
  slabs,  ///< The same plane, with images for a few values of n. It reaches any distance from the middle.
  ground  ///< The horizon's plane, in which an array is nearly flat, with images for a few values of n.
};

/// What the search over layers varies.
struct LayerChoice {
  SourceClass kind;
  Projection projection = Projection::field;
  Index sources = 0;
  double risen_share = 1;
  double radius_rad = 0;
  Vector3 middle{0, 0, 1};
  int shape_nodes = 1;
  int taps = 16;
  Index spectral_terms = 0;
  std::shared_ptr<const Spectra> spectra;
};

/// Each step's share of the run's tolerance.
class DrawingAccuracy {
 public:
  DrawingAccuracy(double tolerance, FloatWidth precision);

  static constexpr std::array<int, 3> tap_counts{16, 32, 48};

  bool allows_single() const { return allows_single_; }
  double of_gridder() const { return 0.5 * tolerance_; }
  double of_drawer() const { return 0.2 * tolerance_; }
  double of_interpolation() const { return 0.05 * tolerance_; }
  double band(int taps) const { return bands_[taps / 16 - 1]; }

 private:
  double tolerance_;
  bool allows_single_;
  std::array<double, tap_counts.size()> bands_{};
};

/// All that a `DrawnLayer::plain` layer keeps of a source. Any other keeps a `CatalogueSource`.
struct PlainSource {
  Triple position;
  double intensity_jy;
  double reference_hz;
  SpectralModel model;
};

struct DrawnLayer : LayerChoice {
  bool plain = false;    ///< Whether it has points whose intensity alone counts, through round beams or none.
  bool repeats = false;  ///< Whether it moves, and there are several times.
  bool moves = false;    ///< Whether it is drawn again at each time.
  bool single = true;    ///< The precision of its images.
  Index elements = 1;    ///< The Stokes parameters that it has after the beams: 1 or 4.

  // The longest sample and the largest component out of the images' plane, in wavelengths and with smearing.
  double longest = 0;
  double largest_w = 0;
  NodeAxis depth;  ///< In n.
  NodeAxis shape;  ///< In u and in v.
  int channel_points = 1;
  int time_points = 1;

  double pixel = 0;
  Index size = 0;
  DrawerOptions drawing;
  GridderOptions gridding;
  Index images = 0;
  Index images_held = 0;
  Index best_rows = 0;  ///< To be given at once. Each call pays for all the transforms.

  MemoryUse memory;
  double seconds = 0;  ///< Roughly, for the whole observation; of one core on a CPU.

  Index smearing_points() const { return Index{channel_points} * time_points; }
  Index chunks() const { return ceil_div(sources, drawing.points); }

  /// The most nodes that the images held at once can have.
  Index nodes_held() const {
    return std::min<Index>(std::ssize(spectra->node_hz), images_held + 2 * Index{most_spectral_nodes});
  }

  /// Where w is not the degridder's to treat, it gets an image that is smaller by this, and so has no curvature.
  double shrinkage() const { return projection == Projection::field ? 1 : 0x1p-27; }
  ImageGeometry gridder_geometry() const { return {pixel * shrinkage(), pixel * shrinkage()}; }

  /// What one source takes on the device, with its fluxes at this many nodes if those are tabulated.
  Index source_bytes(Index nodes) const;

  /// What a chunk takes that is kept on the device, with its fluxes at every node.
  Index kept_chunk_bytes() const { return drawing.points * source_bytes(std::ssize(spectra->node_hz)); }

  /// The device's memory that would save it from loading any source twice.
  Index best_cache_bytes() const { return repeats || images_held < images ? chunks() * kept_chunk_bytes() : 0; }
};

/// The longest sample of the task in wavelengths, with smearing.
double longest_wavelengths(const DrawingTask& task);

/// Empty if the choice cannot keep the tolerance.
std::optional<DrawnLayer> lay_out(const DrawingTask& task, const DrawingAccuracy& accuracy, const LayerChoice& choice);

/// Makes a layer hold fewer images, samples or rows at once until it and its blocks take about `bytes`, which changes
/// no bit of its result. It stops short of that where the layer would take over twice as long.
void shrink(const DrawingTask& task, Index bytes, DrawnLayer& layer);

}  // namespace fringekit::detail
