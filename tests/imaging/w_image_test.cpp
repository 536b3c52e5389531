#include <gmock/gmock.h>

#include <limits>
#include <numeric>
#include <random>

#include "fringekit/imaging/direct_sum.hpp"
#include "support/backends.hpp"
#include "support/profiling.hpp"
#include "validation/errors.hpp"
#include "validation/w_projection_on_device.hpp"

namespace fringekit::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

auto refused(const char* text) { return ThrowsMessage<InputError>(HasSubstr(text)); }

/// Noise puts as much power in the corners as in the middle. It fills the inner half of the uv plane.
Samples noise(const SquareField& field, double max_w, int count = 300) {
  std::mt19937 generator(4);
  std::uniform_real_distribution<float> uniform(-1, 1);
  const auto draw = [&] { return double{uniform(generator)}; };
  Samples samples;
  for (int k = 0; k < count; ++k) {
    const double u = draw() / 4 / field.pixel_rad, v = draw() / 4 / field.pixel_rad, w = draw() * max_w;
    samples.add(u, v, w, {draw(), draw()}, 0.5 + k % 3);
  }
  return samples;
}

template <class Real, class Exec>
double image_error(Backend<Real, Exec>, const SquareField& field, double max_w, const WKernelOptions& options) {
  const Samples samples = noise(field, max_w);
  return relative_l2_error(image_on_device<Real, Exec>(samples, field, options),
                           plain_image(samples, field.size, field.pixel_rad));
}

template <class B>
class WImage : public testing::Test {};
TYPED_TEST_SUITE(WImage, Backends);

TYPED_TEST(WImage, ErrorFallsAsTheInverseOfTheOversampling) {
  for (const int oversample : {4, 8, 16, 32}) {
    EXPECT_LE(image_error(TypeParam{}, {64, 0.004}, 80, {oversample}), 0.75 / oversample) << oversample;
  }
}

TYPED_TEST(WImage, NeedsItsPlanes) { EXPECT_GE(image_error(TypeParam{}, {64, 0.004}, 80, {8, 1}), 0.5); }

TYPED_TEST(WImage, TakesAnyEvenSizeAndField) {
  const std::pair<SquareField, double> cases[] = {{{2, 1e-3}, 100},   {{30, 1e-3}, 0},  {{46, 1e-6}, 1e4},
                                                  {{74, 0.004}, 120}, {{64, 0.015}, 6}, {{64, 0.021}, 1}};
  for (const auto& [field, max_w] : cases) {
    EXPECT_LE(image_error(TypeParam{}, field, max_w, {8}), 0.75 / 8) << field.size << " of " << field.pixel_rad;
  }
}

TYPED_TEST(WImage, APointKeepsItsPlaceAndFluxEvenInACorner) {
  const SquareField field{96, 0.003};
  Samples samples = noise(field, 100, 4000);
  for (const auto& [y, x] : {std::pair{48, 48}, std::pair{20, 70}, std::pair{2, 3}, std::pair{95, 0}}) {
    for (std::size_t k = 0; k < samples.vis.size(); ++k) {
      samples.vis[k] = 3.0 * point_visibility(&samples.uvw[3 * k], y, x, field.size, field.pixel_rad);
    }
    const auto image = image_on_device<typename TypeParam::Real, typename TypeParam::Exec>(samples, field);
    EXPECT_EQ(std::max_element(image.begin(), image.end()) - image.begin(), y * field.size + x);
    EXPECT_NEAR(image[y * field.size + x], 3, 0.03) << y << ", " << x;
  }
}

TYPED_TEST(WImage, PlansHoldTheMemoryTheyStateAndLeaveTheGridClear) {
  using Real = typename TypeParam::Real;
  using Exec = typename TypeParam::Exec;
  const SquareField field{64, 0.004};
  const ProfilingLog allocations;
  const WKernels<Real, Exec> kernels(Exec{}, field, 80);
  const auto stated = static_cast<double>(WKernels<Real, Exec>::bytes(field, 80));
  EXPECT_NEAR(static_cast<double>(allocations.peak_bytes()) / stated, 1, 0.01);

  WTransform<Real, Exec> transform(Exec{}, field);
  Kokkos::deep_copy(transform.grid(), Complex<Real>(1, 0));
  const Array<Real**, Exec> image("image", 64, 64);
  transform.to_image(kernels, 80 * 80, image);
  EXPECT_NEAR(to_host<double>(image)[32 * 64 + 32], 1, 1e-6);
  EXPECT_EQ(to_host<std::complex<double>>(transform.grid()), ComplexVector(80 * 80));
}

