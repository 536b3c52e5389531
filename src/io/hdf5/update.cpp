// HDF5 writes a file's structure in an order that leaves it broken in between. So it works through a driver that holds
// those writes back. They are then recorded past the file's end, and made in an order that keeps other objects
// readable.

#include "io/hdf5/update.hpp"

#include <sys/file.h>

#include <fstream>
#include <map>
#include <memory>

#include "fringekit/core/error.hpp"
#include "io/sets/checksum.hpp"

namespace fringekit::detail::hdf5 {
namespace {

// A record is the address, length and bytes of each patch, then the length and checksum of all that, then a signature.
constexpr std::string_view signature = "fringekit change 001";
constexpr std::string_view any_signature = signature.substr(0, signature.size() - 3);
constexpr std::size_t tail_bytes = 16 + signature.size();
constexpr std::uint64_t most_record_bytes = 1 << 28;

std::string little_endian(std::uint64_t number) {
  std::string bytes;
  for (int shift = 0; shift < 64; shift += 8) bytes.push_back(static_cast<char>(number >> shift));
  return bytes;
}

std::string_view take(std::string_view& rest, std::uint64_t count) {
  if (count > rest.size()) throw std::runtime_error("its record of an unfinished change is damaged");
  return std::exchange(rest, rest.substr(count)).substr(0, count);
}

std::uint64_t take_number(std::string_view& rest) {
  std::uint64_t number = 0;
  for (int shift = 0; shift < 64; shift += 8) {
    number |= std::uint64_t{static_cast<unsigned char>(take(rest, 1)[0])} << shift;
  }
  return number;
}

/// What is pointed to is written before what points to it. A group keeps its members' names in a heap.
enum class Turn { new_objects, file_length, free_lists, heaps, heap_heads, the_rest };

Turn turn_of(H5FD_mem_t kind, std::string_view bytes) {
  if (kind == H5FD_MEM_SUPER) return Turn::file_length;
  if (kind != H5FD_MEM_LHEAP) return Turn::the_rest;
  return bytes.starts_with("HEAP") && bytes.size() == 32 ? Turn::heap_heads : Turn::heaps;
}

/// A file, and writes that are yet to be made to it.
class Overlay {
 public:
  Overlay(const std::filesystem::path& path, int flags) : file(path, flags) { load_record(); }

  void read(std::uint64_t at, std::size_t count, char* bytes) const {
    file.read(at, count, bytes);
    for (const Patch& patch : patches_) {
      const std::uint64_t first = std::max(at, patch.at), last = std::min(at + count, patch.at + patch.bytes.size());
      if (first < last) patch.bytes.copy(bytes + (first - at), last - first, first - patch.at);
    }
  }

  void write(H5FD_mem_t kind, std::uint64_t at, std::string_view bytes) {
    if (kind == H5FD_MEM_DRAW) return file.write(at, bytes);
    std::erase_if(patches_, [&](const Patch& patch) { return patch.at == at && patch.bytes.size() <= bytes.size(); });
    patches_.push_back({at, std::string(bytes), kind});
  }

  /// From here on the change counts as made. `old_end` is the `end` before it.
  void record(std::uint64_t old_end) {
    std::multimap<std::pair<Turn, std::uint64_t>, std::string> ordered;
    for (const Patch& patch : patches_) {
      std::string latest = patch.bytes;
      read(patch.at, latest.size(), latest.data());
      const Turn turn = patch.at >= old_end ? Turn::new_objects : turn_of(patch.kind, latest);
      // A new name overwrites the free block that the head points to, so in between the heap has none.
      if (turn == Turn::heap_heads) ordered.emplace(std::pair(Turn::free_lists, patch.at + 16), little_endian(1));
      ordered.emplace(std::pair(turn, patch.at), latest);
    }
    patches_.clear();
    std::string body;
    for (const auto& [place, bytes] : ordered) {
      patches_.push_back({place.second, bytes});
      body += little_endian(place.second) + little_endian(bytes.size()) + bytes;
    }
    const std::string tail = little_endian(body.size()) + little_endian(Checksum().add(body).value);
    record_at_ = std::max(end, old_end);
    file.resize(record_at_);
    file.write(record_at_, body + tail + std::string(signature));
  }

  /// Makes the recorded change, if there is one.
  void complete() const {
    if (patches_.empty()) return;
    for (const Patch& patch : patches_) {
      if (file.read(patch.at, patch.bytes.size()) != patch.bytes) file.write(patch.at, patch.bytes);
    }
    file.resize(record_at_);
  }

  Descriptor file;
  std::uint64_t end = 0;  // Of the room that HDF5 has given out.

 private:
  struct Patch {
    std::uint64_t at = 0;
    std::string bytes;
    H5FD_mem_t kind = H5FD_MEM_DEFAULT;
  };

  void load_record() {
    const std::uint64_t size = file.size();
    if (size < tail_bytes) return;
    const std::string tail = file.read(size - tail_bytes, tail_bytes);
    std::string_view rest = tail;
    const std::uint64_t length = take_number(rest), checksum = take_number(rest);
    if (!rest.starts_with(any_signature)) return;
    if (rest != signature) throw std::runtime_error("a later fringekit began to change it; resume with that version");
    if (length > std::min(size - tail_bytes, most_record_bytes)) return;
    record_at_ = size - tail_bytes - length;
    const std::string body = file.read(record_at_, length);
    if (Checksum().add(body).value != checksum) return;
    for (rest = body; !rest.empty();) {
      const std::uint64_t at = take_number(rest);
      patches_.push_back({at, std::string(take(rest, take_number(rest)))});
    }
  }

