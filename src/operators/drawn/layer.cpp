#include "operators/drawn/layer.hpp"

#include <algorithm>

#include "imaging/gridder_design.hpp"
#include "operators/scene/placed_sky.hpp"

namespace fringekit::detail {
namespace {

constexpr bool on_host = is_host<RunExec>;

/// Aberration and deflection move a source by less than this against the axes that hold it.
constexpr double aberration_rad = 3e-4;

/// Each call pays for all the transforms, so it should take this many samples.
constexpr Index samples_per_call = Index{1} << 23;

constexpr int most_depth_nodes = 256, most_smearing_points = 64;
constexpr Index most_images = Index{1} << 18, largest_size = 1 << 15;

/// Seconds for one of each piece of work in single precision, as measured on an H100 and on one core of a Xeon.
struct Rates {
  double start;
  double load;    ///< A source's way from the catalogue to the device.
  double place;   ///< Placing and sorting a source.
  double value;   ///< A source's flux on one image.
  double draw;    ///< Drawing that, with 16 taps.
  double pixel;   ///< One pass over a pixel.
  double sort;    ///< Making and sorting a sample.
  double finish;  ///< Adding a sample of one image.
  double call;
};

constexpr Rates rates = on_host ? Rates{0.03, 2.5e-7, 8e-8, 3e-8, 8e-8, 2e-9, 6e-8, 3e-8, 5e-5}
                                : Rates{0.04, 3e-8, 4e-10, 5e-11, 3.5e-10, 4e-12, 1.5e-10, 5e-11, 8e-5};

/// The wavelengths in a metre at the highest frequency, and in the widest channel that is smeared over.
struct TopOfBand {
  explicit TopOfBand(const DrawingTask& task) {
    for (std::size_t k = 0; k < task.frequency_hz.size(); ++k) {
      per_m = std::max(per_m, (task.frequency_hz[k] + task.smearing_hz[k] / 2) / light_speed_m_per_s);
      width_per_m = std::max(width_per_m, task.smearing_hz[k] / light_speed_m_per_s);
    }
  }

