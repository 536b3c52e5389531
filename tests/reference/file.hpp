#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace fringekit::test {

/// An HDF5 file of inputs and a peer's results. Whatever is missing throws.
class ReferenceFile {
 public:
  explicit ReferenceFile(const std::filesystem::path& path);
  ~ReferenceFile();
  ReferenceFile(const ReferenceFile&) = delete;
  ReferenceFile& operator=(const ReferenceFile&) = delete;

  const std::filesystem::path& path() const { return path_; }
  bool has(const std::string& dataset) const;
  bool has_attribute(const std::string& name) const;
  std::vector<std::int64_t> shape(const std::string& dataset) const;

  /// In C order, as double, std::complex<double>, std::int64_t or std::uint64_t.
  template <class T = double>
  std::vector<T> read(const std::string& dataset) const;
  std::string read_text(const std::string& dataset) const;

  /// A root attribute, as one of the same types.
  template <class T = double>
  T attribute(const std::string& name) const;
  std::string text_attribute(const std::string& name) const;

 private:
  std::filesystem::path path_;
  std::int64_t file_;
};

/// At namespace scope, makes `check` the test of every file whose `kind` attribute is `kind`.
struct ReferenceKind {
  ReferenceKind(const char* kind, void (*check)(const ReferenceFile&));
};

}  // namespace fringekit::test
