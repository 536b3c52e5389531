#include "io/text/units.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/text/fields.hpp"

namespace fringekit::detail {
namespace {

struct Unit {
  Quantity quantity;
  double size;
  std::string_view spellings;  // In lower case, each between blanks.
};

constexpr Unit units[] = {
    {Quantity::length, 1, " m metre metres meter meters "},
    {Quantity::length, 1e3, " km kilometre kilometres kilometer kilometers "},
    {Quantity::length, 1e-2, " cm "},
    {Quantity::length, 1e-3, " mm "},
    {Quantity::length, 0.3048, " ft feet "},
    {Quantity::angle, 1, " rad radian radians "},
    {Quantity::angle, 1e-3, " mrad "},
    {Quantity::angle, 15 * degree, " h hr hrs hour hours hourangle "},
    {Quantity::angle, degree, " d deg degs degree degrees \u00B0 "},
    {Quantity::angle, degree / 60, " arcmin arcmins arcminute arcminutes amin "},
    {Quantity::angle, degree / 3600, " arcsec arcsecs arcsecond arcseconds asec "},
    {Quantity::angle, degree / 3600e3, " mas "},
    {Quantity::angle, degree / 3600e6, " uas \u00B5as \u03BCas "},
    {Quantity::frequency, 1, " hz hertz "},
    {Quantity::frequency, 1e3, " khz "},
    {Quantity::frequency, 1e6, " mhz "},
    {Quantity::frequency, 1e9, " ghz "},
    {Quantity::flux, 1e3, " kjy "},
    {Quantity::flux, 1, " jy jansky janskys "},
    {Quantity::flux, 1e-3, " mjy millijy millijansky millijanskys "},
    {Quantity::flux, 1e-6, " ujy \u00B5jy \u03BCjy microjy microjansky microjanskys "},
    {Quantity::flux, 1e-9, " njy "},
};

const Unit* find_unit(std::string_view word) {
  if (word.empty() || word.find(' ') != std::string_view::npos) return nullptr;
  const std::string sought = fmt::format(" {} ", lower_case(word));
  const Unit* const found = std::ranges::find_if(
      units, [&](const Unit& unit) { return unit.spellings.find(sought) != std::string_view::npos; });
  return found == std::end(units) ? nullptr : found;
}

}  // namespace

std::optional<double> unit_size(std::string_view unit, Quantity quantity) {
  const Unit* const found = find_unit(unit);
  return found != nullptr && found->quantity == quantity ? std::optional(found->size) : std::nullopt;
}

bool is_unit(std::string_view word) { return find_unit(word) != nullptr; }

const char* unit_examples(Quantity quantity) {
  constexpr const char* examples[] = {"m or km", "deg, arcmin, arcsec or rad", "Hz, kHz, MHz or GHz", "Jy or mJy"};
  return examples[static_cast<int>(quantity)];
}

void require_radio_frequency(double hz, std::string_view remedy) {
  if (hz >= min_frequency_hz) return;
  throw BadText(
      fmt::format("{:g} Hz is below {:g} MHz, as if it were in MHz or GHz; {}", hz, min_frequency_hz / 1e6, remedy));
}

}  // namespace fringekit::detail
