#pragma once

namespace fringekit {

struct FileInUse {
  const char* path = nullptr;  ///< This is null if the thread is not working on a file.
  bool writing = false;
};

/// Returns the file that the calling thread is working on through casacore or HDF5. Those libraries crash on some
/// damaged files and on a full disk. fringekit installs no signal handler, but yours may call this to name the file.
FileInUse file_in_use() noexcept;

}  // namespace fringekit
