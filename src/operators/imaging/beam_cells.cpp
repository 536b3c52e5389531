#include "operators/imaging/beam_cells.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "core/message.hpp"
#include "fringekit/astro/projection.hpp"
#include "fringekit/core/constants.hpp"
#include "operators/imaging/row_terms.hpp"
#include "operators/predictors/file_instrument.hpp"
#include "operators/scene/beam_reach.hpp"
#include "operators/scene/checks.hpp"
#include "operators/scene/mounted_beams.hpp"

namespace fringekit::detail {
namespace {

constexpr std::int64_t most_frequencies = 32;
constexpr std::int64_t cell_limit = 1 << 24;

bool share_beams(const VisibilityHeader& a, const VisibilityHeader& b) {
  const auto vector_of = [](const VisibilityHeader& header) {
    return unit_vector(pointing_of(header).value_or(Direction{}));
  };
  return dot(vector_of(a), vector_of(b)) > 1 - 1e-12 &&
         std::ranges::equal(a.telescope.antennas, b.telescope.antennas, {}, &Antenna::name, &Antenna::name);
}

/// Whether some beam, or a part of one, stays put while the sky moves through it.
bool has_fixed_beams(const Simulation& simulation) {
  const auto is_unsteered = [](const Beam& beam) {
    return std::holds_alternative<ApertureArray>(beam) && !std::get<ApertureArray>(beam).steered;
  };
  const auto has_fixed_rule = [](const std::vector<Steering>& rules) {
    return !std::ranges::all_of(rules, &Steering::tracks);
  };
  return simulation.observation.drift || std::ranges::any_of(simulation.beams, is_unsteered) ||
         std::ranges::any_of(simulation.steering, has_fixed_rule);
}

/// How long the beams stay nearly the same on the sky.
double steady_seconds(const Simulation& simulation, bool are_round, double highest_hz) {
  if (!has_fixed_beams(simulation)) return are_round && std::ranges::all_of(simulation.beams, is_dish) ? HUGE_VAL : 600;
  double reach = 1;
  for (const Beam& beam : simulation.beams) reach = std::min(reach, suitable_reach(beam, highest_hz));
  // The sky moves by a twentieth of the main lobe's width, or less.
  return reach / 80 / earth_rate_rad_per_s;
}

}  // namespace

BeamCells::BeamCells(const std::vector<VisibilitySource*>& windows, const ImageSettings& settings, const Planes& planes,
                     const JulianDate& start)
    : start_(start) {
  const SkyPredictionSettings& instrument = *settings.instrument;
  require(has_beams(instrument),
          "the instrument has no primary beam to divide by; expected a [beam] table with a type");
  for (const VisibilitySource* window : windows) {
    require(share_beams(windows.front()->header(), window->header()),
            "the files differ in their antennas or their pointing, so one primary beam cannot serve them all");
  }
  const VisibilityHeader& own = windows.front()->header();
  const VisibilityHeader header = instrument.beam_at_phase_centre ? centred_header(own) : own;
  RowSummary summary;
  summary.header = &header;
  summary.times = {start};
  summary.has_autocorrelations = true;
  instrument_ = simulation_of(summary, instrument);
  keep_one_antenna_of_each_kind();

  std::set<double> days;
  for (VisibilitySource* const window : windows) {
    for_each_row(*window, 0, window->header().rows, [&](const VisibilityRow& row) {
      if (is_in_time(row, settings)) days.insert(days_between(start, row.time));
    });
  }
  const std::int64_t spare_cells = std::max<std::int64_t>(1, cell_limit / (kinds() * kinds()));
  const double steady_days =
      steady_seconds(instrument_, has_round_beams(header, instrument), planes.highest_hz) / 86400;
  double longest_days = steady_days;
  do {
    require(!has_fixed_beams(instrument_) || longest_days <= 4 * steady_days, "the sky moves through ", kinds(),
            " different beams for too long to average them; image a shorter time, with --start and --end");
    group_times(days, longest_days);
    longest_days *= 2;
  } while (times() > std::max<std::int64_t>(1, spare_cells / 4));
  cut_bands(windows, planes, std::min(most_frequencies, spare_cells / times()));
  for (const std::int64_t channel : {std::int64_t{0}, std::ssize(bands_) - 1}) {
    const Simulation simulation = instrument_for(channel);
    check_instrument(simulation, FloatWidth::double_precision);
    check_mounts(simulation);
  }
}

void BeamCells::keep_one_antenna_of_each_kind() {
  using Offset = std::array<double, 2>;
  using Rules = std::vector<std::tuple<std::vector<int>, bool, double, double>>;
  const bool sites_matter = has_several_horizons(instrument_);
  std::map<std::tuple<int, Mount, Offset, Vector3, Rules>, std::int32_t> known;
  std::vector<Antenna> antennas;
  std::vector<Offset> offsets_rad;
  std::vector<std::vector<Steering>> steering;
  for (const Antenna& antenna : instrument_.telescope.antennas) {
    const std::size_t index = kind_of_antenna_.size();
    const Offset offset_rad = instrument_.pointing_errors ? instrument_.pointing_errors->offset_rad[index] : Offset{};
    const std::vector<Steering> own =
        instrument_.steering.empty() ? std::vector<Steering>{} : instrument_.steering[index];
    Rules rules;
    for (const Steering& rule : own) rules.emplace_back(rule.tile, rule.tracks, rule.longitude_rad, rule.latitude_rad);
    const auto [place, is_new] = known.try_emplace(
        {beam_index(instrument_, antenna), antenna.mount, offset_rad, sites_matter ? antenna.itrf_m : Vector3{}, rules},
        static_cast<std::int32_t>(antennas.size()));
    kind_of_antenna_.push_back(place->second);
    if (!is_new) continue;
    antennas.push_back(antenna);
    offsets_rad.push_back(offset_rad);
    steering.push_back(own);
  }
  instrument_.telescope.antennas = std::move(antennas);
  if (instrument_.pointing_errors) instrument_.pointing_errors->offset_rad = std::move(offsets_rad);
  if (!instrument_.steering.empty()) instrument_.steering = std::move(steering);
}

void BeamCells::group_times(const std::set<double>& days, double longest_days) {
  first_days_.clear();
  mean_days_.clear();
  double count = 0;
  for (const double day : days) {
    if (first_days_.empty() || day - first_days_.back() >= longest_days) {
      first_days_.push_back(day);
      mean_days_.push_back(day);
      count = 0;
    }
    mean_days_.back() += (day - mean_days_.back()) / ++count;
  }
}

void BeamCells::cut_bands(const std::vector<VisibilitySource*>& windows, const Planes& planes,
                          std::int64_t most_cells) {
  std::vector<std::set<double>> channels_hz(planes.image_channels());
  for (std::int64_t plane = 0; plane < planes.count(); ++plane) {
    std::set<double>& own = channels_hz[plane / planes.subbands()];
    for (std::size_t window = 0; window < windows.size(); ++window) {
      for (const std::int32_t channel : planes.channels[plane][window])
        own.insert(windows[window]->header().frequency_hz[channel]);
    }
    frequencies_ = std::clamp<std::int64_t>(std::ssize(own), frequencies_, most_cells);
  }
  for (const std::set<double>& own : channels_hz) {
    const double lowest_hz = own.empty() ? planes.lowest_hz : *own.begin();
    if (own.size() < 2) {
      bands_.push_back({lowest_hz, 1e-9 * lowest_hz});
      continue;
    }
    // Evenly spaced channels, if they are few enough, each get a cell that is centred on them.
    const auto channels = static_cast<double>(own.size());
    const double spacing_hz = (*own.rbegin() - lowest_hz) / (channels - 1);
    const double step_hz = spacing_hz * std::max(1.0, channels / static_cast<double>(frequencies_));
    bands_.push_back({lowest_hz + (step_hz - spacing_hz) / 2, step_hz});
  }
}

std::int32_t BeamCells::of_row(const VisibilityRow& row) const {
  const std::int64_t time =
      std::ranges::upper_bound(first_days_, days_between(start_, row.time)) - first_days_.begin() - 1;
  const auto [first, second] = std::minmax(kind_of_antenna_.at(row.antenna1), kind_of_antenna_.at(row.antenna2));
  return static_cast<std::int32_t>(((time * kinds() + first) * kinds() + second) * frequencies_);
}

std::int32_t BeamCells::of_frequency(std::int64_t image_channel, double hz) const {
  const Band& band = bands_[image_channel];
  return static_cast<std::int32_t>(
      std::clamp<std::int64_t>(std::llround((hz - band.first_hz) / band.step_hz), 0, frequencies_ - 1));
}

JulianDate BeamCells::middle_of(std::int64_t time) const {
  const double days = start_.fraction + mean_days_[time];
  return {start_.day + std::floor(days), days - std::floor(days)};
}

Simulation BeamCells::instrument_for(std::int64_t image_channel) const {
  Simulation simulation = instrument_;
  simulation.observation.first_frequency_hz = bands_[image_channel].first_hz;
  simulation.observation.channel_width_hz = bands_[image_channel].step_hz;
  simulation.observation.channels = frequencies_;
  return simulation;
}

}  // namespace fringekit::detail
