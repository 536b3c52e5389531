#include "io/sky/yaml_stream.hpp"

#include <fmt/format.h>

#include <new>

#include "io/text/fields.hpp"
#include "io/text/text_file.hpp"

namespace fringekit::detail::sky {
namespace {

constexpr int max_depth = 32;

int read_bytes(void* from, unsigned char* bytes, std::size_t wanted, std::size_t* given) {
  auto& stream = *static_cast<std::ifstream*>(from);
  *given = stream.read(reinterpret_cast<char*>(bytes), static_cast<std::streamsize>(wanted)).gcount();
  return stream.bad() ? 0 : 1;
}

}  // namespace

YamlStream::YamlStream(const std::filesystem::path& path) : stream_(open_input(path)) {
  if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
  yaml_parser_set_input(&parser_, read_bytes, &stream_);
}

YamlStream::~YamlStream() {
  yaml_event_delete(&event_);
  yaml_parser_delete(&parser_);
}

void YamlStream::advance() {
  yaml_event_delete(&event_);
  if (yaml_parser_parse(&parser_, &event_) == 0) {
    mark_ = parser_.error == YAML_READER_ERROR ? parser_.mark : parser_.problem_mark;
    throw BadText(
        fmt::format("is not valid YAML or JSON: {}", parser_.problem != nullptr ? parser_.problem : "too large"));
  }
  mark_ = event_.start_mark;
}

bool YamlStream::next_document() {
  while (event_.type != YAML_DOCUMENT_START_EVENT) {
    if (event_.type == YAML_STREAM_END_EVENT) return false;
    advance();
  }
  advance();
  return true;
}

std::string YamlStream::tag() const {
  const yaml_char_t* tag = nullptr;
  if (event_.type == YAML_SCALAR_EVENT) tag = event_.data.scalar.tag;
  if (event_.type == YAML_SEQUENCE_START_EVENT) tag = event_.data.sequence_start.tag;
  if (event_.type == YAML_MAPPING_START_EVENT) tag = event_.data.mapping_start.tag;
  return tag != nullptr && tag[0] == '!' ? reinterpret_cast<const char*>(tag + 1) : "";
}

void YamlStream::require(yaml_event_type_t type, const char* expected) const {
  if (event_.type == type) return;
  throw BadText(
      fmt::format("expected {}{}", expected, event_.type == YAML_ALIAS_EVENT ? " written out, not an alias" : ""));
}

void YamlStream::enter(yaml_event_type_t type, const char* expected) {
  require(type, expected);
  advance();
}

std::string_view YamlStream::scalar(const char* expected) const {
  require(YAML_SCALAR_EVENT, expected);
  return {reinterpret_cast<const char*>(event_.data.scalar.value), event_.data.scalar.length};
}

std::string YamlStream::text() {
  std::string value(scalar("a name"));
  advance();
  return value;
}

double YamlStream::number() {
  const double value = parse_number(scalar("a number"));
  advance();
  return value;
}

void YamlStream::skip() {
  int depth = 0;
  do {
    depth += event_.type == YAML_MAPPING_START_EVENT || event_.type == YAML_SEQUENCE_START_EVENT;
    depth -= event_.type == YAML_MAPPING_END_EVENT || event_.type == YAML_SEQUENCE_END_EVENT;
    if (depth > max_depth) throw BadText(fmt::format("is nested past the limit of {} levels", max_depth));
    advance();
  } while (depth > 0);
}

}  // namespace fringekit::detail::sky
