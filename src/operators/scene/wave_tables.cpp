#include "operators/scene/wave_tables.hpp"

#include <cmath>

#include "fringekit/core/constants.hpp"
#include "model/nearest.hpp"

namespace fringekit::detail {
namespace {

std::vector<WaveTerm> terms_of(const SphericalWaves& waves, double gain) {
  const int degree = degree_of(waves);
  std::vector<WaveTerm> terms;
  for (int order = 0; order <= degree; ++order) {
    const double of_order = gain * (order % 2 == 0 ? 1 : -1) * legendre_scale(order);
    for (int l = order; l <= degree; ++l) {
      WaveTerm& term = terms.emplace_back(WaveTerm{legendre_step(l, order), {}, {}});
      for (int sign = 0; l > 0 && sign < (order == 0 ? 1 : 2); ++sign) {
        const double scale = of_order * std::sqrt((2 * l + 1) / (4 * pi * l * (l + 1)));
        const int at = l * (l + 1) + (sign == 0 ? order : -order) - 1;
        term.te[sign][0] = scale * waves.te[at].real();
        term.te[sign][1] = scale * waves.te[at].imag();
        term.tm[sign][0] = scale * waves.tm[at].real();
        term.tm[sign][1] = scale * waves.tm[at].imag();
      }
    }
  }
  return terms;
}

double power_at_zenith(const SphericalWaves& waves) {
  const FarField field = sum_waves(terms_of(waves, 1).data(), degree_of(waves), {0, 1}, {1, 0});
  return std::pow(Kokkos::abs(field.theta), 2) + std::pow(Kokkos::abs(field.phi), 2);
}

double normalising_gain(const NumericalElement& element, std::size_t entry) {
  const double power =
      (power_at_zenith(element.x[entry]) + power_at_zenith((element.y.empty() ? element.x : element.y)[entry])) / 2;
  return power > 0 ? 1 / std::sqrt(power) : 0;
}

}  // namespace

int degree_of(const SphericalWaves& waves) {
  const std::int64_t root = std::llround(std::sqrt(static_cast<double>(waves.te.size() + 1)));
  return root * root == std::ssize(waves.te) + 1 && waves.tm.size() == waves.te.size() ? static_cast<int>(root) - 1
                                                                                       : -1;
}

std::array<Index, 2> WaveTables::add(const NumericalElement& element, bool normalise) {
  const auto [place, is_new] = added_.try_emplace({&element, normalise});
  if (!is_new) return place->second;
  const std::vector<std::size_t> entries = nearest_entries(element.frequency_hz, channel_hz_);
  const auto add_feed = [&](const std::vector<SphericalWaves>& feed) {
    const Index first_set = std::ssize(sets);
    for (std::size_t channel = 0; channel < entries.size(); ++channel) {
      const std::size_t entry = entries[channel];
      if (channel + 1 < entries.size() && entries[channel + 1] == entry) continue;
      sets.push_back({std::ssize(terms), degree_of(feed[entry]), static_cast<int>(channel) + 1});
      const std::vector<WaveTerm> own = terms_of(feed[entry], normalise ? normalising_gain(element, entry) : 1);
      terms.insert(terms.end(), own.begin(), own.end());
    }
    return first_set;
  };
  const Index of_x = add_feed(element.x);
  return place->second = {of_x, element.y.empty() ? of_x : add_feed(element.y)};
}

}  // namespace fringekit::detail
