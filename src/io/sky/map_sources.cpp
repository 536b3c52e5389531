// Makes point sources of a map's pixels.

#include <erfa.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <complex>

#include "io/sky/collector.hpp"
#include "io/sky/map.hpp"
#include "io/text/fields.hpp"
#include "io/text/units.hpp"

namespace fringekit::detail::sky {
namespace {

using enum MapUnit::Kind;

/// A strip of pixels has about this many values in all its planes.
constexpr std::int64_t values_in_strip = 1 << 22;

/// The Stokes parameters that have planes at the same frequencies, and so can share their sources.
struct Layer {
  std::vector<double> frequency_hz;  ///< In increasing order.
  double flux_index = 0;             ///< For one frequency.
  std::vector<const MapPlane*> planes;
};

std::vector<Layer> layers_of(const SkyMap& map, const std::function<double(const MapPlane&)>& flux_index) {
  std::vector<Layer> layers;
  for (int stokes = 0; stokes < 4; ++stokes) {
    Layer own;
    for (const MapPlane& plane : map.planes) {
      if (plane.stokes != stokes) continue;
      own.frequency_hz.push_back(plane.frequency_hz);
      own.planes.push_back(&plane);
    }
    if (own.planes.empty()) continue;
    if (own.planes.size() == 1) own.flux_index = flux_index(*own.planes.front());
    std::ranges::sort(own.frequency_hz);
    const auto same = std::ranges::find_if(layers, [&](const Layer& layer) {
      return layer.frequency_hz == own.frequency_hz && layer.flux_index == own.flux_index;
    });
    if (same == layers.end()) {
      layers.push_back(std::move(own));
    } else {
      same->planes.insert(same->planes.end(), own.planes.begin(), own.planes.end());
    }
  }
  return layers;
}

/// Turns the values of one plane into the fluxes of a spectrum.
struct PlaneReader {
  PlaneReader(const MapPlane& read_plane, const Layer& layer, const MapPixels& pixels)
      : plane(&read_plane),
        sample(std::ranges::lower_bound(layer.frequency_hz, plane->frequency_hz) - layer.frequency_hz.begin()),
        jy(plane->is_negated ? -plane->unit->scale : plane->unit->scale) {
    const MapUnit::Kind kind = plane->unit->kind;
    if (kind == jy_per_beam) jy *= pixels.projected_sr.value_or(1) / plane->beam_sr;
    if (kind == kelvin_cmb) jy *= kelvin_per_kelvin_cmb(plane->frequency_hz);
    if (plane->unit->is_temperature()) jy *= jy_per_kelvin_sr(plane->frequency_hz);
    is_per_sr = kind != jy_per_pixel && !(kind == jy_per_beam && pixels.projected_sr);
  }

