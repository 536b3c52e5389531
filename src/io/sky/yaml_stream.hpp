#pragma once

#include <yaml.h>

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

namespace fringekit::detail::sky {

/// A YAML or JSON file, read value by value so that no tree of it is held. It stands at the start of a value, and each
/// reading function moves past that value. Whatever is malformed or unexpected throws BadText.
class YamlStream {
 public:
  explicit YamlStream(const std::filesystem::path& path);
  ~YamlStream();
  YamlStream(const YamlStream&) = delete;
  YamlStream& operator=(const YamlStream&) = delete;

  /// Moves to the value of the next document; false at the end.
  bool next_document();

  bool at_scalar() const { return event_.type == YAML_SCALAR_EVENT; }
  /// The word after `!`, if the value has such a tag.
  std::string tag() const;

  std::string text();
  double number();
  void skip();

  /// `read(key)` must read or skip the key's value.
  template <class Read>
  void for_each_key(const Read& read) {
    enter(YAML_MAPPING_START_EVENT, "keys with values");
    while (event_.type != YAML_MAPPING_END_EVENT) read(text());
    advance();
  }

  template <class Read>
  void for_each_item(const Read& read) {
    enter(YAML_SEQUENCE_START_EVENT, "a list");
    while (event_.type != YAML_SEQUENCE_END_EVENT) read();
    advance();
  }

  /// Of the present value, or of the fault in the syntax. Both count from 1.
  std::int64_t line() const { return static_cast<std::int64_t>(mark_.line) + 1; }
  std::int64_t column() const { return static_cast<std::int64_t>(mark_.column) + 1; }

 private:
  void advance();
  void require(yaml_event_type_t type, const char* expected) const;
  void enter(yaml_event_type_t type, const char* expected);
  std::string_view scalar(const char* expected) const;

  std::ifstream stream_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  yaml_mark_t mark_{};
};

}  // namespace fringekit::detail::sky
