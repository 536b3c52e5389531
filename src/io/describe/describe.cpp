#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fringekit/core/error.hpp"
#include "fringekit/io/describe.hpp"
#include "fringekit/io/visibilities.hpp"
#include "io/describe/description.hpp"
#include "io/describe/file_kind.hpp"
#include "io/files/staged_file.hpp"
#include "io/visibilities/other_formats.hpp"

namespace fringekit::detail::describe {
namespace {

Json describe_any(const std::filesystem::path& path, Picture& picture) {
  if (path.extension() == ".toml" || path.extension() == ".ini") {
    throw InputError(
        fmt::format("{0}: is a configuration; check it with 'fringekit simulate {0} --dry-run'", path.string()));
  }
  refuse_other_formats(path);
  if (auto info = describe_instrument(path, picture)) return *info;
  switch (file_kind(path)) {
    case FileKind::sky:
      return describe_sky(path, picture);
    case FileKind::beam:
      return describe_hdf5_cube(path);
    case FileKind::visibilities:
      if (picture.title) picture.chart = draw_uv_coverage(*picture.title, open_visibilities(path));
      return describe_visibilities(path);
    case FileKind::other:
      break;
  }
  return describe_layout(path, picture);
}

std::string plain_text(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_number_float()) return fmt::format("{:.10g}", value.get<double>());
  if (!value.is_array()) return value.dump();
  std::vector<std::string> items;
  for (const Json& item : value) items.push_back(plain_text(item));
  if (!value.front().is_number()) return fmt::format("{}", fmt::join(items, " "));
  return items[0] == items[1] ? items[0] : items[0] + " to " + items[1];
}

}  // namespace

}  // namespace fringekit::detail::describe

fringekit::FileDescription fringekit::describe_file(const std::filesystem::path& path,
                                                    const std::optional<std::filesystem::path>& png, bool overwrite) {
  using namespace detail::describe;
  Picture picture;
  std::optional<detail::StagedFile> staged;
  if (png) {
    staged.emplace(*png, overwrite);
    picture.title = weakly_canonical(path).filename().string();
  }
  const Json info = describe_any(path, picture);
  if (staged) {
    if (!picture.chart) {
      throw InputError(fmt::format("{}: --png draws a sky, a telescope or visibilities; 'fringekit beam' draws a beam",
                                   path.string()));
    }
    picture.chart->canvas().write_png(*staged);
    staged->commit();
  }
  FileDescription description{"", info.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"};
  for (const auto& item : info.items()) {
    if (!item.value().is_null()) description.text += fmt::format("{:<24}{}\n", item.key(), plain_text(item.value()));
  }
  return description;
}