  const MapPlane* plane;
  std::ptrdiff_t sample;  ///< Its place in the spectrum.
  double jy;              ///< Of a value of 1; in each steradian if `is_per_sr`.
  bool is_per_sr = false;
  bool is_blank = true;  ///< So far.
  std::vector<double> strip;
};

/// Q and U are measured from the north of the map's own frame.
void turn_to_equatorial_north(const Frame& frame, const Direction& given, const Direction& in_equatorial,
                              std::vector<FluxSample>& samples) {
  const auto is_linear = [](const FluxSample& each) { return each.stokes_jy[1] != 0 || each.stokes_jy[2] != 0; };
  if (frame.kind == Frame::Kind::icrs || std::ranges::none_of(samples, is_linear)) return;
  const Direction north = in_icrs(frame, {given.ra_rad, given.dec_rad + pi / 2});
  const std::complex turn =
      std::polar(1.0, 2 * eraPas(in_equatorial.ra_rad, in_equatorial.dec_rad, north.ra_rad, north.dec_rad));
  for (FluxSample& sample : samples) {
    const std::complex linear = turn * std::complex(sample.stokes_jy[1], sample.stokes_jy[2]);
    sample.stokes_jy[1] = linear.real();
    sample.stokes_jy[2] = linear.imag();
  }
}

void set_spectrum(const Layer& layer, const std::vector<FluxSample>& samples, MapInterpolation interpolation,
                  Source& source) {
  if (samples.size() > 1) {
    const bool is_spline = interpolation == MapInterpolation::spline;
    return set_samples(source, is_spline ? SpectrumKind::spline : SpectrumKind::nearest, samples);
  }
  source.stokes_jy = samples.front().stokes_jy;
  source.reference_frequency_hz = samples.front().frequency_hz;
  if (layer.flux_index != 0) source.spectral_terms = {layer.flux_index};
}

void collect(const Layer& layer, const MapPixels& pixels, Collector& collector) {
  std::vector<PlaneReader> readers;
  readers.reserve(layer.planes.size());
  for (const MapPlane* plane : layer.planes) readers.emplace_back(*plane, layer, pixels);
  const bool needs_area = std::ranges::any_of(readers, &PlaneReader::is_per_sr);
  std::vector<FluxSample> samples(layer.frequency_hz.size());

  const auto add_pixel = [&](std::int64_t pixel, std::int64_t in_strip) {
    const Direction given = pixels.direction(pixel);
    const double area_sr = needs_area ? pixels.solid_angle_sr(pixel) : 0;
    for (std::size_t k = 0; k < samples.size(); ++k) samples[k] = {layer.frequency_hz[k]};
    for (const PlaneReader& reader : readers) {
      const double jy = reader.strip[in_strip] * reader.jy * (reader.is_per_sr ? area_sr : 1);
      if (!std::isfinite(jy)) throw BadText(fmt::format("a pixel has a flux of {}", jy));
      samples[reader.sample].stokes_jy[reader.plane->stokes] = jy;
    }
    Source source;
    source.direction = in_icrs(*pixels.frame, given);
    turn_to_equatorial_north(*pixels.frame, given, source.direction, samples);
    set_spectrum(layer, samples, collector.options().maps.interpolation.value_or(MapInterpolation::spline), source);
    collector.add(source);
  };

  const std::int64_t strip = pixels.row * std::max<std::int64_t>(values_in_strip / std::ssize(readers) / pixels.row, 1);
  for (std::int64_t first = 0; first < pixels.count; first += strip) {
    const std::int64_t count = std::min(strip, pixels.count - first);
    std::vector<bool> shines(count);
    for (PlaneReader& reader : readers) {
      reader.strip = reader.plane->read(first, count);
      for (std::int64_t k = 0; k < count; ++k) {
        double& value = reader.strip[k];
        reader.is_blank = reader.is_blank && std::isnan(value);
        if (std::isnan(value)) value = 0;
        if (value != 0) shines[k] = true;
      }
    }
    for (std::int64_t k = 0; k < count; ++k) {
      if (shines[k]) add_pixel(first + k, k);
    }
  }

  // A channel that was flagged is not one in which the sky is dark.
  const auto blank = std::ranges::find_if(readers, &PlaneReader::is_blank);
  if (blank != readers.end() && samples.size() > 1) {
    const auto& plane = *blank->plane;
    throw InputError(fmt::format("{}: Stokes {} at {} MHz is wholly blank; fill that plane, or leave it out",
                                 plane.path.string(), "IQUV"[plane.stokes], plane.frequency_hz / 1e6));
  }
}

}  // namespace

Sky sources_of(const SkyMap& map, const std::function<double(const MapPlane&)>& flux_index, const SkyOptions& options) {
  const std::filesystem::path& path = map.planes.front().path;
  Collector collector(path, options);
  try {
    for (const MapPlane& plane : map.planes) {
      if (plane.unit->is_temperature()) require_radio_frequency(plane.frequency_hz, "give the map's frequency in Hz");
    }
    for (const Layer& layer : layers_of(map, flux_index)) collect(layer, map.pixels, collector);
  } catch (const BadText& problem) {
    throw InputError(fmt::format("{}: {}", path.string(), problem.what()));
  }
  return std::move(collector).finish();
}

}  // namespace fringekit::detail::sky
