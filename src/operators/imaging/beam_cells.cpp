#include "operators/imaging/beam_cells.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "core/message.hpp"
#include "fringekit/astro/projection.hpp"
#include "operators/predictors/file_instrument.hpp"
#include "operators/scene/checks.hpp"
#include "operators/scene/mounted_beams.hpp"

namespace fringekit::detail {
namespace {

constexpr std::int64_t most_times = 24;
constexpr std::int64_t most_frequencies = 32;
constexpr std::int64_t cell_limit = 1 << 24;

bool share_beams(const VisibilityHeader& a, const VisibilityHeader& b) {
  const auto vector_of = [](const VisibilityHeader& header) {
    return unit_vector(pointing_of(header).value_or(Direction{}));
  };
  return dot(vector_of(a), vector_of(b)) > 1 - 1e-12 &&
         std::ranges::equal(a.telescope.antennas, b.telescope.antennas, {}, &Antenna::name, &Antenna::name);
}

}  // namespace

BeamCells::BeamCells(const std::vector<VisibilitySource*>& windows, const SkyPredictionSettings& instrument,
                     const Planes& planes, const JulianDate& start, const JulianDate& end)
    : start_(start), days_(days_between(start, end)) {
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

  const bool is_steady = !instrument_.observation.drift && has_round_beams(header, instrument) &&
                         std::ranges::all_of(instrument.beams, is_dish);
  const std::int64_t spare_cells = std::max<std::int64_t>(1, cell_limit / (kinds() * kinds()));
  constexpr double cells_a_day = 24 * 12;
  const auto wanted_times =
      is_steady ? 1 : static_cast<std::int64_t>(std::min<double>(days_ * cells_a_day + 1, most_times));
  times_ = std::min(wanted_times, static_cast<std::int64_t>(std::sqrt(spare_cells)));
  cut_bands(windows, planes, std::min(most_frequencies, spare_cells / times_));
  for (const std::int64_t channel : {std::int64_t{0}, std::ssize(bands_) - 1}) {
    const Simulation simulation = instrument_for(channel);
    check_instrument(simulation, FloatWidth::double_precision);
    check_mounts(simulation);
  }
}

void BeamCells::keep_one_antenna_of_each_kind() {
  using Offset = std::array<double, 2>;
  const bool sites_matter = has_several_horizons(instrument_);
  std::map<std::tuple<int, Mount, Offset, Vector3>, std::int32_t> known;
  std::vector<Antenna> antennas;
  std::vector<Offset> offsets_rad;
  for (const Antenna& antenna : instrument_.telescope.antennas) {
    const Offset offset_rad =
        instrument_.pointing_errors ? instrument_.pointing_errors->offset_rad[kind_of_antenna_.size()] : Offset{};
    const auto [place, is_new] = known.try_emplace(
        {beam_index(instrument_, antenna), antenna.mount, offset_rad, sites_matter ? antenna.itrf_m : Vector3{}},
        static_cast<std::int32_t>(antennas.size()));
    kind_of_antenna_.push_back(place->second);
    if (!is_new) continue;
    antennas.push_back(antenna);
    offsets_rad.push_back(offset_rad);
  }
  instrument_.telescope.antennas = std::move(antennas);
  if (instrument_.pointing_errors) instrument_.pointing_errors->offset_rad = std::move(offsets_rad);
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
  const double fraction = days_ > 0 ? days_between(start_, row.time) / days_ : 0;
  const auto time =
      std::clamp<std::int64_t>(static_cast<std::int64_t>(fraction * static_cast<double>(times_)), 0, times_ - 1);
  const auto [first, second] = std::minmax(kind_of_antenna_.at(row.antenna1), kind_of_antenna_.at(row.antenna2));
  return static_cast<std::int32_t>(((time * kinds() + first) * kinds() + second) * frequencies_);
}

std::int32_t BeamCells::of_frequency(std::int64_t image_channel, double hz) const {
  const Band& band = bands_[image_channel];
  return static_cast<std::int32_t>(
      std::clamp<std::int64_t>(std::llround((hz - band.first_hz) / band.step_hz), 0, frequencies_ - 1));
}

JulianDate BeamCells::middle_of(std::int64_t time) const {
  const double days = start_.fraction + days_ * (static_cast<double>(time) + 0.5) / static_cast<double>(times_);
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
