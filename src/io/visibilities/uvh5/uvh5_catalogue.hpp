#pragma once

#include <cmath>
#include <map>
#include <string>

#include "fringekit/model/geometry.hpp"
#include "io/hdf5/file.hpp"
#include "io/visibilities/visibility_file.hpp"

// UVH5's phase centres, in each of the three forms that the format has had.

namespace fringekit::detail {

struct Uvh5Centre {
  std::string name;
  std::string type;
  std::string frame = "icrs";
  double epoch = 2000;
  Direction direction{NAN, NAN};  ///< Read for a sidereal centre alone.
  bool has_proper_motion = false;
};

/// By number, and never empty.
using Uvh5Catalogue = std::map<int, Uvh5Centre>;

Uvh5Catalogue read_catalogue(const hdf5::File& file);

/// Sets the part's phase centre, which a drift scan lacks, or its fault if that moves or is in an unknown frame.
void take_centre(const hdf5::File& file, const Uvh5Centre& centre, VisibilityFile::Part& part);

/// The value of an optional keyword; a word comes in lower case.
std::string word_or(const hdf5::File& file, const std::string& name, const std::string& absent);
double number_or(const hdf5::File& file, const std::string& name, double absent);

}  // namespace fringekit::detail
