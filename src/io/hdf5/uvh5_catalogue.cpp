#include "io/hdf5/uvh5_catalogue.hpp"

#include <fmt/format.h>

#include <charconv>
#include <nlohmann/json.hpp>

#include "fringekit/core/constants.hpp"
#include "io/text/fields.hpp"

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

std::optional<Direction> fixed_direction(const File& file, const Uvh5Centre& centre) {
  if (centre.type == "unprojected") return std::nullopt;
  if (centre.type != "sidereal") {
    file.refuse(
        fmt::format("the phase centre's type is '{}'; only sidereal and unprojected are supported", centre.type));
  }
  if (centre.has_proper_motion) file.refuse("the phase centre has a proper motion, which is not supported");
  if (centre.frame != "icrs" && (centre.frame != "fk5" || centre.epoch != 2000)) {
    file.refuse(fmt::format("the phase centre's frame is '{}' of epoch {}; only icrs and fk5 of 2000 are supported",
                            centre.frame, centre.epoch));
  }
  const auto [ra_rad, dec_rad] = centre.direction;
  if (!std::isfinite(ra_rad) || !(std::abs(dec_rad) <= pi / 2 + 1e-12)) {
    file.refuse(fmt::format("the phase centre is at ({}, {}); expected a direction in radians", ra_rad, dec_rad));
  }
  return centre.direction;
}

std::string word_or(const File& file, const std::string& name, const std::string& absent) {
  return file.has(name) && file.dataset(name).size() > 0 ? lower_case(file.dataset(name).text()) : absent;
}

double number_or(const File& file, const std::string& name, double absent) {
  return file.has(name) && file.dataset(name).size() > 0 ? file.dataset(name).number() : absent;
}

}  // namespace fringekit::detail
