#pragma once

#include <hdf5.h>

#include <string>
#include <utility>

namespace fringekit::detail::hdf5 {

/// Surrounds calls into HDF5: it prepares the library once, and stops it printing errors until the end of the scope.
class Access {
 public:
  Access();
  ~Access();
  Access(const Access&) = delete;
  Access& operator=(const Access&) = delete;

 private:
  H5E_auto2_t printer_ = nullptr;
  void* printer_data_ = nullptr;
};

/// The cause of the call that has just failed, in a few words.
std::string failure_cause();

/// Owns an identifier of any kind.
class Handle {
 public:
  Handle() = default;
  explicit Handle(hid_t id) : id_(id) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle();

  operator hid_t() const { return id_; }

  /// Needs an `Access`. Negative if what was buffered could not be written.
  herr_t close();

 private:
  hid_t id_ = H5I_INVALID_HID;
};

}  // namespace fringekit::detail::hdf5
