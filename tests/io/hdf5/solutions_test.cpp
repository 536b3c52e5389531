#include "fringekit/io/solutions.hpp"

#include <cmath>
#include <numeric>

#include "fringekit/io/describe.hpp"
#include "fringekit/model/patches.hpp"
#include "io/hdf5/file.hpp"
#include "io/scratch.hpp"

namespace fringekit::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class H5parm : public ScratchTest {
 protected:
  H5parm() {
    SolutionTable phases{"phase000",     SolutionKind::phase, {"[A]", "[B,C]"},
                         {5e9, 5e9 + 8}, {1e8, 2e8, 3e8},     {"a", "b"}};
    phases.polarisations = 2;
    phases.values.resize(48);
    std::iota(phases.values.begin(), phases.values.end(), 0);
    SolutionTable clocks{"clock000", SolutionKind::clock};
    clocks.antennas = {"an antenna with a long name", "b"};
    clocks.values = {1e-9, 2e-9};
    solutions.tables = {phases, clocks};
  }

  void write() const { SolutionsWriter(path).write(solutions, {}); }

  Solutions solutions;
  const std::filesystem::path path = folder / "solutions.h5";
};

TEST_F(H5parm, HasDp3sAxesAndIsReadAsItWasWritten) {
  write();
  EXPECT_EQ(read_solutions(path).tables, solutions.tables);
  const auto values = detail::hdf5::File::open(path).dataset("sol000/phase000/val");
  EXPECT_EQ(values.text_attribute("AXES"), "time,freq,ant,dir,pol");
  EXPECT_THAT(values.shape(), ElementsAre(2, 3, 2, 2, 2));
  const std::vector<double> stored = values.values<double>();
  EXPECT_THAT(std::vector(stored.begin(), stored.begin() + 6), ElementsAre(0, 1, 24, 25, 2, 3));
}

TEST_F(H5parm, GivesAFlaggedSolutionNoWeight) {
  solutions.tables.back().values.front() = NAN;
  write();
  EXPECT_THAT(detail::hdf5::File::open(path).dataset("sol000/clock000/weight").values<double>(), ElementsAre(0, 1));
  EXPECT_THAT(describe_file(path).json, HasSubstr(R"("flagged_values": 1)"));
}

TEST_F(H5parm, IsNotWrittenFromBadTables) {
  solutions.tables.back().name = "phase000";
  EXPECT_THAT(refusal([&] { write(); }), HasSubstr("a name of its own"));
  solutions.tables.front().values.pop_back();
  EXPECT_THAT(refusal([&] { write(); }), HasSubstr("has 47 values, but its axes call for 48"));
  EXPECT_EQ(files_in_folder(), 0);
}

TEST(Patches, AreSelectedByListsAndWildcards) {
  Sky sky;
  for (const auto& [name, patch] : {std::pair("a", "Patch_1"), {"b", "Patch_2"}, {"c", "Patch_12"}, {"lone", ""}}) {
    Source& source = sky.sources.emplace_back();
    source.name = name;
    source.patch = patch;
  }
  EXPECT_THAT(refusal([&] { select_patches(sky, {"a"}); }), HasSubstr("Patch_1, Patch_2, Patch_12, lone"));
  select_patches(sky, {"[lone, Patch_1*]"});
  const auto is_named = [](const char* name) { return testing::Field(&Source::name, name); };
  EXPECT_THAT(sky.sources, ElementsAre(is_named("a"), is_named("c"), is_named("lone")));
}

}  // namespace
}  // namespace fringekit::test
