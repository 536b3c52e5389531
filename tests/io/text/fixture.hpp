#pragma once

#include <cstdlib>
#include <string_view>
#include <utility>
#include <vector>

#include "fringekit/core/constants.hpp"
#include "io/scratch.hpp"
#include "support/warnings.hpp"

namespace fringekit::test {

inline constexpr double degree = pi / 180;
inline constexpr double arcsecond = degree / 3600;

/// Writes text files into its folder, and collects warnings.
class TextTest : public ScratchTest {
 protected:
  std::filesystem::path write(const std::string& name, std::string_view text) const {
    std::filesystem::create_directories((folder / name).parent_path());
    std::ofstream(folder / name, std::ios::binary) << text;
    return folder / name;
  }

  CapturedWarnings warnings;
};

/// Skips its tests unless FRINGEKIT_PUBLIC_DATA names a folder.
class PublicDataTest : public testing::Test {
 protected:
  void SetUp() override {
    const char* const folder = std::getenv("FRINGEKIT_PUBLIC_DATA");
    if (folder == nullptr) GTEST_SKIP() << "FRINGEKIT_PUBLIC_DATA is not set";
    root = folder;
  }

  std::filesystem::path root;
  CapturedWarnings warnings;
};

/// An input, and a part of the message that refuses it.
using Refusals = std::vector<std::pair<std::string, std::string>>;

inline std::string replaced(std::string text, std::string_view old_part, std::string_view new_part) {
  for (std::size_t at = text.find(old_part); at != std::string::npos; at = text.find(old_part, at + new_part.size())) {
    text.replace(at, old_part.size(), new_part);
  }
  return text;
}

/// The ways in which editors and spreadsheets save a comma-separated table.
inline std::vector<std::string> untidy_forms(const std::string& clean) {
  const auto outside_brackets = [&](std::string_view separator) {
    std::string text;
    bool inside = false;
    for (const char c : clean) {
      inside = c == '[' || (inside && c != ']');
      text += c == ',' && !inside ? separator : std::string_view(&c, 1);
    }
    return text;
  };
  const std::string quoted = '"' + replaced(outside_brackets("\",\""), "\n", "\"\n\"") + "\"\n";
  return {replaced(clean, "\n", "\r\n"),
          replaced(clean, "\n", "\r"),
          "\xEF\xBB\xBF" + clean,
          clean.substr(0, clean.size() - 1),
          "\n \n" + replaced(clean, "\n", "\n\n,,,\n"),
          replaced(clean, "\n", ",,\n"),
          replaced(clean, "\n", "  # checked\n"),
          "# More information, in x and y, is elsewhere\n" + clean,
          "Survey of March 2024\n\n" + clean,
          outside_brackets(" ,  "),
          outside_brackets(";"),
          outside_brackets("\t"),
          replaced(outside_brackets(",\u00A0"), "\u00A0-", "\u2212"),
          quoted};
}

}  // namespace fringekit::test
