#include "headers.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <string_view>
#include <type_traits>

namespace fringekit::python {
namespace {

namespace nb = nanobind;

// Each list of names is in the order of its enumeration.
std::vector<std::string_view> names_of(Correlation /*value*/) {
  return {"xx", "xy", "yx", "yy", "rr", "rl", "lr", "ll", "i", "q", "u", "v"};
}

std::vector<std::string_view> names_of(PolarisationFrame /*value*/) {
  return {"unknown", "sky", "feeds", "feed_angles"};
}

std::vector<std::string_view> names_of(Mount /*value*/) {
  return {"alt_azimuth",  "equatorial",      "fixed",          "x_y",    "nasmyth_right",
          "nasmyth_left", "waveguide_right", "waveguide_left", "unknown"};
}

// These call `visit(key, member)` for each member that Python keeps.
void each_field(Direction& direction, const auto& visit) {
  visit("ra_rad", direction.ra_rad);
  visit("dec_rad", direction.dec_rad);
}

void each_field(Antenna& antenna, const auto& visit) {
  visit("name", antenna.name);
  visit("itrf_m", antenna.itrf_m);
  visit("diameter_m", antenna.diameter_m);
  visit("mount", antenna.mount);
  visit("feed_angle_rad", antenna.feed_angle_rad);
  visit("number", antenna.number);
  visit("beam_offset_rad", antenna.beam_offset_rad);
}

void each_field(Telescope& telescope, const auto& visit) {
  visit("name", telescope.name);
  visit("centre_itrf_m", telescope.centre_itrf_m);
  visit("antennas", telescope.antennas);
}

void each_field(VisibilityHeader& header, const auto& visit) {
  visit("telescope", header.telescope);
  visit("phase_centre_rad", header.phase_centre);
  visit("frequency_hz", header.frequency_hz);
  visit("channel_width_hz", header.channel_width_hz);
  visit("correlations", header.correlations);
  visit("polarisation_frame", header.polarisation_frame);
  visit("unit", header.unit);
  visit("history", header.history);
  visit("field_name", header.field_name);
  visit("ut1_minus_utc_s", header.earth.ut1_minus_utc_s);
  visit("polar_x_rad", header.earth.polar_x_rad);
  visit("polar_y_rad", header.earth.polar_y_rad);
  visit("exposure_s", header.exposure_s);
  visit("feeds_renamed", header.feeds_renamed);
  visit("pointing", header.pointing);
  visit("tile_pointing", header.tile_pointing);
  visit("stares_at_zenith", header.stares_at_zenith);
  visit("spectral_frame", header.spectral_frame);
  visit("beam_fault", header.beam_fault);
  visit("has_row_in_leap_second", header.has_row_in_leap_second);
}

template <class T>
concept Optional = requires(T value) {
  value.has_value();
};

template <class T>
nb::object from_value(T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    return to_text(value);
  } else if constexpr (std::is_enum_v<T>) {
    return to_text(std::string(names_of(value).at(static_cast<std::size_t>(value))));
  } else if constexpr (std::is_arithmetic_v<T>) {
    return nb::cast(value);
  } else if constexpr (Optional<T>) {
    return value ? from_value(*value) : nb::none();
  } else if constexpr (std::ranges::range<T>) {
    nb::list items;
    for (auto& item : value) items.append(from_value(item));
    return nb::tuple(items);
  } else {
    nb::dict fields;
    each_field(value, [&](const char* key, auto& member) { fields[key] = from_value(member); });
    return fields;
  }
}

std::string problem(const char* key, nb::handle given, std::string_view expected) {
  return fmt::format("{} holds {:.60}; expected {}", key, nb::repr(given).c_str(), expected);
}

template <class T>
void to_value(const char* key, nb::handle given, T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    if (!nb::isinstance<nb::str>(given)) throw nb::type_error(problem(key, given, "a string").c_str());
    const auto bytes = nb::borrow<nb::bytes>(given.attr("encode")("utf-8", "surrogateescape"));
    value.assign(bytes.c_str(), bytes.size());
  } else if constexpr (std::is_enum_v<T>) {
    std::string name;
    to_value(key, given, name);
    const std::vector<std::string_view> names = names_of(value);
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) {
      throw nb::value_error(problem(key, given, fmt::format("one of {}", fmt::join(names, ", "))).c_str());
    }
    value = static_cast<T>(found - names.begin());
  } else if constexpr (std::is_arithmetic_v<T>) {
    if (!nb::try_cast(given, value)) throw nb::type_error(problem(key, given, "a number").c_str());
  } else if constexpr (Optional<T>) {
    if (!given.is_none()) to_value(key, given, value.emplace());
  } else if constexpr (std::ranges::range<T>) {
    if (PySequence_Check(given.ptr()) == 0) throw nb::type_error(problem(key, given, "a sequence").c_str());
    const nb::list items(given);
    if constexpr (requires { value.resize(0); }) value.resize(items.size());
    if (items.size() != value.size()) {
      throw nb::value_error(problem(key, given, fmt::format("{} numbers", value.size())).c_str());
    }
    for (std::size_t k = 0; k < value.size(); ++k) to_value(key, items[k], value[k]);
  } else {
    if (!nb::isinstance<nb::dict>(given)) throw nb::type_error(problem(key, given, "a dict").c_str());
    const auto fields = nb::borrow<nb::dict>(given);
    each_field(value, [&](const char* inner, auto& member) {
      if (fields.contains(inner)) to_value(inner, fields[inner], member);
    });
  }
}

}  // namespace

nb::dict to_dict(const VisibilityHeader& header) {
  VisibilityHeader visited = header;
  return nb::borrow<nb::dict>(from_value(visited));
}

VisibilityHeader to_header(const nb::dict& fields) {
  VisibilityHeader header;
  to_value("header", fields, header);
  return header;
}

nb::str to_text(const std::string& bytes) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "surrogateescape"));
}

}  // namespace fringekit::python
