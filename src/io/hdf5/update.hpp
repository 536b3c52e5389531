#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "io/hdf5/file.hpp"
#include "io/sets/descriptor.hpp"

namespace fringekit::detail::hdf5 {

/// Changes an existing file so that the process may be killed at any moment. While it lives, other programs can read
/// the file but not write it.
class Update {
 public:
  /// Completes a change that was cut short. Throws InputError if the file is in use or cannot be written.
  explicit Update(const std::filesystem::path& path);

  /// For writing values that already have their places. No other change to it reaches the disk.
  File open() const;

  /// Makes all of the changes of `work`, or none. It may add objects and overwrite attributes, but delete nothing.
  void change(const std::function<void(File&)>& work) const;

 private:
  std::string name_;
  Descriptor file_;
};

/// An access list under which a file reads as it will when its last change is complete.
Handle reading_access(const std::filesystem::path& path);

}  // namespace fringekit::detail::hdf5
