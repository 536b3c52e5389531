#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/commands.hpp"
#include "cli/description.hpp"
#include "cli/outputs.hpp"
#include "fringekit/core/error.hpp"
#include "fringekit/io/visibilities.hpp"
#include "io/describe/file_kind.hpp"
#include "io/visibilities/other_formats.hpp"

namespace fringekit::cli {
namespace {

Json describe(const std::filesystem::path& path, Picture& picture) {
  if (path.extension() == ".toml" || path.extension() == ".ini") {
    throw InputError(
        fmt::format("{0}: is a configuration; check it with 'fringekit simulate {0} --dry-run'", path.string()));
  }
  detail::refuse_other_formats(path);
  if (auto info = describe_instrument(path, picture)) return *info;
  switch (detail::file_kind(path)) {
    case detail::FileKind::sky:
      return describe_sky(path, picture);
    case detail::FileKind::beam:
      return describe_hdf5_cube(path);
    case detail::FileKind::visibilities:
      if (picture.title) picture.chart = detail::draw_uv_coverage(*picture.title, open_visibilities(path));
      return describe_visibilities(path);
    case detail::FileKind::other:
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

void run(const InfoCommand& command) {
  Picture picture;
  std::optional<detail::StagedFile> png;
  if (command.png) {
    claim_output(*command.png, ".png", {command.path});
    png.emplace(*command.png, command.overwrite);
    picture.title = std::filesystem::weakly_canonical(command.path).filename().string();
  }
  const Json info = describe(command.path, picture);
  if (png) {
    if (!picture.chart) {
      throw InputError(fmt::format("{}: --png draws a sky, a telescope or visibilities; 'fringekit beam' draws a beam",
                                   command.path));
    }
    picture.chart->canvas().write_png(*png);
    png->commit();
  }
  if (command.json) return fmt::print("{}\n", info.dump(2, ' ', false, Json::error_handler_t::replace));
  for (const auto& item : info.items()) {
    if (!item.value().is_null()) fmt::print("{:<24}{}\n", item.key(), plain_text(item.value()));
  }
}

}  // namespace fringekit::cli