TEST(WImageArguments, AreRefusedByName) {
  const Kokkos::DefaultExecutionSpace exec;
  const SquareField field{32, 1e-3};
  EXPECT_EQ(w_grid_size({4096, 1e-5}), 5000);
  EXPECT_THAT(([] { w_grid_size({33, 1e-3}); }), refused("the image size is 33"));
  EXPECT_THAT(([] { w_grid_size({32, -1}); }), refused("the pixel size is -1"));
  EXPECT_THAT(([] { w_grid_size({32, 0.05}); }), refused("past the horizon"));
  EXPECT_THAT([&] { WKernels<float>(exec, field, -1); }, refused("max_w"));
  EXPECT_THAT([&] { WKernels<float>(exec, field, 1e12); }, refused("planes in this field"));
  EXPECT_THAT([&] { WKernels<float>(exec, field, 1e7); }, refused("2^32 values"));

  WTransform<float> transform(exec, field);
  const WKernels<float> kernels(exec, field, 10), others(exec, {32, 2e-3}, 10);
  const Array<float**> image("image", 32, 32), small("small", 32, 30);
  EXPECT_THAT([&] { transform.to_image(others, 1, image); }, refused("not made for this transform's field"));
  EXPECT_THAT([&] { transform.to_image(kernels, 0, image); }, refused("norm"));
  EXPECT_THAT([&] { transform.to_image(kernels, 1, small); }, ThrowsMessage<ShapeError>(HasSubstr("image")));
}

template <class B>
class DirectSum : public testing::Test {};
TYPED_TEST_SUITE(DirectSum, Backends);

TYPED_TEST(DirectSum, ImagingAndDegriddingAreAdjoint) {
  using Real = typename TypeParam::Real;
  using Exec = typename TypeParam::Exec;
  const Samples samples = noise({2, 0.01}, 50, 150);
  std::vector<int> mask(150, 1);
  ComplexVector values = samples.vis;
  mask[7] = 0;
  values[7] = std::numeric_limits<double>::quiet_NaN();
  const Sampling<Real, Exec> sampling{to_device<double**, Exec>(noise({2, 0.01}, 50, 75).uvw, 75, 3),
                                      to_device<double*, Exec>(std::vector{3e8, 4e8}, 2),
                                      to_device<Real**, Exec>(samples.weight, 75, 2),
                                      to_device<std::uint8_t**, Exec>(mask, 75, 2)};
  const ImageGeometry geometry{0.02, 0.03, 0.1, -0.2, true, true};
  std::vector<double> model(7 * 10);
  std::iota(model.begin(), model.end(), -20);

  const Array<Real**, Exec> dirty("dirty", 7, 10);
  const Array<Complex<Real>**, Exec> predicted("predicted", 75, 2);
  direct_image(Exec{}, geometry, sampling, to_device<Complex<Real>**, Exec>(values, 75, 2), dirty);
  direct_degrid(Exec{}, geometry, sampling, to_device<Real**, Exec>(model, 7, 10), predicted);

  const auto degridded = to_host<std::complex<double>>(predicted);
  EXPECT_EQ(degridded[7], 0.0);
  double in_uv = 0;
  for (std::size_t k = 0; k < degridded.size(); ++k) in_uv += (std::conj(samples.vis[k]) * degridded[k]).real();
  const double in_image = std::inner_product(model.begin(), model.end(), to_host<double>(dirty).begin(), 0.0);
  EXPECT_NEAR(in_image / in_uv, 1, by_precision<Real>(1e-5, 1e-12));
}

TYPED_TEST(DirectSum, KeepsThePhaseOfALongBaseline) {
  using Real = typename TypeParam::Real;
  using Exec = typename TypeParam::Exec;
  const Sampling<Real, Exec> sampling{to_device<double**, Exec>(std::vector{1e5, 0.0, 0.0}, 1, 3),
                                      to_device<double*, Exec>(std::vector{light_speed_m_per_s}, 1),
                                      {},
                                      {}};
  const Array<Complex<Real>**, Exec> vis("vis", 1, 1);
  direct_degrid(Exec{}, {1e-3, 1e-3, 0.3000025}, sampling, to_device<Real**, Exec>(std::vector{1.0}, 1, 1), vis);
  EXPECT_LE(std::abs(to_host<std::complex<double>>(vis)[0] - std::complex(0.0, -1.0)), by_precision<Real>(1e-6, 1e-10));
}

TEST(DirectSumArguments, AreRefusedByName) {
  const Kokkos::DefaultExecutionSpace exec;
  const Sampling<float> sampling{Array<double**>("uvw", 3, 3), Array<double*>("frequency", 2), {}, {}};
  const Array<Complex<float>**> vis("vis", 3, 2), short_vis("vis", 3, 1);
  const Array<float**> image("image", 8, 8);
  EXPECT_THAT(([&] { direct_image(exec, {0.01, 0.01}, sampling, short_vis, image); }), refused("vis"));
  EXPECT_THAT(([&] { direct_image(exec, {0.01, 0}, sampling, vis, image); }), refused("pixel_m"));
  EXPECT_THAT(([&] { direct_degrid(exec, {0.2, 0.2}, sampling, image, vis); }), refused("past the horizon"));
}

}  // namespace
}  // namespace fringekit::test
