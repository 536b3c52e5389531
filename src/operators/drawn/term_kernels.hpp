#pragma once

// The two factors of a layer's terms: that of each source, which is drawn, and that of each sample, which multiplies
// what is degridded.

#include "operators/drawn/drawn_sum.hpp"
#include "operators/drawn/layer_sources.hpp"
#include "predict/device_inputs.hpp"

namespace fringekit::detail {

/// One image. Its places on the axes of nodes run from -1 to 1.
struct DrawnTerm {
  std::int32_t band;
  std::int32_t node;
  std::int32_t antennas[2];  ///< That have the two kinds of beam.
  std::uint8_t kinds[2];     ///< In ascending order.
  std::uint8_t element;      ///< The Stokes parameter, which is complex between unlike beams.
  bool imaginary;
  double shape[2];
  double depth;
};

/// The Sun's deflection of light and then aberration, by the formulae that ERFA uses on the host.
struct Aberration {
  Triple from_sun;
  Triple velocity;
  double sun_distance_au;
  double inverse_lorentz_factor;

  KOKKOS_INLINE_FUNCTION Triple operator()(Triple direction) const {
    constexpr double schwarzschild_radius_au = 1.97412574336e-8;
    const double potential = schwarzschild_radius_au / sun_distance_au;
    const double least = 1e-6 / math::max(sun_distance_au * sun_distance_au, 1.0);
    const double bend = potential / math::max(inner(direction, direction) + inner(direction, from_sun), least);
    const Triple away = cross_product(direction, cross_product(from_sun, direction));
    for (int k = 0; k < 3; ++k) direction[k] += bend * away[k];
    const double along = inner(direction, velocity), push = 1 + along / (1 + inverse_lorentz_factor) + potential;
    for (int k = 0; k < 3; ++k) {
      direction[k] = (inverse_lorentz_factor - potential * along) * direction[k] + push * velocity[k];
    }
    const double scale = math::rsqrt(inner(direction, direction));
    return {{scale * direction[0], scale * direction[1], scale * direction[2]}};
  }
};

/// Takes the catalogue's directions to those of one time.
struct DrawnSightlines {
  Triad to_uvw;
  Triad unaberrated_to_uvw;
  Triad uvw_to_layer;
  bool aberrates;
  Aberration aberration;
  bool drift;
  bool has_horizon;
  Triple zenith;

  /// Sets the direction along u, v and w, as it is listed and as it is seen. Returns false if it has set.
  KOKKOS_FORCEINLINE_FUNCTION bool find(const Triple& in_catalogue, Triple& position, Triple& seen) const {
    position = to_uvw(in_catalogue);
    // Aberration and deflection cannot raise a source from so far down.
    constexpr double clear_of_horizon = 0.01;
    if (has_horizon && inner(position, zenith) < -clear_of_horizon) return false;
    seen = aberrates ? unaberrated_to_uvw(aberration(in_catalogue)) : position;
    return !has_horizon || inner(seen, zenith) > 0;
  }
};

struct PlacePlainSources {
  const PlainSource* catalogue;
  DrawnSightlines sight;
  double* layer_lmn;  ///< (source, 3); NaN for one that has set.

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index item) const {
    Triple position{}, seen{};
    const bool is_up = sight.find(catalogue[item].position, position, seen);
    store_triple(layer_lmn, item, is_up ? sight.uvw_to_layer(sight.drift ? seen : position) : Triple{{NAN, 0, 0}});
  }
};

struct PlaceDrawnSources {
  const CatalogueSource* catalogue;
  DrawnSightlines sight;
  PlacedSource* placed;
  double* layer_lmn;     ///< As above.
  double* gaussian_abc;  ///< (source, 3) along u and v, or null for points.

  KOKKOS_INLINE_FUNCTION void operator()(Index item) const {
    const CatalogueSource& source = catalogue[item];
    Triple position{}, seen{};
    if (!sight.find(source.position, position, seen)) {
      // A station's array factors read every source, so the centre stands in for it.
      placed[item] = PlacedSource{Triple{{0, 0, 0}}, Triple{{0, 0, 1}}, Triple{{0, 0, 1}}, Triple{{0, 1, 0}}};
      store_triple(layer_lmn, item, Triple{{NAN, 0, 0}});
      return;
    }
    const PlacedSource own = place_source(position, seen, sight.unaberrated_to_uvw(source.north), sight.drift);
    placed[item] = own;
    store_triple(layer_lmn, item, sight.uvw_to_layer(own.lmn));
    if (gaussian_abc != nullptr) store_triple(gaussian_abc, item, ellipse_on_uv(source.gaussian_abc, own, sight.drift));
  }
};

