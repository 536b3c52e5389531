#include "operators/drawn/drawn_sum.hpp"

#include <algorithm>
#include <utility>

#include "core/device.hpp"
#include "fringekit/core/detail/checks.hpp"
#include "operators/drawn/term_kernels.hpp"
#include "operators/scene/antenna_beams.hpp"

namespace fringekit::detail {

/// Some rows and channels, and where their sums go.
struct SumTarget {
  const DrawnRow* rows;
  Index count;
  IndexRun channels;
  Complex<double>* sums;
  Index elements;
};

/// One layer, in whichever precision its images have.
class LayerSum {
 public:
  virtual ~LayerSum() = default;
  virtual Index keep_sources(Index bytes) = 0;
  virtual void add(const SkyView& view, const SumTarget& target) = 0;
};

namespace {

/// Appends the terms of one node and one pair of beams.
void append_terms(const DrawnLayer& layer, DrawnTerm term, std::vector<DrawnTerm>& terms) {
  const int parts = term.kinds[0] != term.kinds[1] && layer.elements == 4 ? 2 : 1;
  const int shapes = std::max(layer.shape.count * layer.shape.count / 2, 1);
  for (int part = 0; part < parts * layer.elements; ++part) {
    term.element = static_cast<std::uint8_t>(part / parts);
    term.imaginary = part % parts == 1;
    for (int node = 0; node < shapes * layer.depth.count; ++node) {
      const int shape = node / layer.depth.count;
      term.shape[0] = layer.shape.unit_node(shape / layer.shape.count);
      term.shape[1] = layer.shape.unit_node(shape % layer.shape.count);
      term.depth = layer.depth.unit_node(node % layer.depth.count);
      terms.push_back(term);
    }
  }
}

/// By band and then by pair of beams, since the terms of those share their samples. A sample's sum is in this order.
std::vector<DrawnTerm> terms_of(const DrawnLayer& layer, const SharedBeams& beams) {
  std::vector<DrawnTerm> terms;
  for (std::int32_t band = 0; band < std::ssize(layer.spectra->bands); ++band) {
    const IndexRun& nodes = layer.spectra->bands[band].nodes;
    for (Index pair = 0; pair < beams.kinds() * beams.kinds(); ++pair) {
      const auto first = static_cast<std::uint8_t>(pair / beams.kinds());
      const auto second = static_cast<std::uint8_t>(pair % beams.kinds());
      for (Index node = nodes.first; first <= second && node < nodes.first + nodes.count; ++node) {
        const DrawnTerm term{band,
                             static_cast<std::int32_t>(node),
                             {beams.antenna_of_kind[first], beams.antenna_of_kind[second]},
                             {first, second},
                             0,
                             false,
                             {},
                             0};
        append_terms(layer, term, terms);
      }
    }
  }
  return terms;
}

std::vector<SmearingPoint> smearing_points_of(const DrawnLayer& layer) {
  std::vector<SmearingPoint> points;
  for (const QuadraturePoint& channel : gauss_legendre(layer.channel_points)) {
    for (const QuadraturePoint& time : gauss_legendre(layer.time_points)) {
      points.push_back({channel.place, time.place, channel.weight * time.weight});
    }
  }
  return points;
}

IndexRun nodes_of(std::span<const DrawnTerm> terms) {
  const auto [lowest, highest] = std::ranges::minmax(terms, {}, &DrawnTerm::node);
  return {lowest.node, highest.node - lowest.node + 1};
}

template <class Work>
class LayerSumIn final : public LayerSum {
 public:
  LayerSumIn(const RunExec& exec, const DrawnSky& sky, std::size_t index, const Scene* scene)
      : exec_(exec),
        task_(sky.task),
        layer_(sky.layers[index]),
        terms_(terms_of(layer_, task_.beams)),
        device_terms_(exec, "drawn_terms", terms_),
        node_hz_(exec, "node_frequencies", layer_.spectra->node_hz),
        spectral_weights_(exec, "spectral_weights", layer_.spectra->weights),
        frequency_hz_(exec, "frequencies", task_.frequency_hz),
        smearing_hz_(exec, "smearing_widths", task_.smearing_hz),
        smearing_points_(exec, "smearing_points", smearing_points_of(layer_)),
        one_per_metre_hz_(exec, "unit_frequency", std::vector{light_speed_m_per_s}),
        sources_(exec, sky, index),
        placed_(allocate<PlacedSource*>(exec, "fringekit::drawn::placed_sources",
                                        layer_.plain ? 0 : layer_.drawing.points)),
        coordinates_(allocate<double*>(exec, "fringekit::drawn::source_coordinates",
                                       (layer_.plain ? 3 : 6) * layer_.drawing.points)),
        factors_(allocate<Work*>(exec, "fringekit::drawn::source_factors", terms_at_once * layer_.drawing.points)),
        drawer_(exec, {layer_.pixel, layer_.pixel}, {layer_.size, layer_.size}, layer_.drawing),
        images_(allocate<Work*>(exec, "fringekit::drawn::images", layer_.images_held * pixels())),
        gridder_(exec, layer_.gridder_geometry(), {layer_.size, layer_.size}, layer_.gridding),
        uvw_(allocate<double*>(exec, "fringekit::drawn::uvw", 3 * layer_.gridding.samples)),
        mask_(allocate<std::uint8_t*>(exec, "fringekit::drawn::mask", layer_.gridding.samples)),
        degridded_(allocate<Complex<Work>*>(exec, "fringekit::drawn::degridded", layer_.gridding.samples)) {
    if (scene == nullptr) return;
    Method method = task_.beams.method;
    method.chunk = layer_.drawing.points;
    beams_.emplace(exec, *scene, method).reserve({method, 1, terms_at_once});
    // A beam that is fixed on the sky must round alike whichever time comes first.
    upright_.mount_angle_rad.resize(scene->antennas());
  }

