#pragma once

#include <array>
#include <functional>

#include "fringekit/astro/geodetic.hpp"
#include "fringekit/pipeline/image.hpp"
#include "imaging/plain_weights.hpp"

namespace fringekit::test {

struct Stored {
  std::complex<double> vis;
  float weight = 1;
  bool flagged = false;
};

/// One polarised point seen from latitude -30 degrees, computed as it is read.
class PointObservation : public VisibilitySource {
 public:
  PointObservation(int antennas, int times, int channels, const ImageSettings& image, int y, int x)
      : settings(image), y_(y), x_(x) {
    head.phase_centre = Direction{5.1, -1.1};
    head.telescope = {"spiral", to_itrf({0.37, -0.53, 1000}), {}};
    for (int antenna = 0; antenna < antennas; ++antenna) {
      head.telescope.antennas.push_back({"", enu_to_itrf({0.37, -0.53, 1000}, {3e4 * antenna, 0, 0}), 13.5});
    }
    head.correlations = {Correlation::xx, Correlation::yy, Correlation::xy, Correlation::yx};
    for (int channel = 0; channel < channels; ++channel) {
      head.frequency_hz.push_back(544e6 * (1 + (channel + 0.5) / channels));
      head.channel_width_hz.push_back(544e6 / channels);
    }
    for (int time = 0; time < times; ++time) {
      const JulianDate date{2460000.5, 0.25 + 900.0 * time / 86400};
      for (int p = 0; p < antennas; ++p) {
        for (int q = p + 1; q < antennas; ++q) {
          const Vector3 a = antenna_uvw(p, antennas, time), b = antenna_uvw(q, antennas, time);
          rows.push_back({p, q, date, 8, {a[0] - b[0], a[1] - b[1], a[2] - b[2]}, {}});
        }
      }
    }
    head.rows = std::ssize(rows);
  }

  const VisibilityHeader& header() const override { return head; }
  void read_rows(std::int64_t first, std::int64_t count, std::vector<VisibilityRow>& out) override {
    out.assign(rows.begin() + first, rows.begin() + first + count);
  }
  void read(const BlockRange& range, VisibilityBlock<float>& block) override { fill(range, block); }
  void read(const BlockRange& range, VisibilityBlock<double>& block) override { fill(range, block); }

  std::complex<double> stokes_i(std::int64_t row, std::int64_t channel) const {
    return flux_jy * point_visibility(rows[row].uvw_m.data(), y_, x_, settings.size, settings.pixel_rad,
                                      head.frequency_hz[channel] / light_speed_m_per_s);
  }

  /// Appends the samples of Stokes I to which `weight_of(row, channel)` gives a weight.
  Samples samples(const std::function<double(std::int64_t, std::int64_t)>& weight_of, Samples samples = {}) const {
    for (std::int64_t row = 0; row < head.rows; ++row) {
      for (std::int64_t channel = 0; channel < std::ssize(head.frequency_hz); ++channel) {
        const double per_m = head.frequency_hz[channel] / light_speed_m_per_s, weight = weight_of(row, channel);
        const auto [u, v, w] = rows[row].uvw_m;
        if (weight > 0) samples.add(u * per_m, v * per_m, w * per_m, stokes_i(row, channel), weight);
      }
    }
    return samples;
  }

  /// The direct sum, with the settings' weighting.
  std::vector<double> exact_image(Samples samples) const {
    const PlainAxis axis{static_cast<double>(settings.size), settings.pixel_rad};
    samples.weight = plain_weights(samples, axis, axis, settings.weighting);
    return plain_image(samples, settings.size, settings.pixel_rad);
  }

  static constexpr double flux_jy = 2.5;
  static constexpr std::array<double, 4> stokes_share{1, 0.25, -0.125, 0.0625};

  ImageSettings settings;
  VisibilityHeader head;
  std::vector<VisibilityRow> rows;
  std::function<void(std::int64_t row, std::int64_t channel, Correlation, Stored&)> edit;
  std::function<double(std::int32_t antenna, const JulianDate&)> feed_angle_rad;
  std::int64_t largest_read = 0;
  std::int64_t samples_read = 0;

 private:
  /// A dense core with arms 8 km across, far from the zenith so that w is large.
  static Vector3 antenna_uvw(int antenna, int antennas, int time) {
    const double radius = 20 + 4000 * std::pow((antenna + 1.0) / antennas, 3), bearing = 2.4 * antenna;
    const double x = radius * std::cos(bearing) / 2, y = radius * std::sin(bearing), z = std::sqrt(3.0) * x;
    const double hour_angle = 0.8 + 0.01 * time, declination = -1.1;
    const double towards = std::cos(hour_angle) * x - std::sin(hour_angle) * y;
    return {std::sin(hour_angle) * x + std::cos(hour_angle) * y,
            std::cos(declination) * z - std::sin(declination) * towards,
            std::cos(declination) * towards + std::sin(declination) * z};
  }

  /// An element of L_p B L_q^H, for a point of 1 Jy at the centre.
  std::complex<double> share_of_i(Correlation correlation, const VisibilityRow& row) const {
    using Matrix = std::array<std::complex<double>, 4>;
    const int element = static_cast<int>(correlation) % 4;
    if (correlation >= Correlation::i) return stokes_share[element];
    const bool linear = correlation <= Correlation::yy;
    const auto [i, q, u, v] = stokes_share;
    const Matrix brightness =
        linear ? Matrix{{i + q, {u, v}, {u, -v}, i - q}} : Matrix{{i + v, {q, u}, {q, -u}, i - v}};
    if (!feed_angle_rad) return brightness[element];
    const auto rotation = [&](std::int32_t antenna) {
      const std::complex<double> z = std::polar(1.0, feed_angle_rad(antenna, row.time));
      return linear ? Matrix{z.real(), z.imag(), -z.imag(), z.real()} : Matrix{std::conj(z), 0, 0, z};
    };
    const Matrix first = rotation(row.antenna1), second = rotation(row.antenna2);
    std::complex<double> sum;
    for (int k = 0; k < 4; ++k) {
      sum += first[element / 2 * 2 + k / 2] * brightness[k] * std::conj(second[element % 2 * 2 + k % 2]);
    }
    return sum;
  }

  template <class Real>
  void fill(const BlockRange& range, VisibilityBlock<Real>& block) {
    largest_read = std::max(largest_read, range.rows * range.channels);
    samples_read += range.rows * range.channels;
    block.range = range;
    read_rows(range.first_row, range.rows, block.rows);
    block.vis.clear();
    block.weight.clear();
    block.flagged.clear();
    for (std::int64_t row = range.first_row; row < range.first_row + range.rows; ++row) {
      for (std::int64_t channel = range.first_channel; channel < range.first_channel + range.channels; ++channel) {
        const std::complex<double> point = stokes_i(row, channel);
        for (const Correlation correlation : head.correlations) {
          Stored stored{share_of_i(correlation, rows[row]) * point};
          if (edit) {
            edit(row, channel, correlation, stored);
            block.weight.push_back(stored.weight);
            block.flagged.push_back(stored.flagged ? 1 : 0);
          }
          block.vis.emplace_back(stored.vis);
        }
      }
    }
  }

  int y_;
  int x_;
};

}  // namespace fringekit::test
