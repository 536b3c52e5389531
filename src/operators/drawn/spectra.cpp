#include "operators/drawn/spectra.hpp"

#include <algorithm>

#include "model/parallel.hpp"
#include "operators/drawn/interpolation.hpp"

namespace fringekit::detail {
namespace {

NodeAxis axis_over(const std::vector<double>& frequency_hz, int nodes) {
  const auto [lowest, highest] = std::ranges::minmax(frequency_hz);
  return {nodes, std::log(lowest * highest) / 2, std::log(highest / lowest) / 2};
}

/// Where the error of a smooth function's fit is largest: at the ends, and between the nodes.
std::vector<double> between_nodes(const std::vector<double>& channel_hz, int nodes) {
  const NodeAxis axis = axis_over(channel_hz, nodes);
  std::vector<double> frequency_hz(nodes + 1);
  for (int k = 0; k <= nodes; ++k) frequency_hz[k] = std::exp(axis.value_at(std::cos(pi * k / nodes)));
  return frequency_hz;
}

bool follows(const SpectralFit& fit, const Source& source, double tolerance) {
  // These have steps or narrow lines, or no value at all between their samples.
  if (source.spectrum == SpectrumKind::nearest || source.spectrum == SpectrumKind::lines ||
      source.spectrum == SpectrumKind::channels) {
    return false;
  }
  std::vector<StokesFlux> values(fit.frequency_hz().size());
  flux_at(source, fit.frequency_hz(), values);
  return fit.follows(values, tolerance);
}

double voltage_at(const BeamRecord& beam, double angle_rad, double frequency_hz) {
  return round_voltage(beam, {{std::sin(angle_rad), 0, std::cos(angle_rad)}}, frequency_hz);
}

/// Tries round beams at every angle that the sources reach.
class BeamProbes {
 public:
  BeamProbes(const DrawingTask& task, const SkyCensus& census, SourceClass kind) : beams_(task.beams.round) {
    const double chord = std::ranges::max(census.classes[kind.number()].farthest_chord);
    const double reach_rad = angle_of_chord(chord) + angle_of_chord(distance_between(census.middle, {0, 0, 1}));
    const double farthest_rad = std::min(task.centre ? reach_rad : pi, task.has_horizon && !task.centre ? pi / 2 : pi);
    // Even steps find a wide beam's sidelobes, and halving ones the main lobe of a narrow beam.
    constexpr int steps = 48;
    for (int step = steps; step > 0; --step) angles_rad_.push_back(farthest_rad * step / steps);
    for (int step = 1; step <= steps; ++step) angles_rad_.push_back(farthest_rad * std::exp2(-0.25 * step));

    // A source that the beam all but hides need not be right to a part of its own small flux.
    double nearest = -1;
    for (const Vector3& axis : task.centre ? std::vector<Vector3>{{0, 0, 1}} : task.zeniths) {
      for (const Vector3& position : census.sample) nearest = std::max(nearest, dot(axis, position));
    }
    for (const BeamRecord& beam : beams_) {
      const double voltage = voltage_at(beam, std::acos(std::min(nearest, 1.0)), task.frequency_hz.front());
      floor_ = std::min(floor_, 1e-3 * voltage * voltage);
    }
  }

  bool are_followed_by(const SpectralFit& fit, double tolerance) const {
    std::vector<StokesFlux> values(fit.frequency_hz().size());
    const auto is_followed = [&](const BeamRecord& first, const BeamRecord& second, double angle_rad) {
      std::ranges::transform(fit.frequency_hz(), values.begin(), [&](double hz) {
        const double voltage = voltage_at(first, angle_rad, hz);
        return StokesFlux{voltage * (&first == &second ? voltage : voltage_at(second, angle_rad, hz))};
      });
      return fit.follows(values, tolerance, floor_);
    };
    return std::ranges::all_of(angles_rad_, [&](double angle_rad) {
      for (auto first = beams_.begin(); first != beams_.end(); ++first) {
        for (auto second = first; second != beams_.end(); ++second) {
          if (!is_followed(*first, *second, angle_rad)) return false;
        }
      }
      return true;
    });
  }

