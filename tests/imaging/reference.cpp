#include <gtest/gtest.h>

#include <limits>

#include "fringekit/imaging/gridder.hpp"
#include "reference/file.hpp"
#include "support/backends.hpp"
#include "validation/errors.hpp"
#include "validation/w_projection_on_device.hpp"

namespace fringekit::test {
namespace {

constexpr double poison = std::numeric_limits<double>::quiet_NaN();

Samples samples_of(const ReferenceFile& file) {
  return {file.read("/in/uvw"), file.read<std::complex<double>>("/in/vis"), file.read("/in/weight")};
}

template <class Real, class Exec>
void check_gridding(const ReferenceFile& file, Backend<Real, Exec>) {
  const Samples samples = samples_of(file);
  const auto support = file.read<std::int64_t>("/in/support");
  const KernelTable table{{support.begin(), support.end()},
                          static_cast<int>(file.attribute<std::int64_t>("oversample")),
                          file.attribute("w_scale"),
                          file.shape("/in/kernel").at(1),
                          file.read<std::complex<double>>("/in/kernel")};
  const WGridShape shape{file.attribute<std::int64_t>("grid_size"), file.attribute("cell_size_rad")};
  const auto before = file.read<std::complex<double>>("/in/grid");
  const auto expected = file.read<std::complex<double>>("/out/grid");
  const double norm = file.attribute("norm"), tolerance = by_precision<Real>(1e-5, 1e-12);
  const auto count = static_cast<Index>(samples.vis.size());

  const std::pair<Index, int> ways[] = {{count + 1, 0}, {count / 5 + 1, 0}, {count / 7 + 1, 3}};
  for (const auto& [batch, instances] : ways) {
    SCOPED_TRACE(testing::Message() << "batches of " << batch << ", split over " << instances);
    const Gridded got = grid_on_device<Real, Exec>(samples, table, shape, before, batch, instances);
    EXPECT_LE(relative_l2_error(got.grid, expected), tolerance);
    EXPECT_NEAR(file.attribute("norm_in") + got.norm, norm, tolerance * std::abs(norm));
    EXPECT_EQ(got.skipped, file.attribute<std::int64_t>("num_skipped"));
  }
}

template <class Real, class Exec>
void check_w_image(const ReferenceFile& file, Backend<Real, Exec>) {
  const SquareField field{file.attribute<std::int64_t>("image_size"), file.attribute("cell_size_rad")};
  const auto exact = file.read("/out/dft");
  EXPECT_LE(relative_l2_error(image_on_device<Real, Exec>(samples_of(file), field), exact),
            relative_l2_error(file.read("/out/image"), exact));
}

ImageGeometry geometry_of(const ReferenceFile& file) {
  return {file.attribute("pixsize_x"),
          file.attribute("pixsize_y"),
          file.attribute("center_x"),
          file.attribute("center_y"),
          file.attribute<std::int64_t>("flip_v") != 0,
          file.attribute<std::int64_t>("divide_by_n") != 0};
}

template <class Real, class Exec>
Sampling<Real, Exec> sampling_of(const ReferenceFile& file) {
  const Index rows = file.shape("/in/weight").at(0), channels = file.shape("/in/weight").at(1);
  return {to_device<double**, Exec>(file.read("/in/uvw"), rows, 3),
          to_device<double*, Exec>(file.read("/in/frequency"), channels),
          to_device<Real**, Exec>(file.read("/in/weight"), rows, channels),
          to_device<std::uint8_t**, Exec>(file.read<std::int64_t>("/in/mask"), rows, channels)};
}

/// Calls `check(gridder, tolerance)` for a range of tolerances, with all samples at once and in batches.
template <class Real, class Exec, class Check>
void with_gridders(const ReferenceFile& file, const ImageShape& shape, const Check& check) {
  const auto sampling = sampling_of<Real, Exec>(file);
  const auto samples = static_cast<Index>(sampling.weight.size());
  const GridderOptions choices[] = {
      {1e-2, samples + 1}, {1e-4, samples / 3 + 1}, {finest_tolerance<Real>, samples + 1}};
  for (const GridderOptions& options : choices) {
    SCOPED_TRACE(testing::Message() << "gridder at " << options.tolerance);
    Gridder<Real, Exec> gridder(Exec{}, geometry_of(file), shape, options);
    gridder.set_sampling(sampling);
    check(gridder, options.tolerance);
  }
}

template <class Real, class Exec>
void check_dirty(const ReferenceFile& file, Backend<Real, Exec>) {
  const auto in = file.shape("/in/vis"), out = file.shape("/out/dirty");
  const auto vis = to_device<Complex<Real>**, Exec>(file.read<std::complex<double>>("/in/vis"), in.at(0), in.at(1));
  const auto image = to_device<Real**, Exec>(std::vector(out.at(0) * out.at(1), poison), out[0], out[1]);
  direct_image(Exec{}, geometry_of(file), sampling_of<Real, Exec>(file), vis, image);
  for (const char* const peer : {"/out/dirty", "/out/dirty_dft"}) {
    EXPECT_LE(relative_max_error(to_host<double>(image), file.read(peer)), by_precision<Real>(5e-5, 1e-12)) << peer;
  }
  with_gridders<Real, Exec>(file, {out[0], out[1]}, [&](Gridder<Real, Exec>& gridder, double tolerance) {
    Kokkos::deep_copy(image, poison);
    gridder.grid(vis, image);
    EXPECT_LE(relative_l2_error(to_host<double>(image), file.read("/out/dirty_dft")), tolerance);
  });
}

template <class Real, class Exec>
void check_degrid(const ReferenceFile& file, Backend<Real, Exec>) {
  const auto in = file.shape("/in/image"), out = file.shape("/out/vis");
  const auto image = to_device<Real**, Exec>(file.read("/in/image"), in.at(0), in.at(1));
  const auto vis = to_device<Complex<Real>**, Exec>(ComplexVector(out.at(0) * out.at(1), poison), out[0], out[1]);
  direct_degrid(Exec{}, geometry_of(file), sampling_of<Real, Exec>(file), image, vis);
  for (const char* const peer : {"/out/vis", "/out/vis_dft"}) {
    EXPECT_LE(relative_max_error(to_host<std::complex<double>>(vis), file.read<std::complex<double>>(peer)),
              by_precision<Real>(5e-5, 1e-12))
        << peer;
  }
  with_gridders<Real, Exec>(file, {in[0], in[1]}, [&](Gridder<Real, Exec>& gridder, double tolerance) {
    Kokkos::deep_copy(vis, Complex<Real>(poison));
    gridder.degrid(image, vis);
    EXPECT_LE(relative_l2_error(to_host<std::complex<double>>(vis), file.read<std::complex<double>>("/out/vis_dft")),
              tolerance);
  });
}

const ReferenceKind wproj("wproj", [](const ReferenceFile& file) {
  for_each_backend([&](auto backend) { check_gridding(file, backend); });
});
const ReferenceKind wimage("wimage", [](const ReferenceFile& file) {
  for_each_backend([&](auto backend) { check_w_image(file, backend); });
});
const ReferenceKind dirty("dirty", [](const ReferenceFile& file) {
  for_each_backend([&](auto backend) { check_dirty(file, backend); });
});
const ReferenceKind degrid("degrid", [](const ReferenceFile& file) {
  for_each_backend([&](auto backend) { check_degrid(file, backend); });
});

}  // namespace
}  // namespace fringekit::test