  Index keep_sources(Index bytes) override { return sources_.keep_chunks(bytes); }

  void add(const SkyView& view, const SumTarget& target) override {
    const Moment& moment = view.moment != nullptr ? *view.moment : upright_;
    if (beams_) {
      exec_.fence();
      beams_->load({&moment, 1}, {});
    }
    const auto first_term_from = [&](const auto& is_before) {
      const auto in_earlier_band = [&](const DrawnTerm& term) { return is_before(band_of(term).channels); };
      return std::ranges::partition_point(terms_, in_earlier_band) - terms_.begin();
    };
    const IndexRun& wanted = target.channels;
    const Index first = first_term_from([&](const IndexRun& run) { return run.first + run.count <= wanted.first; });
    const Index end = first_term_from([&](const IndexRun& run) { return run.first < wanted.first + wanted.count; });
    const Triad uvw_to_layer = to_triad(layer_axes(view));
    if (layer_.moves) held_ = {};
    sorted_chunk_.reset();
    for (Index next = first; next < end;) {
      if (next < held_.first || next >= held_.first + held_.count) {
        // If all the images fit and stay, later channels find theirs drawn.
        const bool all = !layer_.moves && layer_.images_held == layer_.images;
        draw(view, moment, uvw_to_layer,
             all ? IndexRun{0, layer_.images} : IndexRun{next, std::min(layer_.images_held, end - next)});
      }
      const DrawnTerm& term = terms_[next];
      const auto differs = [&](const DrawnTerm& other) {
        return other.band != term.band || !std::ranges::equal(other.kinds, term.kinds);
      };
      const auto from = terms_.begin() + next;
      const Index count = std::find_if(from, terms_.begin() + std::min(end, held_.first + held_.count), differs) - from;
      degrid({next, count}, uvw_to_layer, target);
      next += count;
    }
  }

 private:
  static constexpr Index terms_at_once = SourceFactors<Work>::most_terms;

  Index pixels() const { return layer_.size * layer_.size; }
  const SpectralBand& band_of(const DrawnTerm& term) const { return layer_.spectra->bands[term.band]; }
  Work* image_of(Index term) const { return images_.data() + (term - held_.first) * pixels(); }
  double* gaussian_abc() const {
    return layer_.kind.gaussian ? coordinates_.data() + 3 * layer_.drawing.points : nullptr;
  }

  /// Along u, v and w.
  Axes layer_axes(const SkyView& view) const {
    if (layer_.projection == Projection::ground) return view.ground;
    const Direction middle = direction_along(layer_.middle);
    return project_each(view.uvw_in_catalogue, tangent_axes(middle.ra_rad, middle.dec_rad));
  }

  void place(const SkyView& view, const Triad& uvw_to_layer, const SourceChunk<Work>& chunk) {
    const ObserverMotion motion = view.motion.value_or(ObserverMotion{});
    const Aberration aberration{to_triple(motion.from_sun), to_triple(motion.velocity), motion.sun_distance_au,
                                motion.inverse_lorentz_factor};
    const DrawnSightlines sight{to_triad(view.uvw_in_catalogue),
                                to_triad(view.motion ? view.unaberrated_uvw : view.uvw_in_catalogue),
                                uvw_to_layer,
                                view.motion.has_value(),
                                aberration,
                                !task_.centre,
                                view.zenith.has_value(),
                                to_triple(view.zenith.value_or(Vector3{}))};
    const char* const label = "fringekit::drawn::place_sources";
    const Range<RunExec> each_source(exec_, 0, chunk.count);
    if (layer_.plain) {
      Kokkos::parallel_for(label, each_source, PlacePlainSources{chunk.plain, sight, coordinates_.data()});
    } else {
      Kokkos::parallel_for(
          label, each_source,
          PlaceDrawnSources{chunk.catalogue, sight, placed_.data(), coordinates_.data(), gaussian_abc()});
    }
    drawer_.set_points(Array<const double**>(coordinates_.data(), chunk.count, 3));
  }