/// Whether two terms see a source at the same frequency through the same beams.
KOKKOS_FORCEINLINE_FUNCTION bool see_alike(const DrawnTerm& a, const DrawnTerm& b) {
  return a.node == b.node && a.kinds[0] == b.kinds[0] && a.kinds[1] == b.kinds[1];
}

/// The flux of each source of a plain layer on a few images.
template <class Work>
struct PlainFactors {
  SourceChunk<Work> chunk;
  const double* layer_lmn;
  Triad layer_to_uvw;
  const PlacedAntenna* antennas;  ///< Null without beams.
  const BeamRecord* beams;
  const double* node_hz;
  NodeAxis depth;
  const DrawnTerm* terms;
  int term_count;
  Work* factors;  ///< (source, term).

  KOKKOS_FORCEINLINE_FUNCTION double power(const DrawnTerm& term, const Triple& lmn) const {
    if (antennas == nullptr) return 1;
    const int sides = term.kinds[0] == term.kinds[1] ? 1 : 2;
    double product = 1;
    FRINGEKIT_NO_UNROLL
    for (int side = 0; side < sides; ++side) {
      const PlacedAntenna& antenna = antennas[side == 0 ? term.antennas[0] : term.antennas[1]];
      product *= antenna.blind ? 0 : round_voltage(beams[antenna.beam], antenna.dish(lmn), node_hz[term.node]);
    }
    return sides == 1 ? product * product : product;
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index item) const {
    if (std::isnan(layer_lmn[3 * item])) return;
    const Triple in_layer = load_triple(layer_lmn, item), lmn = layer_to_uvw(in_layer);
    double seen = 0;
    FRINGEKIT_NO_UNROLL
    for (int k = 0; k < term_count; ++k) {
      const DrawnTerm& term = terms[k];
      if (k == 0 || !see_alike(term, terms[k - 1])) {
        seen = chunk.intensity_jy(item, term.node, node_hz[term.node]) * power(term, lmn);
      }
      factors[item * term_count + k] = static_cast<Work>(seen * depth.weight(term.depth, in_layer[2]));
    }
  }
};

/// The same for any other layer.
template <class Work>
struct SourceFactors {
  static constexpr int most_terms = 4;

  SourceChunk<Work> chunk;
  const PlacedSource* placed;
  const double* layer_lmn;
  const double* gaussian_abc;
  bool has_beams;
  BeamEvaluator<Work> beams;  ///< Its channels are the nodes.
  const double* node_hz;
  Index elements;
  NodeAxis depth;
  NodeAxis shape;
  const DrawnTerm* terms;
  int term_count;
  Work* factors;  ///< (source, term).

  /// E_1 B E_2^H.
  KOKKOS_FORCEINLINE_FUNCTION Matrix2<double> through_beams(Index item, const DrawnTerm& term) const {
    const auto flux = chunk.stokes_jy(item, term.node, node_hz[term.node]);
    Response first{{1, 0}}, second{{1, 0}};
    const int sides = !has_beams ? 0 : term.kinds[0] == term.kinds[1] ? 1 : 2;
    FRINGEKIT_NO_UNROLL
    for (int side = 0; side < sides; ++side) {
      second = beams(side == 0 ? term.antennas[0] : term.antennas[1], placed[item], item, term.node);
      if (side == 0) first = second;
    }
    const Complex<double> gain = first.scale * Kokkos::conj(second.scale);
    if (elements == 1) return scalar_matrix(gain * flux[0]);
    return gain * (first.matrix * brightness<double>(Feed::linear, flux[0], flux[1], flux[2], flux[3]) *
                   adjoint(second.matrix));
  }

  KOKKOS_FORCEINLINE_FUNCTION static double stokes_part(const Matrix2<double>& seen, const DrawnTerm& term) {
    const Complex<double> twice = term.element == 0   ? seen.xx + seen.yy
                                  : term.element == 1 ? seen.xx - seen.yy
                                  : term.element == 2 ? seen.xy + seen.yx
                                                      : (seen.yx - seen.xy) * Complex<double>(0, 1);
    return (term.imaginary ? twice.imag() : twice.real()) / 2;
  }

  KOKKOS_FUNCTION void operator()(Index item) const {
    if (std::isnan(layer_lmn[3 * item])) return;
    Matrix2<double> seen{};
    FRINGEKIT_NO_UNROLL
    for (int k = 0; k < term_count; ++k) {
      const DrawnTerm& term = terms[k];
      if (k == 0 || !see_alike(term, terms[k - 1])) seen = through_beams(item, term);
      double factor = stokes_part(seen, term) * depth.weight(term.depth, layer_lmn[3 * item + 2]);
      if (gaussian_abc != nullptr) {
        factor *= Kokkos::exp(-envelope_exponent(load_triple(gaussian_abc, item), shape.value_at(term.shape[0]),
                                                 shape.value_at(term.shape[1])));
      }
      factors[item * term_count + k] = static_cast<Work>(factor);
    }
  }
};

