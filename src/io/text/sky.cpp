#include "fringekit/io/sky.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string>

#include "fringekit/core/error.hpp"
#include "io/text/sky_formats.hpp"

namespace fringekit {
namespace {

struct SkyFormat {
  const char* description;
  bool (*recognises)(const std::filesystem::path&);
  Sky (*read)(const std::filesystem::path&);
};

constexpr std::array formats{
    SkyFormat{"a component list that starts with a line such as 'Format = Name, Type, Ra, Dec, I'",
              detail::is_component_list, detail::read_component_list},
};

}  // namespace

bool detail::is_sky(const std::filesystem::path& path) {
  return std::any_of(formats.begin(), formats.end(), [&](const SkyFormat& format) { return format.recognises(path); });
}

Sky read_sky(const std::filesystem::path& path) {
  std::string expected;
  for (const SkyFormat& format : formats) {
    if (format.recognises(path)) return format.read(path);
    expected += (expected.empty() ? "" : ", or ") + std::string(format.description);
  }
  throw InputError(fmt::format("{}: is not a sky in a known format; expected {}", path.string(), expected));
}

}  // namespace fringekit
