#include "io/visibilities/visibility_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "fringekit/core/error.hpp"

namespace fringekit::detail {

std::vector<std::int64_t> antenna_numbers(const Telescope& telescope) {
  const bool numbered =
      std::ranges::all_of(telescope.antennas, [](const Antenna& each) { return each.number.has_value(); });
  std::vector<std::int64_t> numbers;
  std::set<std::int64_t> taken;
  for (const Antenna& antenna : telescope.antennas) {
    const std::int64_t number = numbered ? antenna.number.value_or(0) : std::ssize(numbers);
    if (number < 0 || !taken.insert(number).second) {
      throw InputError(fmt::format(
          "antenna '{}' has the number {}; expected one of 0 or more that no other antenna has", antenna.name, number));
    }
    numbers.push_back(number);
  }
  return numbers;
}

}  // namespace fringekit::detail