  double per_m = 0;
  double width_per_m = 0;
};

/// Returns false if the sources move, but the rows cannot be taken a time at a time.
bool find_motion(const DrawingTask& task, DrawnLayer& layer) {
  const double reach_rad = layer.radius_rad + angle_of_chord(distance_between(layer.middle, {0, 0, 1}));
  const bool may_set = task.has_horizon && reach_rad + 10 * aberration_rad > task.lowest_altitude_rad;
  layer.moves = !task.centre || !task.beams.fixed_on_sky || may_set || layer.projection == Projection::ground;
  if (!task.centre) layer.radius_rad += aberration_rad;
  layer.repeats = layer.moves && task.times > 1;
  if (!layer.moves) layer.risen_share = 1;
  return !layer.moves || task.times > 0;
}

/// Returns false if too many nodes would be needed.
bool find_nodes(const DrawingTask& task, double tolerance, DrawnLayer& layer) {
  const TopOfBand top(task);
  const bool on_ground = layer.projection == Projection::ground;
  const double tilted_m = task.largest_w_m + task.longest_m * std::hypot(layer.middle[0], layer.middle[1]);
  const double w_m = on_ground ? task.largest_height_m : task.centre ? tilted_m : task.longest_m;
  layer.longest = longest_wavelengths(task);
  constexpr double rounding = 1e-13;
  layer.largest_w = std::min(layer.longest, (w_m + task.longest_m * (task.turn_rad / 2 + rounding)) * top.per_m);

  // An antenna's own horizon may dip a little below the array's.
  const double lowest_n = !on_ground ? std::cos(std::min(layer.radius_rad, pi)) : task.has_horizon ? -0.02 : -1;
  layer.depth = {1, 1, 0};
  if (layer.projection != Projection::field) {
    const double half = (1 - lowest_n) / 2;
    layer.depth = {nodes_for_phasor(2 * pi * layer.largest_w * half, tolerance, most_depth_nodes), 1 - half, half};
  }
  layer.shape = {layer.shape_nodes, 0, layer.longest};

  const double from_origin = distance_between(layer.middle, task.origin.value_or(Vector3{0, 0, 1})) + layer.radius_rad;
  const double offset = task.centre ? std::min(from_origin, 2.0) : task.origin ? 2 : 1;
  const double path_m = task.longest_m * offset;
  layer.channel_points = points_for_average(path_m * top.width_per_m, tolerance, most_smearing_points);
  layer.time_points = points_for_average(path_m * top.per_m * task.turn_rad, tolerance, most_smearing_points);

  // Phases are found from whole direction cosines, which a double holds only so well.
  const bool holds_phases = 2 * pi * layer.longest * std::numeric_limits<double>::epsilon() <= 10 * tolerance;
  return holds_phases && layer.depth.count <= most_depth_nodes &&
         std::max(layer.channel_points, layer.time_points) <= most_smearing_points;
}

/// Returns false if the image would be too large, or too near the horizon for the degridder.
bool find_pixels(double band, DrawnLayer& layer) {
  const double radius = layer.projection == Projection::ground ? 1 : std::sin(std::min(layer.radius_rad, pi / 2));
  const int margin = layer.taps / 2 + 2;
  double fastest = layer.longest;
  if (layer.projection == Projection::field) {
    const double reach = radius + 1.5 * margin * band / fastest;
    if (reach > 0.6) return false;
    const double n = std::sqrt(1 - reach * reach);
    fastest = std::min(fastest / n, fastest + layer.largest_w * reach / n) + std::sqrt(layer.largest_w / (n * n * n));
  }
  layer.pixel = band / fastest;
  if (!(radius / layer.pixel < largest_size / 2.0)) return false;
  layer.size = 2 * (static_cast<Index>(radius / layer.pixel) + margin);
  return true;
}

/// The images for one node in frequency.
Index images_per_node(const DrawingTask& task, const DrawnLayer& layer) {
  const Index kinds = task.beams.kinds(), unlike = kinds * (kinds - 1) / 2;
  // The envelope is even, so half of its nodes stand for all.
  const Index shapes = layer.kind.gaussian ? Index{layer.shape.count} * layer.shape.count / 2 : 1;
  return (kinds + unlike * (layer.elements == 4 ? 2 : 1)) * layer.elements * shapes * layer.depth.count;
}

/// The most that one band degrids for a row.
Index samples_in_row(const DrawnLayer& layer) {
  Index widest = 0;
  for (const SpectralBand& band : layer.spectra->bands) widest = std::max(widest, band.channels.count);
  return widest * layer.smearing_points();
}

void size_buffers(const DrawingTask& task, const DrawingAccuracy& accuracy, DrawnLayer& layer) {
  // A single-precision transform's rounding goes with a pixel's flux, and so hides the sources that share one.
  const Index pixels = layer.size * layer.size;
  layer.single = accuracy.allows_single() && layer.sources <= 16 * pixels;
  const Index image_bytes = pixels * (layer.single ? 4 : 8), mebibyte = Index{1} << 20;
  // Images that stay are worth holding. Others are held only to share the placing of their sources.
  const Index room = std::max((layer.moves ? 256 : 1536) * mebibyte / image_bytes, Index{1});
  layer.images_held = std::min({layer.images, room, layer.kind.tabulated ? 64 : layer.images});
  if (layer.images_held < layer.images && layer.images_held > 4) layer.images_held -= layer.images_held % 4;
  // Each chunk makes a pass over the images, so it grows with them.
  const Index chunk =
      std::clamp<Index>(pixels / 16, Index{1} << (on_host ? 15 : 18), Index{1} << (layer.kind.tabulated ? 18 : 20));
  layer.drawing = {accuracy.of_drawer(), layer.taps, ceil_div(layer.sources, ceil_div(layer.sources, chunk))};

  layer.best_rows = layer.moves ? ceil_div(task.rows, task.times)
                                : std::clamp<Index>(samples_per_call / std::ssize(task.frequency_hz), 1, task.rows);
  const Index row_samples = samples_in_row(layer);
  layer.gridding.tolerance = accuracy.of_gridder();
  layer.gridding.samples = row_samples * std::clamp<Index>(samples_per_call / row_samples, 1, layer.best_rows);
  const double largest_w = layer.projection == Projection::field ? layer.largest_w * (1 + 1e-12) : 0;
  layer.gridding.fixed_planes = {largest_w, layer.gridding.samples};
}

template <class Work>
void count_memory(const DrawingTask& task, DrawnLayer& layer) {
  constexpr Index real = sizeof(Work), coordinates = 3 * sizeof(double);
  const ImageShape shape{layer.size, layer.size};
  const Index catalogue = layer.drawing.points * layer.source_bytes(layer.nodes_held());
  const Index placed = (layer.plain ? coordinates : Index{sizeof(PlacedSource)} + 2 * coordinates) +
                       (4 + 8 * task.beams.method.station_terms()) * real;
  // The second term covers the lists of terms and of weights.
  const Index lists = layer.sources * Index{sizeof(std::int32_t)} + 64 * (layer.images + std::ssize(task.frequency_hz));
  layer.memory.host = (on_host ? 0 : catalogue) + lists;
  layer.memory.device = catalogue + layer.drawing.points * placed + layer.images_held * layer.size * layer.size * real +
                        layer.gridding.samples * (coordinates + 2 * real + 1) +
                        Drawer<Work>::scratch_bytes(shape, layer.drawing) +
                        Gridder<Work>::scratch_bytes(layer.gridder_geometry(), shape, layer.gridding);
}

template <class Work>
void count_seconds(const DrawingTask& task, DrawnLayer& layer) {
  const auto real = [](Index count) { return static_cast<double>(count); };
  const GridDesign<Work> design =
      design_grid<Work>(on_host, layer.gridder_geometry(), {layer.size, layer.size}, layer.gridding);
  const double fastest = layer.longest / layer.shrinkage();
  const PlaneStack stack = design_stack(design, {fastest, fastest, 0, 0}, layer.gridding.samples, INT32_MAX);
  const double width = layer.single ? 1 : 2, pixels_s = width * rates.pixel * real(layer.size * layer.size);
  const double calls = real(ceil_div(task.rows, layer.best_rows));
  const double pairs = real(task.beams.kinds() * (task.beams.kinds() + 1) / 2);

  // A CPU saves the screen of an image that has no curvature, and the details of a plain source.
  const double flatness = on_host && layer.projection != Projection::field ? 0.75 : 1;
  const double transform_s = flatness * (pixels_s + stack.planes() * design.plane_seconds);
  const double place_s = on_host && layer.plain ? rates.place / 2 : rates.place;

  double degridding_s = 0;
  for (const SpectralBand& band : layer.spectra->bands) {
    const double samples = real(layer.best_rows * band.channels.count * layer.smearing_points());
    const double batches = std::ceil(samples / real(layer.gridding.samples));
    const double image_s =
        batches * (rates.call + transform_s) + samples * (rates.finish + stack.taps * design.sample_seconds / pairs);
    degridding_s += pairs * (batches * rates.call + samples * rates.sort) +
                    real(band.nodes.count * images_per_node(task, layer)) * image_s;
  }

  const double sheaves = real(ceil_div(layer.images, layer.images_held));
  const double reach = layer.taps / 16.0, taps_factor = on_host ? reach * reach : std::pow((reach + 1) / 2, 2);
  // A GPU is not kept busy by a small image's few tiles.
  const double crowding = on_host ? 1 : std::max(1.0, 4e5 / real(layer.size * layer.size));
  const double source_s =
      rates.value + task.beams.seconds + (on_host ? 1 : width) * crowding * taps_factor * rates.draw;
  const double drawing_s =
      sheaves * (real(layer.sources) * place_s + real(layer.chunks()) * 4 * rates.call) +
      real(layer.images) * (real(layer.sources) * layer.risen_share * source_s + real(layer.chunks() + 1) * pixels_s);
  const double drawings = layer.moves || sheaves > 1 ? calls : 1;
  layer.seconds = rates.start + real(layer.sources) * rates.load + drawings * drawing_s + calls * degridding_s;
}

void count_costs(const DrawingTask& task, DrawnLayer& layer) {
  layer.single ? count_memory<float>(task, layer) : count_memory<double>(task, layer);
  layer.single ? count_seconds<float>(task, layer) : count_seconds<double>(task, layer);
}

}  // namespace

DrawingAccuracy::DrawingAccuracy(double tolerance, FloatWidth precision)
    : tolerance_(tolerance),
      allows_single_(precision == FloatWidth::single_precision && of_gridder() >= finest_tolerance<float> / 2) {
  std::ranges::transform(tap_counts, bands_.begin(), [&](int taps) { return drawing_band({of_drawer(), taps}); });
}

Index DrawnLayer::source_bytes(Index nodes) const {
  const Index spectrum = kind.tabulated ? nodes * (kind.polarised ? 4 : 1) * (single ? 4 : 8) : 8 * spectral_terms;
  return (plain ? Index{sizeof(PlainSource)} : Index{sizeof(CatalogueSource)}) + spectrum;
}

double longest_wavelengths(const DrawingTask& task) {
  return std::max(task.longest_m * TopOfBand(task).per_m * (1 + task.turn_rad / 2 + 1e-9), 1.0);
}

std::optional<DrawnLayer> lay_out(const DrawingTask& task, const DrawingAccuracy& accuracy, const LayerChoice& choice) {
  DrawnLayer layer;
  static_cast<LayerChoice&>(layer) = choice;
  if (!find_motion(task, layer) || !find_nodes(task, accuracy.of_interpolation(), layer) ||
      !find_pixels(accuracy.band(layer.taps), layer)) {
    return std::nullopt;
  }
  layer.elements = task.beams.scalar || (task.beams.feeds_commute && !layer.kind.polarised) ? 1 : 4;
  layer.plain = layer.elements == 1 && !layer.kind.gaussian && !task.beams.round.empty();
  layer.images = std::ssize(layer.spectra->node_hz) * images_per_node(task, layer);
  if (layer.images > most_images) return std::nullopt;
  size_buffers(task, accuracy, layer);
  try {
    count_costs(task, layer);
  } catch (const InputError&) {
    // The degridder has limits of its own, on samples, planes and phases.
    return std::nullopt;
  }
  return layer;
}

void shrink(const DrawingTask& task, Index bytes, DrawnLayer& layer) {
  const auto bytes_of = [&](const DrawnLayer& each) {
    const Index sample_bytes = (each.single ? 128 : 256) + 16 * each.elements;
    return each.memory.total() + each.best_rows * (256 + std::ssize(task.frequency_hz) * sample_bytes);
  };
  const Index row_samples = samples_in_row(layer);
  const double most_s = 2 * layer.seconds;
  while (bytes_of(layer) > bytes) {
    std::array<DrawnLayer, 3> steps{layer, layer, layer};
    steps[0].images_held = ceil_div(layer.images_held, 2);
    steps[1].gridding.samples = ceil_div(layer.gridding.samples / row_samples, 2) * row_samples;
    steps[2].best_rows = ceil_div(layer.best_rows, 2);
    steps[2].gridding.samples = std::min(layer.gridding.samples, steps[2].best_rows * row_samples);
    const Index before = bytes_of(layer);
    for (DrawnLayer& step : steps) {
      count_costs(task, step);
      if (step.seconds <= most_s && bytes_of(step) < std::min(bytes_of(layer), before - before / 50)) layer = step;
    }
    if (bytes_of(layer) == before) return;
  }
}

}  // namespace fringekit::detail
