#include "fringekit/io/beam.hpp"

#include <cmath>

#include "io/hdf5/draft.hpp"
#include "io/scratch.hpp"

namespace fringekit::test {
namespace {

using detail::hdf5::Shape;
using testing::HasSubstr;

std::vector<std::complex<float>> ramp(std::size_t count) {
  std::vector<std::complex<float>> values(count);
  for (std::size_t k = 0; k < count; ++k) values[k] = {static_cast<float>(k), -0.5F};
  return values;
}

Draft cube(const std::string& group = "") {
  Draft draft;
  draft.set(group + "beam", {3, 4, 2}, ramp(24));
  draft.set(group + "beam_lm_extents", {2, 2}, {0.1, -0.1, -0.2, 0.3});
  draft.set(group + "beam_freq_map", {2}, {1e9, 2e9});
  return draft;
}

struct BeamFile : ScratchTest {
  TabulatedBeam read(const Draft& draft) {
    draft.save(folder / "cube.h5");
    return read_beam_cube(folder / "cube.h5");
  }

  template <class T = double>
  std::string refusal_with(const std::string& name, const Shape& shape, const std::vector<T>& values) {
    Draft draft = cube();
    draft.set(name, shape, values);
    return refusal([&] { read(draft); });
  }
};

TEST_F(BeamFile, IsReadFromTheRootOrTheGroupIn) {
  for (const char* group : {"", "in/"}) {
    const TabulatedBeam beam = read(cube(group));
    EXPECT_EQ(beam.l_samples, 3);
    EXPECT_EQ(beam.m_samples, 4);
    EXPECT_EQ(beam.l_extent, (std::array{0.1, -0.1}));
    EXPECT_EQ(beam.m_extent, (std::array{-0.2, 0.3}));
    EXPECT_EQ(beam.frequency_hz, (std::vector{1e9, 2e9}));
    ASSERT_EQ(beam.values.size(), 24U);
    EXPECT_EQ(beam.values[23], std::complex(23.0, -0.5));
  }
}

TEST_F(BeamFile, TakesItsCorrelationsFromTheLastAxes) {
  const std::map<Shape, int> cases{
      {{3, 4, 2}, 1}, {{3, 4, 2, 1}, 1}, {{3, 4, 2, 2}, 2}, {{3, 4, 2, 4}, 4}, {{3, 4, 2, 2, 2}, 4}};
  for (const auto& [shape, correlations] : cases) {
    Draft draft = cube();
    draft.set("beam", shape, ramp(24 * correlations));
    EXPECT_EQ(read(draft).correlations, correlations);
  }
}

TEST_F(BeamFile, MayBeReal) {
  Draft draft = cube();
  draft.set("beam", {3, 4, 2}, std::vector(24, 0.25));
  EXPECT_EQ(read(draft).values, std::vector(24, std::complex(0.25, 0.0)));
}

TEST_F(BeamFile, FaultsNameTheDataset) {
  EXPECT_THAT(refusal_with("beam", {3, 4, 2, 3}, ramp(72)), HasSubstr("cube.h5: beam: has shape (3, 4, 2, 3)"));
  EXPECT_THAT(refusal_with("beam_freq_map", {3}, {1, 2, 3}), HasSubstr("beam_freq_map: has shape (3); expected (2)"));
  EXPECT_THAT(refusal_with("beam_freq_map", {2}, {2e9, 1e9}), HasSubstr("expected increasing"));
  EXPECT_THAT(refusal_with("beam_freq_map", {2}, {0, 1}), HasSubstr("expected positive"));
  EXPECT_THAT(refusal_with("beam_lm_extents", {2, 2}, {1, 1, 0, 1}), HasSubstr("coincide"));
  auto values = ramp(24);
  values[13] = NAN;
  EXPECT_THAT(refusal_with("beam", {3, 4, 2}, values), HasSubstr("not finite at (l, m, frequency) index (1, 2, 1)"));
  EXPECT_THAT(refusal([&] { read(cube("other/")); }), HasSubstr("has no dataset beam"));
}

TEST_F(BeamFile, AFileThatIsNotWholeHdf5IsNamed) {
  const auto path = folder / "cube.h5";
  const auto read_it = [&] { read_beam_cube(path); };
  EXPECT_THAT(refusal(read_it), HasSubstr("cube.h5: cannot be read: No such file"));
  std::ofstream(path) << "l m gain\n";
  EXPECT_THAT(refusal(read_it), HasSubstr("not an HDF5 file"));
  cube().save(path);
  std::filesystem::resize_file(path, std::filesystem::file_size(path) - 100);
  EXPECT_THAT(refusal(read_it), HasSubstr("truncated"));
}

}  // namespace
}  // namespace fringekit::test