  BeamEvaluator<Work> evaluator_for(const Moment& moment, Index sources, const IndexRun& nodes) {
    if (!beams_) return {};
    // Only a station's beam reads the window, and its nodes are the channels.
    beams_->start_window(moment, nodes);
    SkyChunk<Work> chunk{};
    chunk.count = sources;
    chunk.placed = placed_.data();
    BeamEvaluator<Work> evaluator = beams_->start_chunk(moment, chunk);
    evaluator.frequency_hz = node_hz_.device();
    return evaluator;
  }

  void find_factors(const SkyView& view, const SourceChunk<Work>& chunk, const BeamEvaluator<Work>& beams,
                    const IndexRun& run) {
    const char* const label = "fringekit::drawn::source_factors";
    const LargeKernelRange<RunExec> each_source(exec_, 0, chunk.count);
    const DrawnTerm* const terms = device_terms_.device(run.first);
    const auto count = static_cast<int>(run.count);
    if (layer_.plain) {
      Kokkos::parallel_for(
          label, each_source,
          PlainFactors<Work>{chunk, coordinates_.data(), to_triad(transposed(layer_axes(view))), beams.antennas,
                             beams.beams, node_hz_.device(), layer_.depth, terms, count, factors_.data()});
    } else {
      Kokkos::parallel_for(label, each_source,
                           SourceFactors<Work>{chunk, placed_.data(), coordinates_.data(), gaussian_abc(),
                                               beams_.has_value(), beams, node_hz_.device(), layer_.elements,
                                               layer_.depth, layer_.shape, terms, count, factors_.data()});
    }
  }

  void draw(const SkyView& view, const Moment& moment, const Triad& uvw_to_layer, const IndexRun& run) {
    const Region region("fringekit::drawn::draw");
    held_ = run;
    clear_cells(exec_, images_.data(), run.count * pixels());
    const auto nodes_from = [&](Index first, Index count) { return nodes_of(std::span(terms_).subspan(first, count)); };
    for (Index index = 0; index < layer_.chunks(); ++index) {
      const SourceChunk<Work> chunk = sources_.load(index, nodes_from(run.first, run.count));
      if (std::exchange(sorted_chunk_, index) != index) place(view, uvw_to_layer, chunk);
      for (Index first = run.first; first < run.first + run.count; first += terms_at_once) {
        const Index count = std::min(terms_at_once, run.first + run.count - first);
        find_factors(view, chunk, evaluator_for(moment, chunk.count, nodes_from(first, count)), {first, count});
        drawer_.add(Array<const Work**>(factors_.data(), chunk.count, count),
                    Array<Work***>(image_of(first), count, layer_.size, layer_.size));
      }
    }
  }

  /// The terms are held, and share their band and their pair of beams.
  void degrid(const IndexRun& run, const Triad& uvw_to_layer, const SumTarget& target) {
    const Region region("fringekit::drawn::degrid");
    const DrawnTerm& lead = terms_[run.first];
    const SpectralBand& band = band_of(lead);
    const Index first_channel = std::max(band.channels.first, target.channels.first);
    const Index channels =
        std::min(band.channels.first + band.channels.count, target.channels.first + target.channels.count) -
        first_channel;
    const Index most_rows = layer_.gridding.samples / (channels * layer_.smearing_points());
    const Index batch_rows = ceil_div(target.count, ceil_div(target.count, most_rows));
    const Index row_stride = target.channels.count * target.elements;
    for (Index first_row = 0; first_row < target.count; first_row += batch_rows) {
      const Index sums = std::min(batch_rows, target.count - first_row) * channels;
      const SampleGrid grid{target.rows + first_row,
                            static_cast<std::uint32_t>(channels),
                            static_cast<std::uint32_t>(layer_.smearing_points()),
                            frequency_hz_.device(first_channel),
                            smearing_hz_.device(first_channel),
                            smearing_points_.device(),
                            uvw_to_layer,
                            {lead.kinds[0], lead.kinds[1]}};
      const Index samples = sums * layer_.smearing_points();
      set_samples(grid, samples);
      for (Index index = run.first; index < run.first + run.count; ++index) {
        const DrawnTerm& term = terms_[index];
        gridder_.degrid(Array<const Work**>(image_of(index), layer_.size, layer_.size),
                        Array<Complex<Work>**>(degridded_.data(), samples, 1));
        const Index weight = band.first_weight + (term.node - band.nodes.first) * band.channels.count + first_channel -
                             band.channels.first;
        Complex<double>* const first_sum =
            target.sums + first_row * row_stride + (first_channel - target.channels.first) * target.elements;
        Kokkos::parallel_for("fringekit::drawn::add_term", Range<RunExec>(exec_, 0, sums),
                             AddTerm<Work>{grid, term, layer_.depth, layer_.shape, spectral_weights_.device(weight),
                                           degridded_.data(), first_sum, row_stride, target.elements});
      }
    }
  }

