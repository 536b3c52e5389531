#include "fringekit/io/sky.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <string>

#include "fringekit/core/error.hpp"
#include "io/sky/collector.hpp"
#include "io/sky/formats.hpp"

namespace fringekit {
namespace {

using namespace detail::sky;

using Reader = Sky (*)(const std::filesystem::path&);

std::string start_of(const std::filesystem::path& path) {
  std::string start(std::size_t{1} << 16, '\0');
  start.resize(detail::open_input(path).read(start.data(), std::ssize(start)).gcount());
  return start;
}

[[noreturn]] void refuse(const std::filesystem::path& path, std::string_view what) {
  throw InputError(fmt::format("{}: {}", path.string(), what));
}

/// Refuses by name the skies that people have and that we do not read.
void refuse_markup(const std::filesystem::path& path, std::string_view start) {
  if (!detail::trim(start, " \t\r\n\xEF\xBB\xBF").starts_with('<')) return;
  if (start.find("<VOTABLE") != std::string_view::npos) {
    refuse(path, "is a VOTable, whose columns have no fixed meaning; read it with pyradiosky and save it as skyh5");
  }
  if (start.find("mdltype") != std::string_view::npos) {
    refuse(path, "is a Tigger model in HTML; save it as text, with 'tigger-convert MODEL.lsm.html MODEL.txt'");
  }
}

/// The reader of a format that has a mark of its own, or null.
Reader marked_text_format(const std::filesystem::path& path, std::string_view start) {
  refuse_markup(path, start);
  if (is_hyperdrive_list(start)) return read_hyperdrive_list;
  if (is_component_list(path)) return read_component_list;
  return is_tigger_table(path) ? read_tigger_table : nullptr;
}

}  // namespace

bool detail::is_sky(const std::filesystem::path& path) {
  return marked_text_format(path, start_of(path)) != nullptr || has_fixed_columns_unlike_a_layout(path);
}

Sky read_sky(const std::filesystem::path& path) {
  const std::string start = start_of(path);
  if (start.starts_with("SIMPLE  ="))
    refuse(path, "is FITS; expected a list of components, or skyh5 for a HEALPix map");
  if (start.starts_with("\x89HDF")) return read_skyh5(path);
  if (const Reader read = marked_text_format(path, start)) return read(path);
  if (has_fixed_columns(path)) return read_fixed_columns(path);
  if (!any_leading_line(path, [](std::string_view line) { return !detail::comment_of(line); })) {
    refuse(path, "has no sources: it is empty, or all comments");
  }
  refuse(path,
         "is not a sky in a known format; expected a list under a line such as 'Format = Name, Type, Ra, Dec, I', rows "
         "of 'ra_deg dec_deg I', Tigger text, hyperdrive's YAML or JSON, or skyh5");
}

Sky read_skies(const std::vector<std::filesystem::path>& paths, const SkyOptions& options) {
  Sky sky;
  std::set<std::filesystem::path> seen;
  for (const std::filesystem::path& path : paths) {
    Sky part = read_sky(path);
    if (!seen.insert(canonical(path)).second) {
      detail::warn(fmt::format("{} is listed again, so its sources count again", path.string()));
    }
    if (std::ssize(sky.sources) + std::ssize(part.sources) > max_sources) {
      refuse(path, fmt::format("takes the sky past the limit of {} sources", max_sources));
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
