#include "cli/image_settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>
#include <utility>

#include "cli/quantities.hpp"
#include "fringekit/core/error.hpp"
#include "io/text/fields.hpp"

namespace fringekit::cli {
namespace {

[[noreturn]] void refuse(std::string_view flag, std::string_view text, std::string_view expected) {
  throw InputError(fmt::format("{} is {}; expected {}", flag, detail::excerpt(text), expected));
}

template <class Number>
std::optional<Number> number_in(const std::string& text) {
  Number number{};
  const auto [rest, failure] =
      std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), text.data() + text.size(), number);
  return failure == std::errc{} && *rest == '\0' ? std::optional(number) : std::nullopt;
}

std::int64_t parse_size(const std::string& text) {
  const std::int64_t size = number_in<std::int64_t>(text).value_or(0);
  if (size < 2 || size % 2 != 0) refuse("--size", text, "an even number of pixels, such as 1024");
  return size;
}

WeightScheme parse_scheme(const std::string& text) {
  const std::string name = detail::lower_case(text);
  if (name == "natural") return WeightScheme::natural;
  if (name == "uniform") return WeightScheme::uniform;
  if (name == "briggs") return WeightScheme::briggs;
  refuse("--weight", text, "natural, uniform or briggs");
}

Weighting parse_weighting(const ImageCommand& command) {
  Weighting weighting;
  weighting.scheme = parse_scheme(command.weight.value_or(command.robust ? "briggs" : "natural"));
  if (command.robust) {
    if (weighting.scheme != WeightScheme::briggs) throw InputError("--robust applies only to --weight briggs");
    weighting.robustness = number_in<double>(*command.robust).value_or(std::nan(""));
    if (!(std::abs(weighting.robustness) <= 5)) refuse("--robust", *command.robust, "a number from -5 to 5");
  }
  if (command.taper) weighting.taper_fwhm_rad = parse_angle("--taper", *command.taper);
  if (command.uv_range) {
    const Limits range = parse_uv_range("--uv-range", *command.uv_range);
    weighting.min_uv = range.least;
    weighting.max_uv = range.most;
  }
  return weighting;
}

std::vector<Correlation> parse_stokes(const std::string& text) {
  std::string letters = detail::lower_case(text);
  std::erase_if(letters, [](char letter) { return letter == ',' || letter == ' '; });
  if (letters.empty() || letters.find_first_not_of("iquv") != std::string::npos) {
    refuse("--stokes", text, "letters of IQUV, such as I, IV or IQUV");
  }
  using enum Correlation;
  std::vector<Correlation> stokes;
  for (const char letter : letters) stokes.push_back(letter == 'i' ? i : letter == 'q' ? q : letter == 'u' ? u : v);
  return stokes;
}

PolarisationFrame parse_frame(const std::string& text) {
  if (detail::lower_case(text) == "sky") return PolarisationFrame::sky;
  if (detail::lower_case(text) == "feeds") return PolarisationFrame::feeds;
  refuse("--polarisation-frame", text, "sky or feeds");
}

std::int64_t parse_channels_per_plane(const std::string& text) {
  const std::int64_t channels = number_in<std::int64_t>(text).value_or(0);
  if (channels < 1) refuse("--channels-per-plane", text, "a whole number, 1 or more");
  return channels;
}

double parse_tolerance(const std::string& text, FloatWidth precision) {
  const double tolerance = number_in<double>(text).value_or(0);
  const bool single = precision == FloatWidth::single_precision;
  if (!(tolerance >= (single ? 1e-5 : 1e-12) && tolerance <= 0.1)) {
    refuse("--tolerance", text, single ? "1e-5 to 0.1, or down to 1e-12 with --precision double" : "1e-12 to 0.1");
  }
  return tolerance;
}

std::string field_label(const VisibilityHeader& header) {
  return header.field_name.empty() ? std::to_string(header.field)
                                   : fmt::format("{} ({})", header.field, header.field_name);
}

