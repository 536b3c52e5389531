#include "operators/solutions/solution_gains.hpp"

#include <map>

#include "astro/time_cache.hpp"
#include "beam/ground.hpp"
#include "fringekit/core/constants.hpp"
#include "model/tec.hpp"
#include "predict/device_inputs.hpp"

namespace fringekit::detail {
namespace {

/// Multiplies the tables out, in double, for one term and channel. A flagged gain is all NaN.
template <class Real>
struct MakeGains {
  const SolutionSlice* slices;
  Index tables;
  const Index* term_offsets;
  const Index* channel_offsets;
  const double* frequency_hz;
  Index channels;
  bool y_first;
  Complex<Real>* gains;

  KOKKOS_INLINE_FUNCTION static Complex<double> polar(double amplitude, double phase_rad) {
    const math::SinCos<double> angle = math::sincos(phase_rad);
    return Complex<double>(amplitude * angle.cos, amplitude * angle.sin);
  }

  KOKKOS_INLINE_FUNCTION static Complex<double> feed_gain(SolutionKind kind, double value, double hz) {
    if (kind == SolutionKind::amplitude) return Complex<double>(value, 0);
    if (kind == SolutionKind::tec) return polar(1, value * phase_of_tec / hz);
    return polar(1, kind == SolutionKind::clock ? 2 * pi * hz * value : value);
  }

  KOKKOS_INLINE_FUNCTION static Matrix2<double> factor(const SolutionSlice& slice, const double* values, double hz) {
    const Complex<double> zero(0, 0);
    if (slice.kind == SolutionKind::rotation || slice.kind == SolutionKind::rotation_measure) {
      const double wavelength_m = slice.kind == SolutionKind::rotation ? 1 : light_speed_m_per_s / hz;
      const math::SinCos<double> angle = math::sincos(values[0] * wavelength_m * wavelength_m);
      const Complex<double> cosine(angle.cos, 0), sine(angle.sin, 0);
      return Matrix2<double>{cosine, zero - sine, sine, cosine};
    }
    const Complex<double> x = feed_gain(slice.kind, values[0], hz);
    return Matrix2<double>{x, zero, zero, slice.polarisations == 1 ? x : feed_gain(slice.kind, values[1], hz)};
  }

  KOKKOS_INLINE_FUNCTION Matrix2<Real> gain_of(Index term, Index channel) const {
    Matrix2<double> gain = scalar_matrix(Complex<double>(1, 0));
    const double* amplitudes = nullptr;
    for (Index k = 0; k < tables; ++k) {
      const SolutionSlice& slice = slices[k];
      const Index offset = term_offsets[term * tables + k];
      if (offset < 0) return invalid_matrix<Real>();
      const double* const values = slice.values + offset + channel_offsets[channel * tables + k];
      for (int element = 0; element < slice.polarisations; ++element) {
        if (!Kokkos::isfinite(values[element])) return invalid_matrix<Real>();
      }
      if (slice.polarisations < 4) {
        gain = factor(slice, values, frequency_hz[channel]) * gain;
      } else if (amplitudes == nullptr) {
        amplitudes = values;
      } else {
        gain = Matrix2<double>{polar(amplitudes[0], values[0]), polar(amplitudes[1], values[1]),
                               polar(amplitudes[2], values[2]), polar(amplitudes[3], values[3])} *
               gain;
        amplitudes = nullptr;
      }
    }
    if (y_first) gain = Matrix2<double>{gain.yy, gain.yx, gain.xy, gain.xx};
    return converted<Real>(gain);
  }

  KOKKOS_INLINE_FUNCTION void operator()(Index item) const {
    store_matrix(gains, item, gain_of(item / channels, item % channels));
  }
};

template <class Real>
struct AddCorrupted {
  const Complex<Real>* model;
  const Complex<Real>* gains;
  const Index* terms_of_rows;
  Index channels;
  Index correlations;
  FlaggedGains flagged;
  Complex<Real>* vis;

