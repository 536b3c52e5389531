#include "reference/file.hpp"
#include "support/backends.hpp"
#include "validation/beam_problem.hpp"
#include "validation/errors.hpp"

namespace fringekit::test {
namespace {

BeamProblem read_problem(const ReferenceFile& file) {
  const auto cube = file.shape("/in/beam");
  const auto extents = file.read("/in/beam_lm_extents");
  const auto angles = file.shape("/in/parallactic_angle");
  Index correlations = 1;
  for (std::size_t axis = 3; axis < cube.size(); ++axis) correlations *= cube[axis];
  return {
      {cube[0], cube[1], correlations, extents[0], extents[1], extents[2], extents[3], file.read("/in/beam_freq_map")},
      angles[0],
      angles[1],
      file.read<std::complex<double>>("/in/beam"),
      file.read("/in/lm"),
      file.read("/in/frequency"),
      file.read("/in/parallactic_angle"),
      file.read("/in/pointing_error"),
      file.read("/in/antenna_scaling")};
}

void check_planes(const ReferenceFile& file, const BeamProblem& problem) {
  const auto plane = file.read<Index>("/out/freq_plane");
  const auto weight = file.read("/out/freq_weight");
  const auto scale = file.read("/out/freq_scale");
  for (Index channel = 0; channel < problem.channels(); ++channel) {
    const auto got =
        detail::bracket_frequency(problem.axes.frequency_hz.data(), problem.planes(), problem.frequency_hz[channel]);
    ASSERT_EQ(got.lower, plane[channel]);
    ASSERT_NEAR(got.lower_weight, weight[channel], 1e-13);
    ASSERT_NEAR(got.coordinate_scale, scale[channel], 1e-13);
  }
}

template <class Real, class Exec>
void check_samples(Backend<Real, Exec>, const BeamProblem& problem, const std::vector<std::complex<double>>& expected) {
  const auto got = interpolate<Real, Exec>(problem);
  ASSERT_LE(relative_max_error(got, expected), by_precision<Real>(2e-5, 1e-13));
  for (std::size_t k = 0; k < got.size(); ++k) ASSERT_EQ(got[k] == 0.0, expected[k] == 0.0) << "sample " << k;
}

const ReferenceKind kind("beam_cube", [](const ReferenceFile& file) {
  const BeamProblem problem = read_problem(file);
  check_planes(file, problem);
  const auto expected = file.read<std::complex<double>>("/out/dde");
  for_each_backend([&](auto backend) { check_samples(backend, problem, expected); });
});

}  // namespace
}  // namespace fringekit::test
