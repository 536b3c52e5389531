// The lists that other programs write and that we do not read. Some would parse, and give another sky.

#include <fmt/format.h>

#include "fringekit/core/error.hpp"
#include "io/sky/formats.hpp"
#include "io/sky/table.hpp"

namespace fringekit::detail::sky {
namespace {

constexpr auto npos = std::string_view::npos;

bool starts_with_one_of(std::string_view line, std::string_view patterns) {
  return is_one_of(lower_case(trim(line)), patterns);
}

/// Whether a line is a keyword and then numbers, with nothing but blanks between them.
bool is_statement(std::string_view line, std::string_view keywords, std::size_t words) {
  const Fields fields = split(line, Separator::blanks);
  return fields.size() == words && is_one_of(fields[0], keywords) && looks_numeric(fields.back());
}

bool is_ds9(std::string_view line) {
  return lower_case(line).starts_with("# region file format") ||
         starts_with_one_of(line, "ellipse(* circle(* fk5;* icrs;*");
}

bool is_casa_region(std::string_view line) { return starts_with_one_of(line, "#crtf*"); }

bool is_kvis(std::string_view line) {
  const std::string text = lower_case(line);
  return text.find("# kvis annotation") != npos || is_statement(text, "ellipse", 6) || text.starts_with("circle w ") ||
         text.starts_with("ellipse w ");
}

bool is_ao(std::string_view line) { return lower_case(trim(line)).starts_with("skymodel fileformat"); }

bool is_rts_or_woden(std::string_view line) {
  return is_statement(line, "FREQ", 6) || starts_with_one_of(line, "endsource endcomponent");
}

bool is_aips_stars(std::string_view line) {
  // A blank may part a small declination from its sign.
  std::string closed(line);
  for (const std::string_view sign : {"+ ", "- "}) {
    if (const std::size_t at = closed.find(sign); at != npos) closed.erase(at + 1, 1);
  }
  const Fields fields = split(closed, Separator::blanks);
  return fields.size() == 11 && has_sexagesimal_start(fields);
}

struct OtherFormat {
  bool (*fits)(std::string_view line);
  std::string_view what;
  std::string_view remedy;
};

constexpr std::string_view from_finder =
    "give the source finder's catalogue, such as PyBDSF's in the format fits or bbs";
constexpr std::string_view from_hyperdrive = "save it as YAML with 'hyperdrive srclist-convert'";

constexpr OtherFormat other_formats[] = {
    {is_ds9, "a DS9 region file, which has no fluxes", from_finder},
    {is_casa_region, "a CASA region file, which has no fluxes", from_finder},
    {is_kvis, "a kvis annotation file, which has no fluxes", from_finder},
    {is_aips_stars, "an AIPS star list, which has no integrated fluxes", from_finder},
    {is_ao, "a sky model in the AO format ('skymodel fileformat')", from_hyperdrive},
    {is_rts_or_woden, "a source list of the RTS or WODEN", from_hyperdrive}};

[[noreturn]] void refuse(const std::filesystem::path& path, std::string_view what, std::string_view remedy) {
  throw InputError(fmt::format("{}: is {}; {}", path.string(), what, remedy));
}

}  // namespace

void refuse_folder(const std::filesystem::path& path) {
  std::error_code absent;
  if (exists(path / "SOURCES" / "table.dat", absent)) {
    refuse(path, "a source database of makesourcedb",
           "give the text that it was made from, or what showsourcedb prints");
  }
  if (is_casa_component_list(path)) {
    refuse(path, "a CASA component list",
           "write its components as a table with the heading 'ra_deg dec_deg flux_Jy', or draw it with CASA's "
           "ia.modify and give the image to 'fringekit predict --model'");
  }
}

bool is_casa_component_list(const std::filesystem::path& path) {
  std::string type;
  std::getline(std::ifstream(path / "table.info"), type);
  return type.find("Component List") != npos;
}

void refuse_markup(const std::filesystem::path& path, std::string_view start) {
  if (!trim(start, " \t\r\n\xEF\xBB\xBF").starts_with('<')) return;
  if (start.find("<VOTABLE") != npos) {
    refuse(path, "a VOTable", "save it as a FITS table, with TOPCAT or astropy's Table.read(NAME).write('sky.fits')");
  }
  if (start.find("mdltype") != npos) {
    refuse(path, "a Tigger model in HTML", "save it as text, with 'tigger-convert MODEL.lsm.html MODEL.txt'");
  }
}

void refuse_other_lists(const std::filesystem::path& path, bool is_headed) {
  for (const OtherFormat& format : other_formats) {
    if (!is_headed && any_leading_line(path, format.fits)) refuse(path, format.what, format.remedy);
  }
  const auto names_sagecal = [](std::string_view line) {
    const std::string text = lower_case(comment_of(line).value_or(""));
    return text.find("sagecal") != npos || text.find("extent_x") != npos;
  };
  if (any_leading_line(path, names_sagecal) && has_tigger_rows(path)) {
    throw InputError(fmt::format("{}: {}", path.string(), sagecal_refusal));
  }
}

}  // namespace fringekit::detail::sky