 private:
  const std::vector<BeamRecord>& beams_;
  std::vector<double> angles_rad_;
  double floor_ = 1;
};

/// What a band's fit must follow.
struct Probes {
  std::vector<Source> sources;
  bool has_other_spectra;
  bool tabulated;
  double spectral_index;
  BeamProbes beams;
  double tolerance;  ///< Of the sources and of the beams, each.
};

struct FittedBand {
  IndexRun channels{};
  std::optional<SpectralFit> fit;  ///< Empty if an image for each channel is no more.
  std::optional<SpectralFit> check;
};

/// The sources and the beams are fitted apart, since their product needs no more than the sum of their degrees.
void fit_band(const std::vector<double>& all_hz, const Probes& probes, FittedBand& band) {
  const auto first = all_hz.begin() + band.channels.first;
  const std::vector<double> channel_hz(first, first + band.channels.count);
  const auto most = static_cast<int>(std::min<Index>(most_spectral_nodes, band.channels.count - 1));
  const auto source_fit = [&](int nodes) {
    return SpectralFit(probes.tabulated ? channel_hz : between_nodes(channel_hz, nodes), nodes, probes.spectral_index);
  };
  const auto holds_sources = [&](const SpectralFit& fit) {
    return std::ranges::all_of(probes.sources, [&](const Source& one) { return follows(fit, one, probes.tolerance); });
  };
  int nodes = 1, beam_nodes = 1;
  while (nodes <= most && !holds_sources(source_fit(nodes))) ++nodes;
  // One more lets through most of the sources that were not among the probes.
  if (probes.has_other_spectra) ++nodes;
  while (nodes + beam_nodes - 1 <= most &&
         !probes.beams.are_followed_by({between_nodes(channel_hz, beam_nodes), beam_nodes, 0}, probes.tolerance)) {
    ++beam_nodes;
  }
  if (nodes + beam_nodes - 1 > most) return;
  band.check = source_fit(nodes);
  band.fit.emplace(channel_hz, nodes + beam_nodes - 1, probes.spectral_index);
}

Spectra join(std::span<const FittedBand> bands, const std::vector<double>& frequency_hz, double tolerance) {
  Spectra spectra;
  spectra.tolerance = tolerance;
  const auto append = [&](const IndexRun& channels, std::span<const double> node_hz, std::span<const double> weights) {
    spectra.bands.push_back(
        {channels, {std::ssize(spectra.node_hz), std::ssize(node_hz)}, std::ssize(spectra.weights)});
    spectra.node_hz.insert(spectra.node_hz.end(), node_hz.begin(), node_hz.end());
    spectra.weights.insert(spectra.weights.end(), weights.begin(), weights.end());
  };
  for (const FittedBand& band : bands) {
    if (band.fit && band.check) {
      append(band.channels, std::span(band.fit->frequency_hz()).first(band.fit->nodes()), band.fit->weights());
      spectra.checks.push_back(*band.check);
      continue;
    }
    for (Index channel = band.channels.first; channel < band.channels.first + band.channels.count; ++channel) {
      append({channel, 1}, std::span(frequency_hz).subspan(channel, 1), std::array{1.0});
    }
  }
  return spectra;
}

}  // namespace

SpectralFit::SpectralFit(const std::vector<double>& at_hz, int nodes, double spectral_index) : nodes_(nodes) {
  const NodeAxis axis = axis_over(at_hz, nodes);
  for (int node = 0; node < nodes; ++node) {
    const double unit = axis.unit_node(node), node_hz = frequency_hz_.emplace_back(std::exp(axis.value_at(unit)));
    for (const double hz : at_hz) {
      const double share = axis.half_width > 0 ? axis.weight(unit, std::log(hz)) : 1.0 / nodes;
      weights_.push_back(share * std::pow(hz / node_hz, spectral_index));
    }
  }
  frequency_hz_.insert(frequency_hz_.end(), at_hz.begin(), at_hz.end());
}

bool SpectralFit::follows(std::span<const StokesFlux> values, double tolerance, double floor) const {
  const Index places = std::ssize(values) - nodes_;
  double largest = floor, worst = 0, largest_terms = 0;
  for (Index place = 0; place < places; ++place) {
    StokesFlux rest = values[nodes_ + place];
    for (const double flux : rest) largest = std::max(largest, std::abs(flux));
    StokesFlux terms{};
    for (int node = 0; node < nodes_; ++node) {
      for (int k = 0; k < 4; ++k) {
        const double term = weights_[node * places + place] * values[node][k];
        rest[k] -= term;
        terms[k] += std::abs(term);
      }
    }
    largest_terms = std::max(largest_terms, std::ranges::max(terms));
    for (const double error : rest) {
      if (!std::isfinite(error)) return false;
      worst = std::max(worst, std::abs(error));
    }
  }
  constexpr double most_magnification = 4;
  return worst <= tolerance * largest && largest_terms <= most_magnification * largest;
}

bool Spectra::can_hold(const Source& source) const {
  const std::optional<double> index = power_law_index(source);
  if (index && *index >= power_laws.lowest && *index <= power_laws.highest) return true;
  return std::ranges::all_of(checks, [&](const SpectralFit& fit) { return follows(fit, source, tolerance); });
}

std::vector<Spectra> ways_to_hold_spectra(const Sky& sky, const DrawingTask& task, const SkyCensus& census,
                                          SourceClass kind, double tolerance) {
  const Index channels = std::ssize(task.frequency_hz);
  std::vector<Spectra> ways{join(std::array{FittedBand{{0, channels}, {}, {}}}, task.frequency_hz, tolerance)};
  if (task.beams.round.empty()) return ways;

  const ClassCensus& found = census.classes[kind.number()];
  IndexRange power_laws, commonest;
  for (const auto& [whole_part, range] : found.by_index) {
    power_laws.add(range);
    if (range.sources > commonest.sources) commonest = range;
  }
  const bool has_power_laws = power_laws.sources > 0;
  // The middle of the range needs the fewest nodes, but one far from most sources would magnify their errors.
  const double middle_index = !has_power_laws ? 0
                                              : std::clamp((power_laws.lowest + power_laws.highest) / 2,
                                                           commonest.lowest - 0.5, commonest.highest + 0.5);
  Probes probes{{}, !found.others.empty(), kind.tabulated, middle_index, {task, census, kind}, tolerance / 2};
  for (const std::int32_t index : found.others) probes.sources.push_back(sky.named(index));
  for (const double index : {power_laws.lowest, power_laws.highest}) {
    if (!has_power_laws) break;
    Source& extreme = probes.sources.emplace_back();
    extreme.stokes_jy = {1};
    extreme.reference_frequency_hz = task.frequency_hz.front();
    extreme.spectral_terms = {index};
  }

  // The ways have 1, 2, 4 and so on bands, which follow one another here.
  std::vector<FittedBand> bands;
  for (Index count = 1; count <= 64 && 2 * count <= channels; count *= 2) {
    for (Index band = 0; band < count; ++band) {
      const Index first = band * channels / count;
      bands.push_back({{first, (band + 1) * channels / count - first}, {}, {}});
    }
  }
  for_each_range(std::ssize(bands), 1, [&](Index band, Index) { fit_band(task.frequency_hz, probes, bands[band]); });
  for (Index count = 1; count <= std::ssize(bands); count *= 2) {
    ways.push_back(join(std::span(bands).subspan(count - 1, count), task.frequency_hz, probes.tolerance));
    ways.back().power_laws = power_laws;
  }
  return ways;
}

}  // namespace fringekit::detail
