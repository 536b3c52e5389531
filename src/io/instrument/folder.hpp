#pragma once

#include <filesystem>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fringekit/astro/geodetic.hpp"
#include "io/instrument/layout_table.hpp"

namespace fringekit::detail {

/// One level of an OSKAR telescope folder. Hidden entries are left out, and files are found in any letter case.
class Folder {
 public:
  explicit Folder(const std::filesystem::path& path);

  const std::filesystem::path& path() const { return path_; }
  /// In alphabetical order.
  const std::vector<std::filesystem::path>& children() const { return children_; }

  /// The first of `names` that is here. The others are passed over, with a warning.
  std::optional<std::filesystem::path> find(std::initializer_list<const char*> names) const;
  /// The same, but throws InputError if there is none.
  std::filesystem::path require(std::initializer_list<const char*> names) const;

  /// Throws InputError for a file that fits one of the shell patterns, since it asks for `what`.
  void refuse_any(std::initializer_list<const char*> patterns, std::string_view what) const;
  /// These would steer a station of any type.
  void refuse_permitted_beams() const { refuse_any({"permitted_beams.txt"}, "a list of permitted beam directions"); }
  /// Warns of a file that fits one of them, since it is not read at this level.
  void warn_of_any(std::initializer_list<const char*> patterns) const;
  /// The files that fit one of them, in alphabetical order.
  std::vector<std::filesystem::path> match(std::initializer_list<const char*> patterns) const;

 private:
  std::filesystem::path path_;
  std::vector<std::filesystem::path> children_;
  std::map<std::string, std::filesystem::path> files_;  // By name in lower case.
};

struct FolderLayout {
  std::filesystem::path file;
  Geodetic site;
  LayoutTable table;  ///< Its positions are ITRF, whatever frame they were given in.
};

/// From position.txt.
Geodetic read_site(const Folder& top);

/// The stations' positions, and for each the index of its subfolder as its type.
FolderLayout read_folder_layout(const Folder& top);

/// The files that `read_layout` reads at `path`: that file, or some in that folder.
std::vector<std::filesystem::path> layout_files(const std::filesystem::path& path);

/// The same for `read_station` or `read_stations`, which has accepted `path`, so that its depth is known to be limited.
std::vector<std::filesystem::path> station_files(const std::filesystem::path& path);

}  // namespace fringekit::detail
