#include "io/hdf5/library.hpp"

extern "C" {
#include <lzf.h>
}

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <string_view>

#include "io/files/descriptor.hpp"

namespace fringekit::detail::hdf5 {
namespace {

std::atomic<bool> a_close_failed = false;

// HDF5 keeps the identifier of a file that it could not close, as on a full disk, and crashes on it at exit.
void guard_shutdown() {
  const bool left_to_us = H5dont_atexit() >= 0;
  H5open();  // First, so that what it registers runs after our handler.
  if (!left_to_us) return;
  std::atexit([] {
    if (a_close_failed) return;
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);  // After a damaged file, it would list what it could not free.
    H5close();
  });
}

// h5py's filter, whose third parameter is the size of a chunk. Returns the bytes made, or 0 on failure.
std::size_t expand_lzf(unsigned flags, std::size_t parameter_count, const unsigned* parameters, std::size_t bytes,
                       std::size_t* capacity, void** buffer) {
  if ((flags & H5Z_FLAG_REVERSE) == 0 || parameter_count < 3) return 0;
  const unsigned chunk_bytes = parameters[2];
  void* expanded = H5allocate_memory(chunk_bytes, false);
  if (expanded == nullptr) return 0;
  const bool whole = lzf_decompress(*buffer, static_cast<unsigned>(bytes), expanded, chunk_bytes) == chunk_bytes;
  if (whole) {
    std::swap(*buffer, expanded);
    *capacity = chunk_bytes;
  }
  H5free_memory(expanded);
  return whole ? chunk_bytes : 0;
}

void register_lzf() {
  constexpr H5Z_filter_t lzf = 32000;
  if (H5Zfilter_avail(lzf) > 0) return;  // The host program's own can also compress.
  const H5Z_class2_t filter{H5Z_CLASS_T_VERS, lzf, 0, 1, "lzf", nullptr, nullptr, expand_lzf};
  H5Zregister(&filter);
}

herr_t take_innermost_cause(unsigned depth, const H5E_error2_t* error, void* result) {
  if (depth > 0) return 0;
  auto& cause = *static_cast<std::string*>(result);
  // A failed system call is described at length, with the system's own words in quotes.
  constexpr std::string_view marker = "error message = '";
  const std::string_view description = error->desc != nullptr ? error->desc : "";
  if (const std::size_t found = description.find(marker); found != std::string_view::npos) {
    const std::string_view rest = description.substr(found + marker.size());
    cause = rest.substr(0, rest.find('\''));
    if (cause == std::strerror(EWOULDBLOCK)) cause = in_use;
  } else if (error->min_num == H5E_NOTHDF5) {
    cause = "it is not an HDF5 file";
  } else if (error->min_num == H5E_TRUNCATED) {
    cause = "it is truncated";
  } else {
    cause = description.substr(0, description.find('\n'));
  }
  return 0;
}

}  // namespace

Access::Access() {
  static std::once_flag guarded;
  static std::once_flag registered;
  std::call_once(guarded, guard_shutdown);
  H5Eget_auto2(H5E_DEFAULT, &printer_, &printer_data_);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  std::call_once(registered, register_lzf);
}

Access::~Access() { H5Eset_auto2(H5E_DEFAULT, printer_, printer_data_); }

std::string failure_cause() {
  std::string cause = "HDF5 gives no cause";
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_innermost_cause, &cause);
  return cause;
}

Handle::~Handle() {
  if (id_ < 0) return;
  const Access access;
  close();
}

herr_t Handle::close() {
  if (id_ < 0 || H5Idec_ref(std::exchange(id_, H5I_INVALID_HID)) >= 0) return 0;
  a_close_failed = true;
  return -1;
}

}  // namespace fringekit::detail::hdf5
