#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/message.hpp"
#include "fringekit/model/simulation.hpp"
#include "fringekit/model/visibilities.hpp"

namespace fringekit::detail {

// Each throws InputError for a value that makes no sense or a size past the limits.

/// Everything but the sky.
void check_instrument(const Simulation& simulation, FloatWidth precision);

/// After `check_instrument`.
void check_sky(const Simulation& simulation, FloatWidth precision);

/// Part of `check_sky`. The channels ascend or descend.
void check_sources(const Sky& sky, const std::vector<double>& channel_hz, double largest_jy);

/// Part of `check_instrument`, once the telescope and the observation have passed.
void check_beams(const Simulation& simulation, FloatWidth precision);

/// Parts of `check_beams`.
void check_station(const ApertureArray& station, const Observation& observation);
void check_steering(const Simulation& simulation);

/// Part of `check_instrument`. `ScreenCoverage` checks the rest against the sky and the times.
void check_ionosphere(const Simulation& simulation, const Ionosphere& ionosphere);

/// After `check_instrument`. Refuses a mount that is not known, where the beam or the feeds turn with it.
void check_mounts(const Simulation& simulation);

inline bool is_positive(double value) { return value > 0 && std::isfinite(value); }

inline bool is_zero_or_more(double value) { return value >= 0 && std::isfinite(value); }

template <class Values>
bool all_finite(const Values& values) {
  return std::all_of(values.begin(), values.end(), [](double value) { return std::isfinite(value); });
}

inline bool are_increasing_frequencies(const std::vector<double>& hz) {
  return std::all_of(hz.begin(), hz.end(), is_positive) &&
         std::adjacent_find(hz.begin(), hz.end(), std::greater_equal<>()) == hz.end();
}

inline double largest_number(FloatWidth precision) {
  return precision == FloatWidth::single_precision ? std::numeric_limits<float>::max()
                                                   : std::numeric_limits<double>::max();
}

/// Whether each is finite, with a power that the precision can hold.
inline bool are_voltages(const std::vector<std::complex<double>>& values, FloatWidth precision) {
  return std::all_of(values.begin(), values.end(),
                     [&](const std::complex<double>& value) { return std::norm(value) <= largest_number(precision); });
}

/// The factor by which a band may pass the end of a table, whose frequencies may have been rounded.
inline constexpr double rounded_table_reach = 1.01;

/// A pattern at a frequency further off than this factor is that of another receiver.
inline constexpr double one_band_reach = 1.5;

inline constexpr double widest_station_m = 1e5;

/// The lowest and highest channels.
struct Band {
  explicit Band(const Observation& observation);
  /// The channels ascend or descend.
  explicit Band(const std::vector<double>& channel_hz);
  std::string text() const { return message("the band (", lowest_hz, " to ", highest_hz, " Hz)"); }

  /// Throws InputError if a channel lies more than `factor` beyond the ends of an ascending table.
  void require_near(const char* name, const std::vector<double>& table_hz, double factor) const;

  /// The same for a table whose end values serve beyond it, with a warning if any channel needs them.
  void require_covered(const char* name, const std::vector<double>& table_hz, double factor) const;

  /// Whether a frequency is so far from the band that it must be in another unit.
  bool is_in_other_unit(double frequency_hz) const {
    return frequency_hz < lowest_hz / 1e3 || frequency_hz > highest_hz * 1e3;
  }

  double lowest_hz;
  double highest_hz;
};

}  // namespace fringekit::detail
