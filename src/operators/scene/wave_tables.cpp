#include "operators/scene/wave_tables.hpp"

#include <cmath>

#include "fringekit/core/constants.hpp"
#include "model/nearest.hpp"

namespace fringekit::detail {
namespace {

void append_terms(const SphericalWaves& waves, std::vector<WaveTerm>& terms) {
  const int degree = degree_of(waves);
  for (int order = 0; order <= degree; ++order) {
    const double of_order = (order % 2 == 0 ? 1 : -1) * legendre_scale(order);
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
}

}  // namespace

int degree_of(const SphericalWaves& waves) {
  const std::int64_t root = std::llround(std::sqrt(static_cast<double>(waves.te.size() + 1)));
  return root * root == std::ssize(waves.te) + 1 && waves.tm.size() == waves.te.size() ? static_cast<int>(root) - 1
                                                                                       : -1;
}

Index WaveTables::first_term_of(const SphericalWaves& waves) {
  const auto [place, is_new] = first_terms_.try_emplace(&waves, std::ssize(terms));
  if (is_new) append_terms(waves, terms);
  return place->second;
}

std::array<Index, 2> WaveTables::add(const NumericalElement& element, const std::optional<FeedAngles>& unit) {
  const FeedAngles at = unit.value_or(FeedAngles{-1});
  const auto [place, is_new] = first_sets_.try_emplace({&element, at.theta_rad, at.phi_rad});
  if (!is_new) return place->second;
  const std::array feeds{&element.x, element.y.empty() ? &element.x : &element.y};
  const auto gain_of = [&](std::size_t entry) {
    double power = 0;
    for (const int feed : {0, 1}) {
      const SphericalWaves& waves = (*feeds[feed])[entry];
      const Index first = first_term_of(waves);
      const FarField field = sum_waves(&terms[first], degree_of(waves), math::sincos(at.theta_rad),
                                       {std::cos(at.phi_rad[feed]), std::sin(at.phi_rad[feed])});
      power += std::pow(Kokkos::abs(field.theta), 2) + std::pow(Kokkos::abs(field.phi), 2);
    }
    return power > 0 ? std::sqrt(2 / power) : 0;
  };
  const std::vector<std::size_t> entries = nearest_entries(element.frequency_hz, channel_hz_);
  for (const int feed : {0, 1}) {
    place->second[feed] = std::ssize(sets);
    for (std::size_t channel = 0; channel < entries.size(); ++channel) {
      const std::size_t entry = entries[channel];
      if (channel + 1 < entries.size() && entries[channel + 1] == entry) continue;
      const SphericalWaves& waves = (*feeds[feed])[entry];
      sets.push_back(
          {first_term_of(waves), unit ? gain_of(entry) : 1, degree_of(waves), static_cast<int>(channel) + 1});
    }
  }
  return place->second;
}

}  // namespace fringekit::detail