std::string list_fields(const VisibilitySet& set) {
  constexpr std::size_t most_listed = 12;
  std::vector<std::string> labels;
  for (const auto& part : set.parts) {
    if (labels.empty() || labels.back() != field_label(part->header())) labels.push_back(field_label(part->header()));
  }
  const std::size_t listed = std::min(labels.size(), most_listed);
  return fmt::format("{}{}", fmt::join(labels.begin(), labels.begin() + static_cast<std::ptrdiff_t>(listed), ", "),
                     listed < labels.size() ? fmt::format(" and {} more", labels.size() - listed) : "");
}

/// A number is taken before a name, which may be one too.
int choose_field(const ImageCommand& command, const VisibilitySet& set) {
  const VisibilityHeader& first = set.parts.front()->header();
  if (!command.field) {
    if (set.parts.back()->header().field != first.field) {
      detail::warn(fmt::format("imaging field {}; --field chooses among {}", field_label(first), list_fields(set)));
    }
    return first.field;
  }
  for (const auto& part : set.parts) {
    if (number_in<int>(*command.field) == part->header().field) return part->header().field;
  }
  std::set<int> named;
  for (const auto& part : set.parts) {
    if (detail::lower_case(part->header().field_name) == detail::lower_case(*command.field))
      named.insert(part->header().field);
  }
  if (named.size() != 1) refuse("--field", *command.field, "exactly one of the file's: " + list_fields(set));
  return *named.begin();
}

}  // namespace

ImageSettings parse_image_settings(const ImageCommand& command, FloatWidth precision) {
  ImageSettings settings;
  if (command.size) settings.size = parse_size(*command.size);
  if (command.scale) settings.pixel_rad = parse_angle("--scale", *command.scale);
  settings.weighting = parse_weighting(command);
  if (command.stokes) settings.stokes = parse_stokes(*command.stokes);
  if (command.polarisation_frame) settings.polarisation_frame = parse_frame(*command.polarisation_frame);
  if (command.cube) settings.channels_per_plane = 1;
  if (command.channels_per_plane) settings.channels_per_plane = parse_channels_per_plane(*command.channels_per_plane);
  if (command.band) {
    const Limits band = parse_band("--band", *command.band);
    settings.min_frequency_hz = band.least;
    settings.max_frequency_hz = band.most;
  }
  if (command.tolerance && command.w_projection) {
    throw InputError("--w-projection cannot promise a --tolerance; leave one of them out");
  }
  if (command.tolerance) settings.tolerance = parse_tolerance(*command.tolerance, precision);
  settings.w_projection = command.w_projection;
  settings.psf = command.psf.has_value();
  return settings;
}

std::string typed_options(const ImageCommand& command, FloatWidth precision) {
  const std::vector<std::pair<const char*, std::optional<std::string>>> flags{
      {"size", command.size},          {"scale", command.scale},
      {"weight", command.weight},      {"robust", command.robust},
      {"taper", command.taper},        {"uv-range", command.uv_range},
      {"stokes", command.stokes},      {"polarisation-frame", command.polarisation_frame},
      {"field", command.field},        {"window", command.window},
      {"band", command.band},          {"channels-per-plane", command.channels_per_plane},
      {"tolerance", command.tolerance}};
  std::string text = fmt::format("--precision {}", precision_name(precision));
  for (const auto& [flag, value] : flags) {
    if (value) text += fmt::format(" --{} {}", flag, *value);
  }
  return text + (command.cube ? " --cube" : "") + (command.w_projection ? " --w-projection" : "");
}

std::vector<VisibilitySource*> choose_windows(const ImageCommand& command, const VisibilitySet& set) {
  const int field = choose_field(command, set);
  std::vector<VisibilitySource*> windows;
  std::set<int> numbers;
  for (const auto& part : set.parts) {
    if (part->header().field != field) continue;
    numbers.insert(part->header().window);
    if (!command.window || number_in<int>(*command.window) == part->header().window) windows.push_back(part.get());
  }
  if (windows.empty()) {
    refuse("--window", command.window.value_or(""), fmt::format("one of the field's: {}", fmt::join(numbers, ", ")));
  }
  return windows;
}

}  // namespace fringekit::cli
