#include "fuzz/readers.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>

#include "fringekit/core/error.hpp"
#include "fringekit/io/beam.hpp"
#include "fringekit/io/configuration.hpp"
#include "fringekit/io/instrument.hpp"
#include "fringekit/io/layout.hpp"
#include "fringekit/io/quantities.hpp"
#include "fringekit/io/sky.hpp"
#include "io/instrument/pointing_table.hpp"
#include "io/sky/formats.hpp"

namespace fringekit::test {
namespace {

namespace fs = std::filesystem;
constexpr auto npos = std::string_view::npos;

void require(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

template <class Values>
bool all_finite(const Values& values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

void check(const Sky& sky) {
  for (const Source& source : sky.sources) {
    const Ellipse& shape = source.shape;
    require(std::isfinite(source.direction.ra_rad) && std::abs(source.direction.dec_rad) <= pi / 2, "a position");
    require(shape.major_rad >= 0 && shape.minor_rad >= 0 && std::isfinite(shape.position_angle_rad), "a shape");
    require(all_finite(source.stokes_jy) && all_finite(source.spectral_terms), "a flux");
    try {
      flux_at(source, source.samples.empty() ? 1.5e8 : source.samples.back().frequency_hz);
    } catch (const InputError& error) {
      require(false, error.what());
    }
  }
}

void check(const Telescope& telescope) {
  require(!telescope.antennas.empty() && all_finite(telescope.centre_itrf_m), "a telescope");
  for (const Antenna& antenna : telescope.antennas) {
    require(all_finite(antenna.itrf_m) && antenna.number.value_or(0) >= 0 && antenna.type >= 0, "an antenna");
  }
}

bool are_frequencies(const std::vector<double>& hz) {
  return !hz.empty() && hz[0] > 0 && all_finite(hz) && std::ranges::is_sorted(hz);
}

Telescope two_antennas() { return {"", {}, {{"A0"}, {"B"}}}; }

/// Removes the text up to `end` from `rest`, and returns it.
std::string_view take(std::string_view& rest, std::string_view end) {
  const std::string_view taken = rest.substr(0, rest.find(end));
  rest.remove_prefix(std::min(rest.size(), taken.size() + end.size()));
  return taken;
}

fs::path write(const fs::path& folder, std::string_view name, std::string_view text) {
  if (name.starts_with('/') || name.find("..") != npos ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_./") != npos) {
    throw InputError("not a name within the folder");
  }
  std::error_code ignored;
  create_directories((folder / name).parent_path(), ignored);
  std::ofstream(folder / name, std::ios::binary) << text;
  return folder / name;
}

/// Whether a configuration might name a file outside its folder.
bool may_leave_folder(std::string_view text) {
  const auto starts_at_root = [](char before, char c) {
    return c == '/' && (before < '0' || before > '9') && before < 'a';
  };
  return std::ranges::adjacent_find(text, starts_at_root) != text.end() || text.find("..") != npos ||
         text.find("\\u") != npos || text.find("\\U") != npos || text.find("$(") != npos;
}

void read_with_files(std::string_view name, std::string_view rest, const fs::path& folder) {
  const std::string_view text = take(rest, "\n@");
  if (may_leave_folder(text)) throw InputError("not a path within the folder");
  const fs::path path = write(folder, name, text);
  while (!rest.empty()) {
    const std::string_view file = take(rest, "\n");
    write(folder, file, take(rest, "\n@"));
  }
  const Simulation simulation = read_configuration(path, {}).simulation;
  check(unpacked(simulation.sky));
  check(simulation.telescope);
  for (const Antenna& antenna : simulation.telescope.antennas) {
    require(simulation.beams.size() <= 1 || antenna.type < std::ssize(simulation.beams), "an antenna's beam");
  }
}

void read_quantities(std::string_view rest) {
  require(parse_angle("", take(rest, "\n")) > 0, "an angle");
  require(parse_bytes("", take(rest, "\n")) > 0, "a size");
  require(parse_band("", take(rest, "\n")).least >= 0, "a band");
  require(parse_uv_range("", take(rest, "\n")).least >= 0, "a range");
}

}  // namespace

void read_input(std::string_view input, const fs::path& folder) {
  const std::string_view reader = take(input, "\n");
  if (reader == "sky") {
    const fs::path path = write(folder, reader, input);
    if (!input.starts_with("\x89HDF")) detail::is_sky(path);
    check(read_sky(path));
  } else if (reader == "layout") {
    check(read_layout(write(folder, reader, input), {Geodetic{0.374, -0.536, 1050}, std::nullopt}));
  } else if (reader == "station") {
    for (const StationElement& element : read_station(write(folder, reader, input)).elements) {
      require(all_finite(element.position_m), "an element");
    }
  } else if (reader == "taper") {
    require(are_frequencies(read_cosine_taper(write(folder, reader, input)).frequency_hz), "a taper's frequencies");
  } else if (reader == "sefd") {
    const Noise noise = read_sefd_table(write(folder, reader, input), two_antennas());
    const std::size_t rows = noise.frequency_hz.size();
    require(are_frequencies(noise.frequency_hz) && all_finite(noise.table_sefd_jy), "an SEFD");
    require(noise.table_sefd_jy.size() == rows || noise.table_sefd_jy.size() == 2 * rows, "the SEFDs' shape");
  } else if (reader == "pointing") {
    const auto offsets = detail::read_pointing_table(write(folder, reader, input), two_antennas());
    require(offsets.size() == 2 && all_finite(offsets[0]) && all_finite(offsets[1]), "a pointing offset");
  } else if (reader == "quantity") {
    read_quantities(input);
  } else if (reader == "run.toml" || reader == "run.ini") {
    read_with_files(reader, input, folder);
  } else {
    throw InputError("no such reader");
  }
}

}  // namespace fringekit::test
