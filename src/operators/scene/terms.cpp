#include "operators/scene/terms.hpp"

#include "core/device.hpp"
#include "fringekit/core/launch.hpp"
#include "predict/channel_losses.hpp"
#include "predict/channel_sums.hpp"

namespace fringekit::detail {
namespace {

using Policy = Kokkos::RangePolicy<RunExec, Kokkos::IndexType<Index>, TeamBounds<128, 4>>;

template <class Real>
struct MakeJonesTerms {
  /// A thread reads its source once for this many antennas.
  static constexpr Index antennas_per_item = 4;

  JonesJob<Real> job;

  KOKKOS_FUNCTION void operator()(Index item) const {
    // A GPU has no 64-bit division, and the size of a chunk keeps `item` below 2^32.
    const Index batch = static_cast<std::uint32_t>(item) / static_cast<std::uint32_t>(job.chunk.count);
    const Index index = item - batch * job.chunk.count;
    const double frequency_hz = job.evaluator.frequency_hz[job.channel];
    if (batch == 0 && job.stokes_jy != nullptr) {
      const auto flux = job.chunk.stokes_jy(index, job.channel, frequency_hz);
      for (int k = 0; k < 4; ++k) job.stokes_jy[4 * index + k] = static_cast<Real>(flux[k]);
    }

    const PlacedSource source = load_constant(job.chunk.placed + index);
    const double per_m = frequency_hz / light_speed_m_per_s;
    const Index end = math::min((batch + 1) * antennas_per_item, job.evaluator.antenna_count);
    FRINGEKIT_NO_UNROLL
    for (Index antenna = batch * antennas_per_item; antenna < end; ++antenna) {
      const Response response = job.evaluator(antenna, source, index, job.channel);
      Complex<Real> scale = converted<Real>(response.scale);
      if (job.antenna_uvw_m != nullptr) {
        const double turns = inner(load_triple(job.antenna_uvw_m, antenna), source.offset) * per_m;
        const math::SinCos<Real> phase = series_phasor<Real>(turns);
        scale *= Complex<Real>(phase.cos, phase.sin);
      }
      const Index term = antenna * job.chunk.count + index;
      if (job.elements == 1) {
        job.jones[term] = scale;
      } else {
        store_words(job.jones + 4 * term, scale * converted<Real>(response.matrix));
      }
    }
  }

  /// The plan's own memory is aligned for the widest stores.
  KOKKOS_FORCEINLINE_FUNCTION static void store_words(Complex<Real>* target, const Matrix2<Real>& matrix) {
    using Word = Packed<Real, 16 / sizeof(Real)>;
    constexpr int count = sizeof(matrix) / sizeof(Word);
    struct Words {
      Word at[count];
    };
    const auto words = bits_as<Words>(matrix);
    for (int k = 0; k < count; ++k) reinterpret_cast<Word*>(target)[k] = words.at[k];
  }
};

template <class Real>
struct MakeBrightness {
  static constexpr int size = channel_group<Real>;

  BrightnessJob<Real> job;
  IndexRun groups;

  KOKKOS_FUNCTION void operator()(Index item) const {
    const Index index = item / size % job.chunk.count;
    const Index channel =
        (groups.first + item / size / job.chunk.count) * size + walked_channel<size>(static_cast<int>(item % size));
    Real* const result = job.brightness + item * job.stokes_count;
    if (channel < job.channels.first || channel >= job.channels.first + job.channels.count) {
      for (int k = 0; k < job.stokes_count; ++k) result[k] = 0;
      return;
    }

    const double frequency_hz = job.evaluator.frequency_hz[channel];
    const Response response = job.evaluator(0, job.chunk.placed[index], index, channel);
    const auto flux = job.chunk.stokes_jy(index, channel, frequency_hz);
    const double power =
        (response.scale * Kokkos::conj(response.scale)).real() * job.evaluator.frequency_hz[0] / frequency_hz;
    if (job.stokes_count == 1) {
      result[0] = static_cast<Real>(power * flux[0]);
      return;
    }
    const Matrix2<double> seen = response.matrix *
                                 brightness<double>(Feed::linear, flux[0], flux[1], flux[2], flux[3]) *
                                 adjoint(response.matrix);
    result[0] = static_cast<Real>(power * (seen.xx.real() + seen.yy.real()) / 2);
    result[1] = static_cast<Real>(power * (seen.xx.real() - seen.yy.real()) / 2);
    result[2] = static_cast<Real>(power * seen.xy.real());
    result[3] = static_cast<Real>(power * seen.xy.imag());
  }
};

}  // namespace

template <class Real>
void queue_jones_terms(const RunExec& exec, const JonesJob<Real>& job) {
  const Index batches = ceil_div(job.evaluator.antenna_count, MakeJonesTerms<Real>::antennas_per_item);
  Kokkos::parallel_for("fringekit::scene::jones_terms", Policy(exec, 0, batches * job.chunk.count),
                       MakeJonesTerms<Real>{job});
}

template <class Real>
void queue_brightness(const RunExec& exec, const BrightnessJob<Real>& job) {
  const IndexRun groups = groups_of(job.channels, channel_group<Real>);
  Kokkos::parallel_for("fringekit::scene::brightness",
                       Policy(exec, 0, groups.count * job.chunk.count * channel_group<Real>),
                       MakeBrightness<Real>{job, groups});
}

template void queue_jones_terms(const RunExec&, const JonesJob<float>&);
template void queue_jones_terms(const RunExec&, const JonesJob<double>&);
template void queue_brightness(const RunExec&, const BrightnessJob<float>&);
template void queue_brightness(const RunExec&, const BrightnessJob<double>&);

}  // namespace fringekit::detail
