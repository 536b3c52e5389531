#include "io/visibilities/uvh5/uvh5_catalogue.hpp"

#include <fmt/format.h>

#include <charconv>
#include <nlohmann/json.hpp>

#include "io/text/fields.hpp"
#include "io/visibilities/coordinates.hpp"

namespace fringekit::detail {
namespace {

using hdf5::File;

std::string text_or_empty(const File& file, const std::string& name) {
  return file.has(name) ? file.dataset(name).text() : "";
}

/// The oldest form: one centre, in the header itself.
Uvh5Centre from_header(const File& file) {
  const std::string name = text_or_empty(file, "Header/object_name"), key = "Header/phase_center_";
  if (file.dataset("Header/phase_type").text() != "phased") return {.name = name, .type = "unprojected"};
  return {name,
          "sidereal",
          word_or(file, key + "frame", "icrs"),
          number_or(file, key + "epoch", 2000),
          {file.dataset(key + "ra").number(), file.dataset(key + "dec").number()}};
}

Uvh5Centre from_group(const File& file, const std::string& key) {
  Uvh5Centre centre{.name = text_or_empty(file, key + "name"), .type = file.dataset(key + "type").text()};
  if (centre.type != "sidereal") return centre;
  centre.frame = word_or(file, key + "frame", centre.frame);
  centre.epoch = number_or(file, key + "epoch", centre.epoch);
  centre.direction = {file.dataset(key + "lon").number(), file.dataset(key + "lat").number()};
  centre.has_proper_motion = number_or(file, key + "pm_ra", 0) != 0 || number_or(file, key + "pm_dec", 0) != 0;
  return centre;
}

/// Between the two, an entry was a JSON text under the centre's name.
std::pair<int, Uvh5Centre> from_json(const hdf5::Dataset& dataset, const std::string& name) {
  try {
    const auto entry = nlohmann::json::parse(dataset.text());
    const auto number = [&](const char* key, double absent) {
      return entry.contains(key) && entry[key].is_number() ? entry[key].get<double>() : absent;
    };
    const bool has_frame = entry.contains("cat_frame") && entry["cat_frame"].is_string();
    return {entry.at("cat_id").get<int>(),
            {name,
             entry.at("cat_type").get<std::string>(),
             has_frame ? entry["cat_frame"].get<std::string>() : "icrs",
             number("cat_epoch", 2000),
             {number("cat_lon", NAN), number("cat_lat", NAN)},
             number("cat_pm_ra", 0) != 0 || number("cat_pm_dec", 0) != 0}};
  } catch (const nlohmann::json::exception&) {
    dataset.refuse("is not a JSON object with a cat_id and a cat_type");
  }
}

double year_of_observation(const File& file) {
  const hdf5::Dataset times = file.dataset("Header/time_array");
  double julian_date = 2451545;
  if (times.shape().size() == 1 && times.shape()[0] > 0) times.read({{0}, {1}}, &julian_date);
  return 2000 + (julian_date - 2451545) / 365.25;
}

int id_of(const File& file, const std::string& member) {
  int id = 0;
  const char* const end = member.data() + member.size();
  const auto [stop, failure] = std::from_chars(member.data(), end, id);
  if (failure != std::errc{} || stop != end) {
    file.refuse(fmt::format("a phase centre is filed under '{}'; expected its number", member));
  }
  return id;
}

}  // namespace

Uvh5Catalogue read_catalogue(const File& file) {
  const std::string group = "Header/phase_center_catalog";
  if (!file.has(group)) return {{0, from_header(file)}};
  Uvh5Catalogue catalogue;
  for (const std::string& member : file.members(group)) {
    const std::string entry = fmt::format("{}/{}", group, member);
    catalogue.insert(file.has(entry + "/cat_type") ? std::pair(id_of(file, member), from_group(file, entry + "/cat_"))
                                                   : from_json(file.dataset(entry), member));
  }
  if (catalogue.empty()) file.refuse(group + " is empty");
  return catalogue;
}

void take_centre(const File& file, const Uvh5Centre& centre, VisibilityFile::Part& part) {
  VisibilityHeader& header = part.header;
  header.field_name = centre.name;
  if (centre.type == "unprojected") return;
  const auto take = [&](const ConvertedDirection& converted) {
    header.phase_centre = converted.icrs;
    part.north_rad = converted.north_rad;
  };
  const auto refuse = [&](const std::string& fault) {
    header.phase_centre = Direction{};
    header.fault = field_fault(file.name(), header, fault);
  };
  const Direction& direction = centre.direction;
  if (centre.type != "sidereal")
    return refuse(fmt::format("is of the type '{}', not sidereal or unprojected", centre.type));
  if (centre.has_proper_motion) return refuse("has a proper motion");
  if (!is_direction(direction)) {
    return refuse(
        fmt::format("is at ({}, {}), which is not a direction in radians", direction.ra_rad, direction.dec_rad));
  }
  if (centre.frame == "icrs" || (centre.frame == "fk5" && centre.epoch == 2000)) return take({direction});
  if (centre.frame == "fk5" && std::abs(centre.epoch - 2000) < 500) return take(from_equinox(direction, centre.epoch));
  if (centre.frame == "galactic") return take(from_galactic(direction));
  if (centre.frame == "fk4" && centre.epoch == 1950) return take(from_b1950(direction, year_of_observation(file)));
  refuse(fmt::format("is in the frame '{}' of epoch {}, not in icrs, fk5, fk4 of 1950 or galactic", centre.frame,
                     centre.epoch));
}

std::string word_or(const File& file, const std::string& name, const std::string& absent) {
  return file.has(name) && file.dataset(name).size() > 0 ? lower_case(file.dataset(name).text()) : absent;
}

double number_or(const File& file, const std::string& name, double absent) {
  return file.has(name) && file.dataset(name).size() > 0 ? file.dataset(name).number() : absent;
}

}  // namespace fringekit::detail
