#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "fringekit/model/geometry.hpp"

namespace fringekit::cli {

/// The numbers that a key may hold, ends included, and how a message describes them.
struct Range {
  double least;
  double most;
  const char* description;
};

/// The values of a TOML file, by keys of the form `table.name`.
/// A getter throws an InputError if its key is absent or holds something else, saying where and what was expected.
class Settings {
 public:
  /// Each of `assignments` is KEY=VALUE, and replaces what the file says. Throws InputError for an unknown key.
  Settings(const std::filesystem::path& file, const std::vector<std::string>& assignments,
           const std::vector<std::string>& known_keys);
  ~Settings();
  Settings(const Settings&) = delete;
  Settings& operator=(const Settings&) = delete;

  /// Of a key or a table.
  bool has(const std::string& key) const;

  double number(const std::string& key, const Range& range) const;
  std::int64_t integer(const std::string& key, std::int64_t least, std::int64_t most) const;
  bool boolean(const std::string& key) const;
  /// One of `words`, whatever its letter case in the file.
  std::string_view choice(const std::string& key, std::initializer_list<std::string_view> words) const;
  /// A time without a zone is UTC.
  JulianDate time(const std::string& key) const;
  /// Of a file that exists.
  std::filesystem::path path(const std::string& key) const;
  std::vector<std::filesystem::path> paths(const std::string& key) const;

  /// "file, line N" or "--set", to begin a message about a key that is present.
  const std::string& where(const std::string& key) const;

  /// Every key and its value, as TOML.
  std::string to_toml() const;

 private:
  class Entries;
  std::unique_ptr<Entries> entries_;
};

}  // namespace fringekit::cli