  KOKKOS_INLINE_FUNCTION void operator()(Index item) const {
    const Index row = item / channels, channel = item - row * channels;
    const Index first = terms_of_rows[2 * row], second = terms_of_rows[2 * row + 1];
    const Matrix2<Real> left = load_matrix(gains, first * channels + channel);
    const Matrix2<Real> right = load_matrix(gains, second * channels + channel);
    Matrix2<Real> value = correlations == 1 ? scalar_matrix(model[item]) : load_matrix(model, item);
    if (!Kokkos::isfinite(left.xx.real()) || !Kokkos::isfinite(right.xx.real())) {
      if (flagged == FlaggedGains::zero) return;
      if (flagged == FlaggedGains::nan) value = invalid_matrix<Real>();
    } else {
      // Rounding must not give an autocorrelation's power an imaginary part.
      const bool is_hermitian = first == second && value.xx.imag() == 0 && value.yy.imag() == 0;
      value = left * value * adjoint(right);
      if (is_hermitian) {
        value = Matrix2<Real>{Complex<Real>(value.xx.real(), 0), value.xy, Kokkos::conj(value.xy),
                              Complex<Real>(value.yy.real(), 0)};
      }
    }
    if (correlations == 1) {
      vis[item] += value.xx;
    } else {
      store_matrix(vis, item, load_matrix(vis, item) + value);
    }
  }
};

}  // namespace

template <class Real>
SolutionGains<Real>::SolutionGains(const RunExec& exec, const Solutions& solutions,
                                   const std::vector<DirectionEntries>& directions,
                                   const std::vector<Antenna>& antennas, const std::vector<double>& frequency_hz,
                                   const SolutionBlock& most, bool y_first)
    : exec_(exec),
      solutions_(solutions),
      grid_(solutions, antennas, frequency_hz),
      antennas_(std::ssize(antennas)),
      correlations_(most.correlations),
      y_first_(y_first),
      slices_(exec, "solution_slices", upload_slices(directions)),
      frequency_hz_(exec, "frequencies", frequency_hz),
      channel_offsets_(exec, "solutions_of_channels", grid_.channel_offsets()),
      term_offsets_(exec, "solutions_of_terms", most.terms * tables()),
      terms_of_rows_(exec, "terms_of_rows", 2 * most.rows),
      gains_(allocate<Complex<Real>*>(exec, "fringekit::solutions::gains", 4 * most.terms * most.channels)),
      model_(allocate<Complex<Real>*>(exec, "fringekit::solutions::model",
                                      most.rows * most.channels * most.correlations)) {}

template <class Real>
std::vector<SolutionSlice> SolutionGains<Real>::upload_slices(const std::vector<DirectionEntries>& directions) {
  std::vector<SolutionSlice> slices;
  std::map<const double*, const double*> uploaded;
  for (const DirectionEntries& entries : directions) {
    for (Index k = 0; k < tables(); ++k) {
      const SolutionTable& table = solutions_.tables[k];
      const Index count = values_in_direction(table);
      const double* const own = &table.values[entries[k] * count];
      const auto [place, is_new] = uploaded.emplace(own, own);
      // A CPU reads them where they lie.
      if (is_new && !is_host<RunExec>) {
        double* const copy =
            values_.emplace_back(allocate<double*>(exec_, "fringekit::solutions::values", count)).data();
        copy_to_device(exec_, own, count, copy);
        place->second = copy;
      }
      slices.push_back({place->second, table.kind, table.polarisations});
    }
  }
  return slices;
}

template <class Real>
MemoryUse SolutionGains<Real>::fixed_bytes(const Solutions& solutions, Index directions, Index antennas,
                                           Index channels) {
  constexpr Index number = sizeof(double);
  const Index tables = std::ssize(solutions.tables), lists = (tables + 1) * (antennas + channels) * number;
  MemoryUse use{2 * lists, lists + directions * tables * Index{sizeof(SolutionSlice)}};
  if (is_host<RunExec>) return use;
  for (const SolutionTable& table : solutions.tables) {
    use.device += std::min(directions, axis_size(table.directions)) * values_in_direction(table) * number;
  }
  return use;
}

template <class Real>
MemoryUse SolutionGains<Real>::block_bytes(const Solutions& solutions, const SolutionBlock& block) {
  const Index staged = (block.terms * std::ssize(solutions.tables) + 2 * block.rows) * Index{sizeof(Index)};
  const Index values = (4 * block.terms + block.rows * block.correlations) * block.channels;
  return {staged, staged + values * Index{sizeof(Complex<Real>)}};
}

template <class Real>
void SolutionGains<Real>::load(std::span<const VisibilityRow> rows, const IndexRun& channels) {
  rows_ = std::ssize(rows);
  channels_ = channels;
  terms_ = 0;
  TimeCache<std::vector<Index>> times;
  // The terms from `first_of_time` on belong to the time in hand, and serve until a row has another.
  std::vector<Index> last_term(antennas_, -1);
  Index first_of_time = 0;
  Index* next = terms_of_rows_.host();
  for (Index k = 0; k < rows_; ++k) {
    const VisibilityRow& row = rows[k];
    if (k > 0 && !is_same_time(row.time, rows[k - 1].time)) first_of_time = terms_;
    for (const std::int32_t antenna : {row.antenna1, row.antenna2}) {
      Index& term = last_term.at(antenna);
      if (term < first_of_time) {
        term = terms_++;
        const std::vector<Index>& of_time = times.at(row.time, [&] { return grid_.time_offsets(row.time); });
        std::ranges::transform(grid_.antenna_offsets(antenna), of_time, term_offsets_.host(term * tables()),
                               [](Index own, Index time) { return own == SolutionGrid::missing ? own : own + time; });
      }
      *next++ = term;
    }
  }
  term_offsets_.upload(exec_, terms_ * tables());
  terms_of_rows_.upload(exec_, 2 * rows_);
}

template <class Real>
void SolutionGains<Real>::add_to(Complex<Real>* vis, Index direction) const {
  Kokkos::parallel_for(
      "fringekit::solutions::make_gains", Range<RunExec>(exec_, 0, terms_ * channels_.count),
      MakeGains<Real>{slices_.device(direction * tables()), tables(), term_offsets_.device(),
                      channel_offsets_.device(channels_.first * tables()), frequency_hz_.device(channels_.first),
                      channels_.count, y_first_, gains_.data()});
  Kokkos::parallel_for("fringekit::solutions::add_corrupted", Range<RunExec>(exec_, 0, rows_ * channels_.count),
                       AddCorrupted<Real>{model(), gains_.data(), terms_of_rows_.device(), channels_.count,
                                          correlations_, solutions_.flagged, vis});
}

template class SolutionGains<float>;
template class SolutionGains<double>;

}  // namespace fringekit::detail
