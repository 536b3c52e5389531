#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "io/files/descriptor.hpp"
#include "io/hdf5/file.hpp"

namespace fringekit::detail::hdf5 {

class Overlay;

/// Keeps writers out for as long as the result lives. It is null if the file cannot be opened.
/// Throws InputError if a writer has the file.
std::unique_ptr<Descriptor> lock_for_reading(const std::filesystem::path& path);

/// What must be on the disk before a change goes on. The whole file may have many values that are not there yet.
enum class Waiting { for_whole_file, for_own_writes };

/// Changes an existing file so that the process or the machine may stop at any moment, and keeps other programs out.
class Update {
 public:
  /// Adds objects, sets one attribute, or removes a dataset that has no name.
  struct Step {
    std::function<void(File&)> work{};
    /// Comes first, to make the attributes that `work` replaces point to no text. Only its changes to headers are kept.
    /// Otherwise a newer HDF5, such as 1.14, puts the new text where the old one was. That takes two writes, which
    /// have no safe order.
    std::function<void(File&)> detach{};
  };

  /// Completes a change that was cut short. Throws InputError if the file is in use or cannot be written.
  explicit Update(const std::filesystem::path& path);

  /// For writing values that already have their places. No other change to it reaches the disk.
  File open() const;
  const Descriptor& file() const { return *file_; }
  void sync() const;

  /// Makes all of the steps that are not empty, or none. Where other programs could not read the file in between, they
  /// are made in a copy that then takes its name; so what `open` gave before must no longer be written.
  /// Throws InputError, with nothing changed, if such a copy is needed and cannot be made.
  void change(const std::vector<Step>& steps, Waiting waiting);

  void let_readers_in() const;

 private:
  std::filesystem::path copy_folder() const { return path_.string() + ".fringekit-copy"; }
  void require_same_file() const;
  void replace_by_copy(const Overlay& changes);

  std::string name_;
  std::filesystem::path path_;  // Without symbolic links.
  std::unique_ptr<Descriptor> file_;
};

}  // namespace fringekit::detail::hdf5
