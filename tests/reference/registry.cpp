// Makes one test of each *.h5 in the reference folder or below it, and hands it to the check of its kind.

#include <gtest/gtest.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <map>

#include "reference/file.hpp"

namespace fringekit::test {
namespace {

std::map<std::string, void (*)(const ReferenceFile&)>& checks() {
  static std::map<std::string, void (*)(const ReferenceFile&)> by_kind;
  return by_kind;
}

std::filesystem::path reference_folder() {
  const char* const chosen = std::getenv("FRINGEKIT_REFERENCE_DIR");
  return chosen != nullptr && *chosen != '\0' ? chosen : FRINGEKIT_OWN_REFERENCE_DIR;
}

std::vector<std::filesystem::path> reference_paths() {
  std::vector<std::filesystem::path> paths;
  std::error_code missing;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(reference_folder(), missing)) {
    if (entry.path().extension() == ".h5") paths.push_back(entry.path());
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

/// The index keeps names apart that differ only in their punctuation.
std::string test_name(const testing::TestParamInfo<std::filesystem::path>& info) {
  const std::filesystem::path& path = info.param;
  std::string name = (path.stem() == "expected" ? path.parent_path().filename() : path.stem()).string();
  std::replace_if(
      name.begin(), name.end(), [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return name + "_" + std::to_string(info.index);
}

class Reference : public testing::TestWithParam<std::filesystem::path> {};

TEST_P(Reference, Matches) {
  const ReferenceFile file(GetParam());
  const std::string kind = file.text_attribute("kind");
  ASSERT_TRUE(checks().contains(kind)) << "unknown kind '" << kind << "' in " << GetParam();
  checks().at(kind)(file);
}

INSTANTIATE_TEST_SUITE_P(Files, Reference, testing::ValuesIn(reference_paths()), test_name);

TEST(ReferenceFolder, HoldsFiles) { EXPECT_FALSE(reference_paths().empty()) << "no *.h5 in " << reference_folder(); }

}  // namespace

ReferenceKind::ReferenceKind(const char* kind, void (*check)(const ReferenceFile&)) { checks()[kind] = check; }

}  // namespace fringekit::test
