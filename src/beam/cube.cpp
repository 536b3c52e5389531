#include "fringekit/beam/cube.hpp"

#include <algorithm>
#include <cmath>

#include "beam/sample_cube_device.hpp"
#include "beam/sample_cube_host.hpp"
#include "fringekit/core/detail/checks.hpp"

namespace fringekit {
namespace {

void check_axis(const std::string& name, Index samples, double first, double last) {
  if (samples < 2) {
    throw ShapeError("the beam cube has " + std::to_string(samples) + " samples in " + name + "; expected 2 or more");
  }
  if (!std::isfinite(last - first) || first == last) {
    throw InputError("the beam cube's first and last " + name + " must be finite and differ");
  }
}

BeamCubeAxes checked(BeamCubeAxes axes) {
  const auto& planes = axes.frequency_hz;
  check_axis("l", axes.l_samples, axes.l_first, axes.l_last);
  check_axis("m", axes.m_samples, axes.m_first, axes.m_last);
  check_axis("frequency", static_cast<Index>(planes.size()), planes.empty() ? 0 : planes.front(),
             planes.empty() ? 0 : planes.back());
  if (!(planes.front() > 0) ||
      std::adjacent_find(planes.begin(), planes.end(), [](double a, double b) { return !(a < b); }) != planes.end()) {
    throw InputError("the beam cube's frequencies must be above 0 and strictly increasing");
  }
  if (axes.correlations < 1) throw ShapeError("the beam cube has no correlations; expected 1 or more");
  if (axes.l_samples > detail::most_beam_samples || axes.m_samples > detail::most_beam_samples) {
    throw ShapeError("the beam cube has more than " + std::to_string(detail::most_beam_samples) + " samples on a side");
  }
  return axes;
}

}  // namespace

template <Precision Real, ExecutionSpace Exec>
BeamInterpolator<Real, Exec>::BeamInterpolator(const Exec& exec, BeamCubeAxes axes)
    : exec_(exec),
      axes_(checked(std::move(axes))),
      plane_hz_(detail::allocate<double*>(exec, "fringekit::BeamInterpolator::plane_hz", axes_.frequency_hz.size())),
      cells_(detail::allocate<Real*>(exec, "fringekit::BeamInterpolator::cells",
                                     detail::cell_numbers<Real, Exec>(axes_))) {
  const Kokkos::View<const double*, Kokkos::HostSpace> planes(axes_.frequency_hz.data(), axes_.frequency_hz.size());
  Kokkos::deep_copy(exec_, plane_hz_, planes);
  exec_.fence();
}

template <Precision Real, ExecutionSpace Exec>
Index BeamInterpolator<Real, Exec>::scratch_bytes(const BeamCubeAxes& axes) {
  return detail::cell_numbers<Real, Exec>(axes) * sizeof(Real) + axes.frequency_hz.size() * sizeof(double);
}

template <Precision Real, ExecutionSpace Exec>
void BeamInterpolator<Real, Exec>::set_cube(const BeamCube<const Real, Exec>& cube) {
  const detail::Region region("fringekit::BeamInterpolator::set_cube");
  detail::require_shape("cube", cube,
                        {axes_.l_samples, axes_.m_samples, static_cast<Index>(plane_hz_.size()), axes_.correlations});
  detail::with_cells<Exec>(cells_.data(), axes_, [&](auto cells) {
    detail::PackCube<decltype(cells), Exec>::launch(exec_, cells, cube.data());
  });
  has_cube_ = true;
}

template <Precision Real, ExecutionSpace Exec>
void BeamInterpolator<Real, Exec>::sample(const Array<const double**, Exec>& source_lm,
                                          const BeamPointing<Exec>& pointing,
                                          const BeamSamples<Real, Exec>& samples) const {
  using detail::any_extent;
  using detail::require_shape;
  const detail::Region region("fringekit::BeamInterpolator::sample");
  if (!has_cube_) throw InputError("BeamInterpolator::sample needs set_cube first");
  const auto sources = static_cast<Index>(source_lm.extent(0));
  const auto times = static_cast<Index>(pointing.parallactic_angle_rad.extent(0));
  const auto antennas = static_cast<Index>(pointing.parallactic_angle_rad.extent(1));
  const auto channels = static_cast<Index>(pointing.frequency_hz.extent(0));
  require_shape("source_lm", source_lm, {any_extent, source_lm.extent(1) == 3 ? 3 : 2});
  require_shape("parallactic_angle_rad", pointing.parallactic_angle_rad, {times, antennas});
  if (pointing.pointing_error.size() > 0) {
    require_shape("pointing_error", pointing.pointing_error, {times, antennas, channels, 2});
  }
  if (pointing.antenna_scaling.size() > 0) {
    require_shape("antenna_scaling", pointing.antenna_scaling, {antennas, channels, 2});
  }
  require_shape("samples", samples, {sources, times, antennas, channels, axes_.correlations});
  if (samples.size() == 0) return;
  const detail::CubeAims aims(axes_, plane_hz_.data(), source_lm, pointing);
  detail::with_cells<Exec>(cells_.data(), axes_, [&](auto cells) {
    using Cells = decltype(cells);
    using Sample = std::conditional_t<detail::is_host<Exec>, detail::SampleCubeOnHost<Cells, Exec>,
                                      detail::SampleCubeOnDevice<Cells, Exec>>;
    Sample::launch("fringekit::BeamInterpolator::sample", exec_, cells, aims, samples.data());
  });
}

#define FRINGEKIT_INSTANTIATE(Real, Exec) template class BeamInterpolator<Real, Exec>;
FRINGEKIT_FOR_EACH_BACKEND(FRINGEKIT_INSTANTIATE)

}  // namespace fringekit
