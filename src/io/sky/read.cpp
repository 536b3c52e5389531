#include "fringekit/io/sky.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <set>
#include <string>

#include "fringekit/core/error.hpp"
#include "io/sky/formats.hpp"

namespace fringekit {
namespace {

using namespace detail::sky;

struct SkyFormat {
  bool (*recognises)(const std::filesystem::path&);
  Sky (*read)(const std::filesystem::path&);
};

/// Those that have a mark of their own. The first that fits is taken.
constexpr std::array formats{
    SkyFormat{is_component_list, read_component_list},
};

}  // namespace

bool detail::is_sky(const std::filesystem::path& path) {
  return std::any_of(formats.begin(), formats.end(),
                     [&](const SkyFormat& format) { return format.recognises(path); }) ||
         has_fixed_columns_unlike_a_layout(path);
}

Sky read_sky(const std::filesystem::path& path) {
  for (const SkyFormat& format : formats) {
    if (format.recognises(path)) return format.read(path);
  }
  if (has_fixed_columns(path)) return read_fixed_columns(path);
  throw InputError(fmt::format(
      "{}: is not a sky in a known format; expected a list under a line such as 'Format = Name, Type, Ra, Dec, I', or "
      "rows of 'ra_deg dec_deg I'",
      path.string()));
}

Sky read_skies(const std::vector<std::filesystem::path>& paths, const SkyOptions& options) {
  Sky sky;
  std::set<std::filesystem::path> seen;
  for (const std::filesystem::path& path : paths) {
    Sky part = read_sky(path);
    if (!seen.insert(canonical(path)).second) {
      detail::warn(fmt::format("{} is listed again, so its sources count again", path.string()));
    }
    if (sky.sources.empty()) {
      sky = std::move(part);
    } else {
      std::ranges::move(part.sources, std::back_inserter(sky.sources));
    }
  }
  apply_cuts(sky, options.cuts);
  if (options.north_at_source) {
    for (Source& source : sky.sources) source.shape.north_at_source = *options.north_at_source;
  }
  return sky;
}

}  // namespace fringekit