  std::vector<Patch> patches_;
  std::uint64_t record_at_ = 0;
};

struct DriverFile : H5FD_t {
  std::shared_ptr<Overlay> overlay;
};

Overlay& overlay_of(const H5FD_t* file) { return *static_cast<const DriverFile*>(file)->overlay; }

/// No exception may pass through HDF5.
template <class Work>
herr_t reported(Work work) {
  try {
    work();
    return 0;
  } catch (const std::exception& error) {
    H5Epush2(H5E_DEFAULT, __FILE__, "driver", __LINE__, H5E_ERR_CLS, H5E_VFL, H5E_BADVALUE, "%s", error.what());
    return -1;
  }
}

hid_t register_driver() {
  H5FD_class_t driver{};
#if H5_VERSION_GE(1, 13, 2)
  driver.version = H5FD_CLASS_VERSION;
  driver.value = 466;  // In the range for private use.
#endif
  driver.name = "fringekit";
  driver.maxaddr = INT64_MAX;
  driver.fc_degree = H5F_CLOSE_WEAK;
  const H5FD_mem_t free_lists[] = H5FD_FLMAP_DICHOTOMY;
  std::ranges::copy(free_lists, driver.fl_map);
  driver.open = [](const char* name, unsigned flags, hid_t, haddr_t) {
    H5FD_t* file = nullptr;
    const int mode = (flags & H5F_ACC_RDWR) != 0 ? O_RDWR : O_RDONLY;
    reported([&] { file = new DriverFile{{}, std::make_shared<Overlay>(name, mode)}; });
    return file;
  };
  driver.close = [](H5FD_t* file) { return reported([&] { delete static_cast<DriverFile*>(file); }); };
  driver.query = [](const H5FD_t*, unsigned long* flags) { return reported([&] { *flags = H5FD_FEAT_DATA_SIEVE; }); };
  driver.get_eoa = [](const H5FD_t* file, H5FD_mem_t) -> haddr_t { return overlay_of(file).end; };
  driver.set_eoa = [](H5FD_t* file, H5FD_mem_t, haddr_t end) { return reported([&] { overlay_of(file).end = end; }); };
  driver.get_eof = [](const H5FD_t* file, H5FD_mem_t) {
    haddr_t size = HADDR_UNDEF;
    reported([&] { size = overlay_of(file).file.size(); });
    return size;
  };
  driver.get_handle = [](H5FD_t* file, hid_t, void** handle) { return reported([&] { *handle = file; }); };
  driver.read = [](H5FD_t* file, H5FD_mem_t, hid_t, haddr_t at, std::size_t count, void* bytes) {
    return reported([&] { overlay_of(file).read(at, count, static_cast<char*>(bytes)); });
  };
  driver.write = [](H5FD_t* file, H5FD_mem_t kind, hid_t, haddr_t at, std::size_t count, const void* bytes) {
    return reported([&] { overlay_of(file).write(kind, at, {static_cast<const char*>(bytes), count}); });
  };
  return H5FDregister(&driver);
}

Handle overlay_access() {
  const Access access;
  static const hid_t driver = register_driver();
  Handle list(H5Pcreate(H5P_FILE_ACCESS));
  // Without the driver, HDF5 must not go on with its own.
  return H5Pset_driver(list, driver, nullptr) >= 0 ? std::move(list) : Handle();
}

}  // namespace

Update::Update(const std::filesystem::path& path) try : name_(path.string()), file_(path, O_RDWR) {
  // HDF5's readers take a shared lock, and its writers an exclusive one. Some file systems have neither.
  if (flock(file_.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) throw std::runtime_error(in_use);
  Overlay(path, O_RDWR).complete();
  flock(file_.number(), LOCK_SH | LOCK_NB);
} catch (const std::runtime_error& error) {
  throw InputError(path.string() + ": cannot be written: " + error.what());
}

File Update::open() const { return File::open(name_, H5F_ACC_RDWR, overlay_access()); }

void Update::change(const std::function<void(File&)>& work) const try {
  File file = open();
  const std::shared_ptr<Overlay> overlay = static_cast<DriverFile*>(file.driver_handle())->overlay;
  const std::uint64_t old_end = overlay->end;
  file_.resize(old_end);
  try {
    work(file);
    file.close();
    overlay->record(old_end);
  } catch (...) {
    file_.resize(old_end);
    throw;
  }
  overlay->complete();
} catch (const std::system_error& error) {
  throw Error(name_ + ": cannot be written: " + error.what());
}

Handle reading_access(const std::filesystem::path& path) {
  std::string end(signature.size(), '\0');
  std::ifstream(path, std::ios::binary).seekg(-std::ssize(end), std::ios::end).read(end.data(), std::ssize(end));
  return end.starts_with(any_signature) ? overlay_access() : Handle(H5Pcreate(H5P_FILE_ACCESS));
}

}  // namespace fringekit::detail::hdf5
