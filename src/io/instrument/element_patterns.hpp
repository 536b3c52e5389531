#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "fringekit/model/beam.hpp"
#include "io/instrument/folder.hpp"

namespace fringekit::detail {

/// The files of spherical waves that serve one level of a telescope folder, by their names in lower case.
using PatternFiles = std::map<std::string, std::filesystem::path>;

/// Adds a folder's files to those of the folders above it, which they replace where the names are the same.
PatternFiles with_patterns_of(const Folder& folder, PatternFiles above);

/// Reads each pattern once, however many stations it serves.
class PatternReader {
 public:
  using Patterns = std::vector<std::shared_ptr<const NumericalElement>>;

  /// Waves of a degree above `highest_degree` are left out, unless that is 0.
  explicit PatternReader(int highest_degree) : highest_degree_(highest_degree) {}

  /// One for each type of element up to the last that has files, and null for those that have none.
  const Patterns& read(const PatternFiles& files);

 private:
  std::vector<double> read_coefficients(const std::filesystem::path& file);
  NumericalElement read_element(const std::vector<std::filesystem::path>& files);

  int highest_degree_;
  std::int64_t coefficients_ = 0;
  std::map<PatternFiles, Patterns> of_folders_;
  std::map<std::vector<std::filesystem::path>, std::shared_ptr<const NumericalElement>> elements_;
};

}  // namespace fringekit::detail
