#include <fmt/format.h>

#include <fstream>
#include <map>
#include <string>

#include "fringekit/core/error.hpp"
#include "io/files/crash_report.hpp"
#include "io/hdf5/file.hpp"
#include "io/text/fields.hpp"
#include "io/visibilities/visibility_file.hpp"

namespace fringekit::detail {
namespace {

namespace fs = std::filesystem;

std::string unread(const char* format, const char* converter) {
  return fmt::format("is {}, which is not read; convert it to a Measurement Set or UVH5 with {}", format, converter);
}

std::string solutions(const char* format, const char* applier) {
  return fmt::format("is {}, which holds solutions and no visibilities; apply it to the data with {}", format, applier);
}

std::string start_of(const fs::path& path, std::size_t bytes) {
  std::string start(bytes, '\0');
  std::ifstream in(path, std::ios::binary);
  start.resize(in.read(start.data(), std::ssize(start)).gcount());
  return start;
}

std::string folder_fault(const fs::path& path) {
  const auto holds = [&](const char* name) {
    std::error_code unreadable;
    return fs::exists(path / name, unreadable);
  };
  if (holds("table.dat")) {
    const std::string info = start_of(path / "table.info", 100);
    if (info.starts_with("Type = Calibration")) return solutions("a CASA calibration table", "CASA's applycal");
    if (info.starts_with("Type = Image"))
      return "is a CASA image, not visibilities; CASA's exportfits makes FITS of it";
    return "";
  }
  if (holds("vartable") && holds("visdata")) return unread("a Miriad data set", "CASA's importmiriad or pyuvdata");
  if (holds("ASDM.xml")) return unread("an ASDM", "CASA's importasdm");
  if (holds("in_read") && holds("sch_read")) return unread("an SMA MIR data set", "pyuvdata");
  if (holds(".zgroup") || holds("zarr.json") || holds("MAIN/.zgroup")) {
    return "is a zarr store, as MSv4 is, which is not read; give the version 2 Measurement Set that it was made from, "
           "or write one with the program that made it, such as 'dask-ms convert'";
  }
  return "";
}

/// The values in a FITS file's first header, without their quotes and comments.
std::map<std::string, std::string> fits_keywords(std::string_view start) {
  constexpr std::size_t card = 80;
  std::map<std::string, std::string> keywords;
  for (; start.size() >= card && !start.starts_with("END "); start.remove_prefix(card)) {
    const std::string_view value = start.substr(9, card - 9);
    keywords.emplace(trim(start.substr(0, 8)), trim(value.substr(0, value.find('/')), " '"));
  }
  return keywords;
}

std::string fits_fault(std::string_view start) {
  std::map<std::string, std::string> keywords = fits_keywords(start);
  const auto has = [&](const char* keyword) { return keywords.contains(keyword); };
  if (keywords["FORMAT"] == "RPFITS") return unread("RPFITS", "CASA's importatca");
  if (has("GROUPS") && keywords["GROUPS"] == "T") {
    return keywords["NAXIS"] == "0" || keywords["GCOUNT"] == "0" ? unread("FITS-IDI", "CASA's importfitsidi")
                                                                 : unread("UVFITS", "CASA's importuvfits or pyuvdata");
  }
  if (has("CALTYPE") && has("GNCONVEN")) return solutions("a calfits file", "pyuvdata's uvcalibrate");
  if (has("GPSTIME") && has("NINPUTS")) return unread("an MWA metafits file", "Birli, given its gpubox files too");
  if (has("OBSID") && has("MILLITIM")) return unread("an MWA gpubox file", "Birli or pyuvdata");
  return "";
}

std::string hdf5_fault(const fs::path& path) {
  const CrashReport report(path);
  const hdf5::File file = hdf5::File::open(path);
  if (file.has("TelescopeModel") || file.has("Data/correlator_data"))
    return unread("MeerKAT's MVF", "katdal's mvftoms.py");
  if (file.has("Header/cal_type")) return solutions("a calh5 file", "pyuvdata's uvcalibrate");
  return file.has("sol000") ? solutions("an H5parm", "DP3's applycal, or to a model with --gains") : "";
}

std::string file_fault(const fs::path& path) {
  const std::string start = start_of(path, 1 << 16), name = lower_case(path.filename().string());
  if (start.starts_with("SIMPLE  =")) return fits_fault(start);
  if (start.starts_with("\x89HDF")) return hdf5_fault(path);
  if (start.starts_with("REDIS0")) return unread("MeerKAT's MVF", "katdal's mvftoms.py");
  if (start.starts_with("OSKARBIN")) return unread("an OSKAR binary file", "oskar_vis_to_ms");
  for (const char* ending : {".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz", ".zip"}) {
    if (name.ends_with(ending)) return "is an archive; unpack it first";
  }
  return "";
}

}  // namespace

void refuse_other_formats(const fs::path& path) {
  std::error_code unreadable;
  const fs::file_status status = fs::status(path, unreadable);
  // What is read from a pipe would be lost to its reader.
  const std::string fault = is_directory(status) ? folder_fault(path) : is_regular_file(status) ? file_fault(path) : "";
  if (!fault.empty()) throw InputError(fmt::format("{}: {}", path.string(), fault));
}

}  // namespace fringekit::detail
