#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "fringekit/model/solutions.hpp"
#include "fringekit/model/telescope.hpp"

// H5parm, the format in which DP3 and LoSoTo keep calibration solutions. See docs/solutions.md.

namespace fringekit {

namespace detail {
class StagedFile;
}

/// Which of a file's solutions are read.
struct SolutionChoice {
  std::string solset{};  ///< Needed if the file has several.
  /// In the order in which they act. An entry may list several, with commas between. Without any, all are read.
  std::vector<std::string> soltabs{};
};

/// Tells by the content. Throws InputError if the file is not HDF5.
bool is_h5parm(const std::filesystem::path& path);

/// Throws InputError if the file is malformed, or if it leaves open which tables are meant or in what order.
Solutions read_solutions(const std::filesystem::path& path, const SolutionChoice& choice = {});

/// Writes solutions as the solset sol000 of a new file, which appears only when it is whole.
class SolutionsWriter {
 public:
  /// Throws InputError if the file exists and may not be replaced, or if its folder cannot be written.
  explicit SolutionsWriter(const std::filesystem::path& path, bool overwrite = false);
  ~SolutionsWriter();
  SolutionsWriter(const SolutionsWriter&) = delete;
  SolutionsWriter& operator=(const SolutionsWriter&) = delete;

  /// The tables' names must differ. `telescope` and `directions` give the positions that the file lists beside them.
  void write(const Solutions& solutions, const Telescope& telescope,
             const std::map<std::string, Direction>& directions = {});

 private:
  std::unique_ptr<detail::StagedFile> staged_;
};

}  // namespace fringekit
