#include <algorithm>

#include "fringekit/io/quantities.hpp"
#include "io/text/fields.hpp"

namespace fringekit::detail {
namespace {

/// Returns the share of both words that their longest common subsequence covers. This forgives a missing ending, such
/// as a unit, as well as a typing slip.
double likeness(std::string_view a, std::string_view b) {
  std::vector<int> common(b.size() + 1);
  for (const char letter : a) {
    int diagonal = 0;
    for (std::size_t k = 1; k <= b.size(); ++k) {
      const int above = common[k];
      common[k] = letter == b[k - 1] ? diagonal + 1 : std::max(above, common[k - 1]);
      diagonal = above;
    }
  }
  return 2.0 * common.back() / static_cast<double>(a.size() + b.size());
}

}  // namespace

std::optional<std::string> closest_word(std::string_view typed, const std::vector<std::string>& known) {
  constexpr double least_likeness = 0.49;
  constexpr double prefix_bonus = 0.25;
  const std::string word = lower_case(typed);
  std::optional<std::string> best;
  double best_likeness = least_likeness;
  for (const std::string& candidate : known) {
    const double alike = likeness(word, candidate) + (candidate.starts_with(word) ? prefix_bonus : 0);
    if (alike > best_likeness) {
      best = candidate;
      best_likeness = alike;
    }
  }
  return best;
}

}  // namespace fringekit::detail
