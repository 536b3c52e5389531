#pragma once

#include <functional>
#include <map>

#include "io/hdf5/file.hpp"

namespace fringekit::test {

/// The datasets of an HDF5 file, any of which can be replaced or removed before it is saved.
class Draft {
 public:
  template <class T = double>
  void set(const std::string& name, const detail::hdf5::Shape& shape, const std::vector<T>& values) {
    writers_[name] = [=](detail::hdf5::File& file) {
      if constexpr (std::is_same_v<T, std::string>) {
        file.put_texts(name, shape, values);
      } else {
        file.put(name, shape, values.data());
      }
    };
  }
  void set(const std::string& name, double value) { set<double>(name, {}, {value}); }
  void set(const std::string& name, const std::string& text) { set<std::string>(name, {}, {text}); }
  void remove(const std::string& name) { writers_.erase(name); }

  void save(const std::filesystem::path& path) const {
    auto file = detail::hdf5::File::create(path, path.string());
    for (const auto& entry : writers_) entry.second(file);
    file.close();
  }

 private:
  std::map<std::string, std::function<void(detail::hdf5::File&)>> writers_;
};

}  // namespace fringekit::test
