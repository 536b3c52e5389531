#include "reference/file.hpp"

#include <hdf5.h>

#include <complex>
#include <stdexcept>

namespace fringekit::test {
namespace {

hid_t checked(hid_t result, const std::string& name) {
  if (result < 0) throw std::runtime_error("cannot read " + name);
  return result;
}

struct Handle {
  hid_t id;
  ~Handle() { H5Idec_ref(id); }
};

Handle memory_type(double) { return {H5Tcopy(H5T_NATIVE_DOUBLE)}; }
Handle memory_type(std::int64_t) { return {H5Tcopy(H5T_NATIVE_INT64)}; }
Handle memory_type(std::uint64_t) { return {H5Tcopy(H5T_NATIVE_UINT64)}; }

Handle memory_type(std::complex<double>) {
  const hid_t type = H5Tcreate(H5T_COMPOUND, 2 * sizeof(double));
  H5Tinsert(type, "r", 0, H5T_NATIVE_DOUBLE);
  H5Tinsert(type, "i", sizeof(double), H5T_NATIVE_DOUBLE);
  return {type};
}

template <class Read>
std::string read_string(const Handle& type, const Read& read) {
  if (H5Tis_variable_str(type.id) > 0) {
    char* text = nullptr;
    read(&text);
    std::string result = text != nullptr ? text : "";
    H5free_memory(text);
    return result;
  }
  std::vector<char> text(H5Tget_size(type.id) + 1);
  read(text.data());
  return text.data();
}

}  // namespace

ReferenceFile::ReferenceFile(const std::filesystem::path& path)
    : path_(path), file_(checked(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT), path.string())) {}

ReferenceFile::~ReferenceFile() { H5Fclose(file_); }

bool ReferenceFile::has(const std::string& dataset) const { return H5Lexists(file_, dataset.c_str(), H5P_DEFAULT) > 0; }

bool ReferenceFile::has_attribute(const std::string& name) const { return H5Aexists(file_, name.c_str()) > 0; }

std::vector<std::int64_t> ReferenceFile::shape(const std::string& dataset) const {
  const Handle data{checked(H5Dopen2(file_, dataset.c_str(), H5P_DEFAULT), dataset)};
  const Handle space{H5Dget_space(data.id)};
  std::vector<hsize_t> extents(H5Sget_simple_extent_ndims(space.id));
  H5Sget_simple_extent_dims(space.id, extents.data(), nullptr);
  return {extents.begin(), extents.end()};
}

template <class T>
std::vector<T> ReferenceFile::read(const std::string& dataset) const {
  const Handle data{checked(H5Dopen2(file_, dataset.c_str(), H5P_DEFAULT), dataset)};
  std::vector<T> values(H5Sget_simple_extent_npoints(Handle{H5Dget_space(data.id)}.id));
  if (values.empty()) return values;
  checked(H5Dread(data.id, memory_type(T{}).id, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()), dataset);
  return values;
}

std::string ReferenceFile::read_text(const std::string& dataset) const {
  const Handle data{checked(H5Dopen2(file_, dataset.c_str(), H5P_DEFAULT), dataset)};
  const Handle type{H5Dget_type(data.id)};
  return read_string(
      type, [&](void* out) { checked(H5Dread(data.id, type.id, H5S_ALL, H5S_ALL, H5P_DEFAULT, out), dataset); });
}

template <class T>
T ReferenceFile::attribute(const std::string& name) const {
  const Handle attribute{checked(H5Aopen(file_, name.c_str(), H5P_DEFAULT), name)};
  T value{};
  checked(H5Aread(attribute.id, memory_type(T{}).id, &value), name);
  return value;
}

std::string ReferenceFile::text_attribute(const std::string& name) const {
  const Handle attribute{checked(H5Aopen(file_, name.c_str(), H5P_DEFAULT), name)};
  const Handle type{H5Aget_type(attribute.id)};
  return read_string(type, [&](void* out) { checked(H5Aread(attribute.id, type.id, out), name); });
}

template std::vector<double> ReferenceFile::read(const std::string&) const;
template std::vector<std::complex<double>> ReferenceFile::read(const std::string&) const;
template std::vector<std::int64_t> ReferenceFile::read(const std::string&) const;
template std::vector<std::uint64_t> ReferenceFile::read(const std::string&) const;
template double ReferenceFile::attribute(const std::string&) const;
template std::int64_t ReferenceFile::attribute(const std::string&) const;
template std::uint64_t ReferenceFile::attribute(const std::string&) const;

}  // namespace fringekit::test
