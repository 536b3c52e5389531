#pragma once

// Puts a call's stations and sources in the form that the sums take.

#include "correlate/pass.hpp"

namespace fringekit::detail {

KOKKOS_FORCEINLINE_FUNCTION double dot(const double (&a)[3], const double (&b)[3]) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/// Sums of the stations' uvw and of their xyz, or the means of those.
struct PlaceSums {
  double at[2][3] = {};

  KOKKOS_FORCEINLINE_FUNCTION PlaceSums& operator+=(const PlaceSums& other) {
    for (int k = 0; k < 6; ++k) at[k / 3][k % 3] += other.at[k / 3][k % 3];
    return *this;
  }
};

/// The largest squares of some stations' uvw and sweep.
struct SquaredReach {
  float uvw = 0;
  float sweep = 0;

  KOKKOS_FORCEINLINE_FUNCTION static SquaredReach of(const StationRecord& record) {
    return {static_cast<float>(dot(record.uvw, record.uvw)), static_cast<float>(dot(record.sweep, record.sweep))};
  }

  KOKKOS_FORCEINLINE_FUNCTION void include(const SquaredReach& other) {
    uvw = math::max(uvw, other.uvw);
    sweep = math::max(sweep, other.sweep);
  }
};

/// A call's geometry, for the sources of one pass.
class PassGeometry {
 public:
  template <class Exec>
  PassGeometry(const CorrelationGeometry<Exec>& geometry, Index first_source)
      : fractional_bandwidth_(static_cast<float>(std::abs(geometry.fractional_bandwidth))) {
    const bool gaussian = geometry.gaussian_abc.size() > 0;
    const bool bandwidth = geometry.fractional_bandwidth != 0;
    const bool time = geometry.integration_s != 0;
    uvw_m_ = (gaussian || bandwidth ? geometry.station_uvw_m : geometry.station_xyz_m).data();
    xyz_m_ = (time ? geometry.station_xyz_m : geometry.station_uvw_m).data();
    if (bandwidth || time) lmn_ = geometry.source_lmn.data() + 3 * first_source;
    if (gaussian) gaussian_abc_ = geometry.gaussian_abc.data() + 3 * first_source;
    if (gaussian || bandwidth) wavelengths_per_m_ = geometry.inverse_wavelength_per_m;
    const double turn = geometry.earth_rate_rad_per_s * geometry.integration_s * geometry.inverse_wavelength_per_m;
    const auto [sin_h, cos_h] = math::sincos(geometry.hour_angle_rad);
    const auto [sin_d, cos_d] = math::sincos(geometry.declination_rad);
    sweep_per_x_m_ = {{turn * cos_h, turn * sin_h * sin_d, -turn * sin_h * cos_d}};
    sweep_per_y_m_ = {{-turn * sin_h, turn * cos_h * sin_d, -turn * cos_h * cos_d}};
  }

  /// A number that is not finite is left out, so that it spoils only its own station.
  KOKKOS_FORCEINLINE_FUNCTION void add_place(int index, PlaceSums& sums) const {
    for (int k = 0; k < 6; ++k) {
      const double value = (k < 3 ? uvw_m_ : xyz_m_)[3 * index + k % 3];
      sums.at[k / 3][k % 3] += Kokkos::isfinite(value) ? value : 0;
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION StationRecord station(int index, const PlaceSums& middle) const {
    const double x = xyz_m_[3 * index] - middle.at[1][0], y = xyz_m_[3 * index + 1] - middle.at[1][1];
    StationRecord record{};
    for (int k = 0; k < 3; ++k) {
      record.uvw[k] = (uvw_m_[3 * index + k] - middle.at[0][k]) * wavelengths_per_m_;
      record.sweep[k] = x * sweep_per_x_m_[k] + y * sweep_per_y_m_[k];
    }
    return record;
  }

  /// It has no product that a compiler could fuse in one place and not another, so every thread finds the same.
  KOKKOS_FORCEINLINE_FUNCTION double distance(int index, const PlaceSums& middle) const {
    double sum = 0;
    for (int k = 0; k < 3; ++k) sum += math::abs(uvw_m_[3 * index + k] - middle.at[0][k]);
    return Kokkos::isfinite(sum) ? sum : 0;
  }

  KOKKOS_FORCEINLINE_FUNCTION Reach reach(const SquaredReach& squares) const {
    const float uvw = math::sqrt(squares.uvw);
    return {uvw, math::max(uvw * fractional_bandwidth_, math::sqrt(squares.sweep))};
  }

  KOKKOS_FORCEINLINE_FUNCTION SourceRecord source(int index) const {
    SourceRecord record{};
    for (int k = 0; lmn_ != nullptr && k < 3; ++k) record.offset[k] = lmn_[3 * index + k] - (k == 2 ? 1 : 0);
    record.distance = math::sqrt(static_cast<float>(dot(record.offset, record.offset)));
    if (gaussian_abc_ != nullptr) set_axes(gaussian_abc_ + 3 * index, record);
    return record;
  }

 private:
  /// Completes the square of a u^2 + 2 b u v + c v^2 about the larger of a and c.
  KOKKOS_FORCEINLINE_FUNCTION static void set_axes(const double* abc, SourceRecord& record) {
    const double a = log2_e * abc[0], b = log2_e * abc[1], c = log2_e * abc[2];
    const bool swapped = c > a;
    const double larger = swapped ? c : a;
    if (larger == 0) return;
    const double root = math::sqrt(larger);
    const double mixed = b / root;
    const double rest = (swapped ? a : c) - mixed * mixed;
    const double across = math::sqrt(math::abs(rest));
    record.axes[0] = swapped ? mixed : root;
    record.axes[1] = swapped ? root : mixed;
    record.axes[2] = swapped ? across : 0;
    record.axes[3] = swapped ? 0 : across;
    record.size = rest < 0 ? -1 : math::sqrt(static_cast<float>(larger + mixed * mixed));
  }

  const double* uvw_m_;  // An array that is not needed is replaced by the other, with a scale of 0.
  const double* xyz_m_;
  const double* lmn_ = nullptr;
  const double* gaussian_abc_ = nullptr;
  double wavelengths_per_m_ = 0;
  float fractional_bandwidth_;
  Kokkos::Array<double, 3> sweep_per_x_m_;
  Kokkos::Array<double, 3> sweep_per_y_m_;
};

}  // namespace fringekit::detail