/// Where in a channel and an integration a smeared sample is taken, each from -1/2 to 1/2.
struct SmearingPoint {
  double channel;
  double time;
  double weight;
};

/// Some rows in the channels of one band, for one pair of beams. Each sample is degridded at all its smearing points.
struct SampleGrid {
  const DrawnRow* rows;
  std::uint32_t channels;
  std::uint32_t point_count;
  const double* frequency_hz;  ///< From the first of these channels, as is the next.
  const double* smearing_hz;
  const SmearingPoint* points;
  Triad uvw_to_layer;
  std::uint8_t kinds[2];

  /// In wavelengths.
  struct Sample {
    Triple uvw;  ///< Along the layer's axes.
    double origin;
  };

  KOKKOS_FORCEINLINE_FUNCTION bool takes(const DrawnRow& row) const {
    return (row.kinds[0] == kinds[0] && row.kinds[1] == kinds[1]) ||
           (row.kinds[0] == kinds[1] && row.kinds[1] == kinds[0]);
  }

  KOKKOS_FORCEINLINE_FUNCTION Sample at(const DrawnRow& row, Index channel, Index point) const {
    constexpr double per_hz = 1 / light_speed_m_per_s;
    const double per_m = multiply_add(points[point].channel, smearing_hz[channel], frequency_hz[channel]) * per_hz;
    const double swept = points[point].time * frequency_hz[channel] * per_hz;
    Triple uvw;
    for (int k = 0; k < 3; ++k) uvw[k] = row.uvw_m[k] * per_m + row.sweep_m[k] * swept;
    return {uvw_to_layer(uvw), row.origin_m * per_m + row.origin_sweep_m * swept};
  }
};

/// The samples as the degridder takes them, whose phase has the other sign in l and m.
struct ListSamples {
  SampleGrid grid;
  double longest;
  double largest_w;
  double stretch;
  bool keeps_w;
  double* uvw;
  std::uint8_t* mask;

  KOKKOS_INLINE_FUNCTION void operator()(Index item) const {
    const std::uint32_t sample = static_cast<std::uint32_t>(item) / grid.point_count;
    const DrawnRow& row = grid.rows[sample / grid.channels];
    const Triple at = grid.at(row, sample % grid.channels, item - Index{sample} * grid.point_count).uvw;
    // The plan's bounds hold for every row. Were one ever passed, the degridder would refuse the NaN.
    const double scale = inner(at, at) <= longest * longest && at[2] * at[2] <= largest_w * largest_w ? -stretch : NAN;
    store_triple(uvw, item, {{scale * at[0], scale * at[1], keeps_w ? at[2] : 0}});
    mask[item] = grid.takes(row) ? 1 : 0;
  }
};

/// Adds one degridded image to the sums, with each sample's factor.
template <class Work>
struct AddTerm {
  SampleGrid grid;
  DrawnTerm term;
  NodeAxis depth;
  NodeAxis shape;
  const double* spectral_weights;  ///< (channel).
  const Complex<Work>* degridded;
  Complex<double>* sums;  ///< At the first of these rows and channels.
  Index row_stride;
  Index elements;

  KOKKOS_INLINE_FUNCTION void operator()(Index item) const {
    const Index row_index = static_cast<std::uint32_t>(item) / grid.channels,
                channel = item - row_index * grid.channels;
    const DrawnRow& row = grid.rows[row_index];
    if (!grid.takes(row)) return;
    Complex<double> sum;
    for (Index point = 0; point < grid.point_count; ++point) {
      const SampleGrid::Sample sample = grid.at(row, channel, point);
      const math::SinCos<Work> turn = series_phasor<Work>(sample.uvw[2] * depth.value_at(term.depth) - sample.origin);
      const Complex<Work> value = degridded[item * grid.point_count + point] * Complex<Work>(turn.cos, turn.sin);
      sum += converted<double>(value) * grid.points[point].weight;
    }
    sum *= spectral_weights[channel];
    if (shape.count > 1) {
      const double per_m = grid.frequency_hz[channel] / light_speed_m_per_s;
      const double u = row.uvw_m[0] * per_m, v = row.uvw_m[1] * per_m;
      sum *= shape.weight(term.shape[0], u) * shape.weight(term.shape[1], v) +
             shape.weight(term.shape[0], -u) * shape.weight(term.shape[1], -v);
    }
    // Exchanging the beams conjugates the Stokes parameters.
    if (term.imaginary) sum *= Complex<double>(0, row.kinds[0] < row.kinds[1] ? 1 : -1);
    sums[row_index * row_stride + channel * elements + term.element] += sum;
  }
};

}  // namespace fringekit::detail
