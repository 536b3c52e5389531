#include "io/instrument/kind.hpp"

#include <algorithm>
#include <string>

#include "io/fits/fits_file.hpp"
#include "io/hdf5/file.hpp"
#include "io/text/fields.hpp"
#include "io/text/text_file.hpp"

namespace fringekit::detail {

InstrumentFile instrument_file_kind(const std::filesystem::path& path) {
  if (path.string().find("$(") != std::string::npos) return InstrumentFile::fits_cube;
  if (std::error_code absent; is_directory(path, absent)) {
    const bool measurement_set = exists(path / "table.dat", absent);
    return measurement_set ? InstrumentFile::none : InstrumentFile::telescope_folder;
  }
  std::string start(1024, '\0');
  open_input(path).read(start.data(), std::ssize(start));
  if (start.starts_with("SIMPLE  =")) {
    const FitsArray file(path);
    if (!file.text("NORMSTD").empty() || file.text("BTYPE") == "efield") return InstrumentFile::beamfits;
    const bool in_dish_frame = trim(file.text("CTYPE1"), "-pxylm").empty() && !file.text("CTYPE1").empty();
    return in_dish_frame ? InstrumentFile::fits_cube : InstrumentFile::none;
  }
  if (start.starts_with("\x89HDF")) {
    return hdf5::File::open(path).has("gain_xpol") ? InstrumentFile::gain_table : InstrumentFile::none;
  }
  std::erase_if(start, [](char c) { return c == ' ' || c == '_' || c == '-'; });
  return lower_case(start).find("hxsquint") != std::string::npos ? InstrumentFile::cosine_taper : InstrumentFile::none;
}

std::size_t antennas_in_gain_table(const std::filesystem::path& path) {
  const hdf5::Shape shape = hdf5::File::open(path).dataset("gain_xpol").shape();
  return shape.empty() ? 0 : std::min<std::size_t>(shape.back(), 65536);
}

}  // namespace fringekit::detail
