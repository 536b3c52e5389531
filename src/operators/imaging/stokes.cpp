#include "operators/imaging/stokes.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "fringekit/core/error.hpp"

namespace fringekit::detail {
namespace {

using enum Correlation;

constexpr std::array<const char*, 12> names{"XX", "XY", "YX", "YY", "RR", "RL", "LR", "LL", "I", "Q", "U", "V"};

int index_of(Correlation stokes) { return static_cast<int>(stokes) - static_cast<int>(i); }

struct Formula {
  Correlation stokes;
  Correlation first;
  Correlation second;
  int sign = 1;
  bool imaginary = false;
};

/// The first that the file can supply is taken.
constexpr std::array<Formula, 16> formulae{{{i, i, i},
                                            {q, q, q},
                                            {u, u, u},
                                            {v, v, v},
                                            {i, xx, yy},
                                            {q, xx, yy, -1},
                                            {u, xy, yx},
                                            {v, xy, yx, -1, true},
                                            {i, rr, ll},
                                            {q, rl, lr},
                                            {u, rl, lr, -1, true},
                                            {v, rr, ll, -1},
                                            {i, xx, xx},
                                            {i, yy, yy},
                                            {i, rr, rr},
                                            {i, ll, ll}}};

std::optional<StokesTerm> find_term(const std::vector<Correlation>& held, Correlation stokes) {
  const auto place = [&](Correlation wanted) {
    return static_cast<int>(std::find(held.begin(), held.end(), wanted) - held.begin());
  };
  for (const Formula& formula : formulae) {
    if (formula.stokes == stokes && std::max(place(formula.first), place(formula.second)) < std::ssize(held)) {
      return StokesTerm{place(formula.first), place(formula.second), formula.sign, formula.imaginary};
    }
  }
  return std::nullopt;
}

std::string list_of(const std::vector<Correlation>& held) {
  std::string list;
  for (const Correlation correlation : held) list += (list.empty() ? "" : ", ") + name_of(correlation);
  return list;
}

PolarisationFrame frame_of(const VisibilityHeader& header, PolarisationFrame chosen) {
  if (chosen != PolarisationFrame::unknown) return chosen;
  const bool holds_stokes = !header.correlations.empty() && index_of(header.correlations.front()) >= 0;
  return holds_stokes ? PolarisationFrame::sky : header.polarisation_frame;
}

}  // namespace

std::string name_of(Correlation correlation) { return names.at(static_cast<std::size_t>(correlation)); }

std::string stokes_letters(const std::vector<Correlation>& stokes) {
  std::string letters;
  for (const Correlation each : stokes) letters += name_of(each);
  bool even = !stokes.empty();
  for (std::size_t k = 0; k < stokes.size(); ++k) {
    even = even && index_of(stokes[k]) >= 0;
    if (k == 0) continue;
    const int step = index_of(stokes[k]) - index_of(stokes[k - 1]);
    even = even && step > 0 && step == index_of(stokes[1]) - index_of(stokes[0]);
  }
  if (!even) {
    throw InputError("the Stokes parameters are '" + letters +
                     "'; a FITS axis needs them evenly spaced and in the order IQUV, such as I, IV, QU or IQUV");
  }
  return letters;
}

StokesRecipe stokes_recipe(const VisibilityHeader& header, const std::vector<Correlation>& stokes,
                           PolarisationFrame frame) {
  const std::vector<Correlation>& held = header.correlations;
  if (held.size() > names.size()) throw InputError("the visibilities list a correlation twice");
  StokesRecipe recipe;
  for (std::size_t plane = 0; plane < stokes.size(); ++plane) {
    const std::optional<StokesTerm> term = find_term(held, stokes[plane]);
    if (!term) {
      throw InputError("the visibilities hold no Stokes " + name_of(stokes[plane]) + ": their correlations are " +
                       list_of(held));
    }
    recipe.terms[index_of(stokes[plane])] = *term;
    recipe.terms[index_of(stokes[plane])].plane = static_cast<int>(plane);
  }
  const StokesTerm& total = recipe.terms[0];
  recipe.one_hand = total.plane >= 0 && total.first == total.second && held[total.first] != i;

  // Turning mixes two parameters, so it needs both.
  const auto wanted = [&](Correlation a, Correlation b) {
    return recipe.terms[index_of(a)].plane >= 0 || recipe.terms[index_of(b)].plane >= 0;
  };
  const auto complete = [&](Correlation a, Correlation b) {
    const std::optional<StokesTerm> first = find_term(held, a), second = find_term(held, b);
    if (!first || !second) return false;
    if (recipe.terms[index_of(a)].plane < 0) recipe.terms[index_of(a)] = *first;
    if (recipe.terms[index_of(b)].plane < 0) recipe.terms[index_of(b)] = *second;
    return true;
  };
  // Data that state no frame are on the sky's axes, as WSClean and CASA take them.
  recipe.with_mounts = frame_of(header, frame) == PolarisationFrame::feeds;
  if (recipe.with_mounts || frame_of(header, frame) == PolarisationFrame::feed_angles) {
    const std::vector<Antenna>& antennas = header.telescope.antennas;
    const auto turns_from = [&](double angle_rad) {
      return recipe.with_mounts ||
             std::ranges::any_of(antennas, [&](const Antenna& antenna) { return antenna.feed_angle_rad != angle_rad; });
    };
    const bool differ = wanted(i, v) && turns_from(antennas.empty() ? 0 : antennas.front().feed_angle_rad);
    recipe.turns_i_and_v = differ && complete(i, v);
    recipe.keeps_difference = differ && !recipe.turns_i_and_v;
    recipe.turns_q_and_u = wanted(q, u) && turns_from(0);
    if (recipe.turns_q_and_u && !complete(q, u)) {
      throw InputError("the feeds' rotation cannot be removed from Stokes Q and U with only " + list_of(held) +
                       "; --polarisation-frame sky images them as they are");
    }
  }
  for (const StokesTerm& term : recipe.terms) {
    if (term.first >= 0) recipe.used |= 1U << term.first | 1U << term.second;
  }
  return recipe;
}

std::optional<Correlation> only_hand(const std::vector<VisibilitySource*>& windows,
                                     const std::vector<StokesRecipe>& recipes) {
  // For each set of channels, how often each hand comes alone.
  std::map<std::vector<double>, std::map<Correlation, int>> alone;
  std::map<Correlation, std::size_t> windows_of_hand;
  for (std::size_t k = 0; k < windows.size(); ++k) {
    if (!recipes[k].one_hand) continue;
    const Correlation hand = windows[k]->header().correlations[recipes[k].terms[0].first];
    ++alone[windows[k]->header().frequency_hz][hand];
    ++windows_of_hand[hand];
  }
  if (!alone.empty() && windows_of_hand.begin()->second == windows.size()) return windows_of_hand.begin()->first;
  for (auto& [frequency_hz, count] : alone) {
    if (count[xx] == count[yy] && count[rr] == count[ll]) continue;
    throw InputError(
        "some windows hold one parallel hand, which is not Stokes I, and the others hold something else; "
        "image each kind by itself, with --window or one file at a time");
  }
  return std::nullopt;
}

std::string describe_rotation(const StokesRecipe& recipe, const VisibilityHeader& header, PolarisationFrame frame) {
  if (recipe.with_mounts && recipe.turns()) return "parallactic rotation and the feed angles are removed";
  const std::string kept = "parallactic rotation is not removed";
  if (recipe.with_mounts) return kept + ": that needs more than " + list_of(header.correlations);
  if (frame_of(header, frame) == PolarisationFrame::sky) return kept + ": the polarisation frame is already the sky's";
  if (frame_of(header, frame) == PolarisationFrame::feed_angles) {
    return kept + (recipe.turns() ? ", only the feed angles" : "") + ": the data do not turn with the mounts";
  }
  return kept + ": the file states no polarisation frame, so it is taken to be the sky's";
}

}  // namespace fringekit::detail