  void set_samples(const SampleGrid& grid, Index samples) {
    Kokkos::parallel_for("fringekit::drawn::list_samples", Range<RunExec>(exec_, 0, samples),
                         ListSamples{grid, layer_.longest, layer_.largest_w, 1 / layer_.shrinkage(),
                                     layer_.projection == Projection::field, uvw_.data(), mask_.data()});
    Sampling<Work> sampling;
    sampling.uvw_m = Coordinates<>(uvw_.data(), samples, 3);
    sampling.frequency_hz = Frequencies<>(one_per_metre_hz_.device(), 1);
    if (task_.beams.kinds() > 1) sampling.mask = Array<const std::uint8_t**>(mask_.data(), samples, 1);
    gridder_.set_sampling(sampling);
  }

  RunExec exec_;
  const DrawingTask& task_;
  const DrawnLayer& layer_;
  std::vector<DrawnTerm> terms_;
  StagedArray<DrawnTerm> device_terms_;
  StagedArray<double> node_hz_, spectral_weights_, frequency_hz_, smearing_hz_;
  StagedArray<SmearingPoint> smearing_points_;
  StagedArray<double> one_per_metre_hz_;  // With it, the degridder's metres are wavelengths.

  LayerSources<Work> sources_;
  std::optional<AntennaBeams<Work>> beams_;
  Moment upright_;
  Array<PlacedSource*> placed_;
  Array<double*> coordinates_;  // The sources' directions in the layer, and then their ellipses.
  Array<Work*> factors_;
  Drawer<Work> drawer_;
  std::optional<Index> sorted_chunk_;
  Array<Work*> images_;
  IndexRun held_{};  // The terms whose images those are.

  Gridder<Work> gridder_;
  Array<double*> uvw_;
  Array<std::uint8_t*> mask_;
  Array<Complex<Work>*> degridded_;
};

}  // namespace

DrawnSum::DrawnSum(const RunExec& exec, const DrawnSky& sky, const Scene* scene, Index rows, Index channels)
    : exec_(exec),
      sky_(sky),
      sums_(allocate<Complex<double>*>(exec, "fringekit::drawn::sums", rows * channels * sky.elements())) {
  for (std::size_t index = 0; index < sky.layers.size(); ++index) {
    if (sky.layers[index].single) {
      layers_.push_back(std::make_unique<LayerSumIn<float>>(exec, sky, index, scene));
    } else {
      layers_.push_back(std::make_unique<LayerSumIn<double>>(exec, sky, index, scene));
    }
  }
}

// A run that ends in an exception may leave work queued that reads the layers' arrays.
DrawnSum::~DrawnSum() { exec_.fence(); }

void DrawnSum::fill_cache(Index bytes) {
  for (const std::unique_ptr<LayerSum>& layer : layers_) bytes -= layer->keep_sources(bytes);
}

void DrawnSum::start(const DrawnRow* rows, Index count, const IndexRun& channels) {
  rows_ = rows;
  channels_ = channels;
  clear_cells(exec_, sums_.data(), count * channels.count * sky_.elements());
  for (std::size_t index = 0; index < layers_.size(); ++index) {
    if (!sky_.layers[index].moves) layers_[index]->add({}, {rows, count, channels, sums_.data(), sky_.elements()});
  }
}

bool DrawnSum::moves() const { return std::ranges::any_of(sky_.layers, &DrawnLayer::moves); }

void DrawnSum::add_moving(const SkyView& view, const IndexRun& rows) {
  const SumTarget target{rows_ + rows.first, rows.count, channels_,
                         sums_.data() + rows.first * channels_.count * sky_.elements(), sky_.elements()};
  for (std::size_t index = 0; index < layers_.size(); ++index) {
    if (sky_.layers[index].moves) layers_[index]->add(view, target);
  }
}

}  // namespace fringekit::detail
