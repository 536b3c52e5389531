#include "fringekit/predict/gradient.hpp"

#include <gmock/gmock.h>

#include <random>

#include "support/backends.hpp"
#include "support/profiling.hpp"
#include "validation/arrays.hpp"
#include "validation/errors.hpp"

namespace fringekit::test {
namespace {

constexpr int rows = 150, channels = 2, sources = 19;

/// A polarised sky of Gaussians, and a loss that is linear in its visibilities.
struct LinearLoss {
  LinearLoss() {
    std::mt19937 generator(1);
    const auto draw = [&] { return static_cast<float>(std::uniform_real_distribution<>(-1, 1)(generator)); };
    for (int k = 0; k < 3 * rows; ++k) uvw_m.push_back(40 * draw());
    for (int k = 0; k < 2 * sources; ++k) lm.push_back(0.2 * draw());
    for (int k = 0; k < sources * channels * 4; ++k) flux_jy.push_back(draw());
    for (int k = 0; k < sources; ++k) abc.insert(abc.end(), {1e-4, 4e-5 * draw(), 5e-5});
    for (int k = 0; k < rows * channels * 4; ++k) slope.push_back({draw(), draw()});
  }

  Triple lmn(std::size_t s) const {
    return {{lm[2 * s], lm[2 * s + 1], std::sqrt(1 - lm[2 * s] * lm[2 * s] - lm[2 * s + 1] * lm[2 * s + 1])}};
  }

  /// What one source adds to the loss.
  double share_of(std::size_t s) const {
    double sum = 0;
    for (std::size_t sample = 0; sample < slope.size() / 4; ++sample) {
      const std::size_t row = sample / channels, channel = sample % channels;
      const Triple uvw{{uvw_m[3 * row], uvw_m[3 * row + 1], uvw_m[3 * row + 2]}};
      const double* const flux = &flux_jy[(s * channels + channel) * 4];
      const Matrix2<double> vis =
          phase_term<double>(uvw, lmn(s), frequency_hz[channel]) *
          shape_term<double>(uvw, {{abc[3 * s], abc[3 * s + 1], abc[3 * s + 2]}}, frequency_hz[channel]) *
          brightness<double>(Feed::circular, flux[0], flux[1], flux[2], flux[3]);
      const std::complex<double>* at = &slope[4 * sample];
      for (const Complex<double>& value : {vis.xx, vis.xy, vis.yx, vis.yy}) {
        sum += at->real() * value.real() + at->imag() * value.imag();
        ++at;
      }
    }
    return sum;
  }

  /// Central differences in `lm` or `flux_jy`.
  std::vector<std::complex<double>> differences(std::vector<double>& values, double step) const {
    std::vector<std::complex<double>> gradient;
    for (std::size_t k = 0; k < values.size(); ++k) {
      const double value = values[k];
      values[k] = value + step;
      const double above = share_of(k * sources / values.size());
      values[k] = value - step;
      gradient.emplace_back((above - share_of(k * sources / values.size())) / (2 * step));
      values[k] = value;
    }
    return gradient;
  }

  std::vector<double> frequency_hz{1e9, 1.4e9}, uvw_m, lm, flux_jy, abc;
  std::vector<std::complex<double>> slope;
};

std::vector<std::complex<double>> halved(const std::vector<double>& values) {
  std::vector<std::complex<double>> result;
  result.reserve(values.size());
  for (const double value : values) result.emplace_back(value / 2);
  return result;
}

TEST(SkyGradient, AddsTheLossesDifferencesWithoutAllocating) {
  LinearLoss loss;
  const auto in_lm = loss.differences(loss.lm, 1e-8), in_flux = loss.differences(loss.flux_jy, 1);
  std::vector<double> lmn;
  for (int s = 0; s < sources; ++s) lmn.insert(lmn.end(), {loss.lmn(s)[0], loss.lmn(s)[1], loss.lmn(s)[2]});

  for_each_backend([&](auto backend) {
    using Real = typename decltype(backend)::Real;
    using Exec = typename decltype(backend)::Exec;
    const FittedSky<Real, Exec> sky{to_device<double**, Exec>(lmn, sources, 3),
                                    to_device<Real***, Exec>(loss.flux_jy, sources, channels, 4),
                                    to_device<double**, Exec>(loss.abc, sources, 3), Feed::circular};
    const auto uvw_m = to_device<double**, Exec>(loss.uvw_m, rows, 3);
    const auto frequency_hz = to_device<double*, Exec>(loss.frequency_hz, channels);
    const auto slope = to_device<Complex<Real>***, Exec>(loss.slope, rows, channels, 4);
    const Array<double***, Exec> flux_gradient("flux", sources, channels, 4);
    const Array<double**, Exec> lm_gradient("lm", sources, 2), too_wide("lmn", sources, 3);

    const ProfilingLog log;
    SkyGradient<Real, Exec> plan{Exec()};
    EXPECT_THAT([&] { plan.add(sky, uvw_m, frequency_hz, slope, flux_gradient, too_wide); },
                testing::ThrowsMessage<ShapeError>(testing::HasSubstr("lm_gradient")));
    for (int call = 0; call < 2; ++call) plan.add(sky, uvw_m, frequency_hz, slope, flux_gradient, lm_gradient);
    EXPECT_EQ(log.bytes_allocated(), plan.scratch_bytes());
    EXPECT_LT(relative_l2_error(halved(to_host<double>(flux_gradient)), in_flux), by_precision<Real>(3e-6, 1e-12));
    EXPECT_LT(relative_l2_error(halved(to_host<double>(lm_gradient)), in_lm), by_precision<Real>(3e-6, 1e-7));
  });
}

}  // namespace
}  // namespace fringekit::test
