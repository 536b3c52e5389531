#include "operators/imaging/stokes_batch.hpp"

#include <algorithm>
#include <utility>

#include "fringekit/core/math.hpp"

namespace fringekit::detail {
namespace {

/// Converts the samples of one block.
template <class Real>
struct Conversion {
  // The block, as the file has it. Without weights or flags, those pointers are null.
  const RowTerms* rows;
  const Real* vis;
  const float* weight;
  bool weights_by_row;  ///< Whether all channels share them.
  const std::uint8_t* flagged;
  const ChannelSlot* slots;
  std::uint32_t channels;
  int correlations;
  Index first_row;    ///< Within its stretch.
  Index rows_before;  ///< That stretch, in the batch.
  StokesRecipe recipe;
  bool was_narrowed;  ///< Whether the file has more precision than `vis`.

  // The batch.
  bool one_sample_a_row;
  Array<double**> out_uvw;
  Array<Complex<Real>**> out_vis;
  Array<Real*> out_weight;
  Array<std::uint8_t*> out_mask;
  std::int32_t* out_beam_cell;  ///< May be null.

  KOKKOS_INLINE_FUNCTION Complex<Real> parameter(const StokesTerm& term, Index sample) const {
    if (term.first < 0) return {};
    const Real* const first = vis + 2 * (sample * correlations + term.first);
    const Real* const second = vis + 2 * (sample * correlations + term.second);
    const auto sign = static_cast<Real>(term.sign);
    const Real real = (first[0] + sign * second[0]) / 2, imag = (first[1] + sign * second[1]) / 2;
    return term.imaginary ? Complex<Real>(imag, -real) : Complex<Real>(real, imag);
  }

  /// Sets I, Q, U and V on the sky's axes, phased to the image's centre.
  KOKKOS_INLINE_FUNCTION void convert(Index sample, const RowTerms& row, double per_m, Complex<Real>* stokes) const {
    for (int k = 0; k < 4; ++k) stokes[k] = parameter(recipe.terms[k], sample);
    if (recipe.turns_i_and_v) {
      const auto cosine = static_cast<Real>(row.difference.cos);
      const Complex<Real> i_sine(0, static_cast<Real>(row.difference.sin)), total = stokes[0];
      stokes[0] = cosine * total + i_sine * stokes[3];
      stokes[3] = cosine * stokes[3] + i_sine * total;
    }
    if (recipe.turns_q_and_u) {
      const auto cosine = static_cast<Real>(row.sum.cos), sine = static_cast<Real>(row.sum.sin);
      const Complex<Real> q = stokes[1];
      stokes[1] = cosine * q - sine * stokes[2];
      stokes[2] = cosine * stokes[2] + sine * q;
    }
    if (row.delay_m != 0) {
      const Complex<Real> phasor = math::phasor<Real>(-row.delay_m * per_m);
      for (int k = 0; k < 4; ++k) stokes[k] *= phasor;
    }
  }

  KOKKOS_INLINE_FUNCTION bool is_infinite(Index sample) const {
    bool found = false;
    for (int k = 0; k < 2 * correlations; ++k) {
      // Unlike NaN, an infinity compares as positive.
      const Real size = math::abs(vis[2 * sample * correlations + k]);
      found = found || (size > 0 && !Kokkos::isfinite(size));
    }
    return found;
  }

  /// The least weight of the correlations that are read, or 0 for a sample that is left out.
  KOKKOS_INLINE_FUNCTION Real take(Index sample, Index weights_at, const RowTerms& row, double per_m,
                                   Complex<Real>* stokes, SampleCounts& counts) const {
    if (!row.is_cross || !row.is_in_time) return 0;
    Real least = 1;
    bool first = true, finite = row.is_finite;
    // Unlike a sum, a product with 0 cannot overflow: it stays 0 unless a value is not finite.
    Real zero = 0;
    for (int k = 0; k < correlations; ++k) {
      if ((recipe.used >> k & 1) == 0) continue;
      if (flagged != nullptr && flagged[sample * correlations + k] != 0) return 0;
      zero += 0 * vis[2 * (sample * correlations + k)] + 0 * vis[2 * (sample * correlations + k) + 1];
      if (weight == nullptr) continue;
      const Real its_weight = weight[weights_at * correlations + k];
      finite = finite && Kokkos::isfinite(its_weight);
      least = first ? its_weight : math::min(least, its_weight);
      first = false;
    }
    if (least <= 0) {
      ++counts.unweighted;
      return 0;
    }
    if (!finite || zero != 0) {
      ++counts.not_finite;
      if (finite && was_narrowed && is_infinite(sample)) ++counts.infinite;
      return 0;
    }
    convert(sample, row, per_m, stokes);
    ++counts.taken;
    if (least < static_cast<Real>(1e-20)) ++counts.faint;
    return least;
  }

  KOKKOS_INLINE_FUNCTION void operator()(Index sample, SampleCounts& counts) const {
    const std::uint32_t in_block = static_cast<std::uint32_t>(sample) / channels;
    const Index channel = sample - Index{in_block} * channels, row = first_row + in_block;
    const ChannelSlot slot = slots[channel];
    if (slot.stride == 0) return;
    const RowTerms& terms = rows[in_block];
    const Index place = slot.first + row * slot.stride;
    if (one_sample_a_row) {
      for (int axis = 0; axis < 3; ++axis) out_uvw(place, axis) = terms.uvw_m[axis] * slot.per_m;
    } else if (channel == 0) {
      for (int axis = 0; axis < 3; ++axis) out_uvw(rows_before + row, axis) = terms.uvw_m[axis];
    }
    Complex<Real> stokes[4];
    const Real its_weight = take(sample, weights_by_row ? in_block : sample, terms, slot.per_m, stokes, counts);
    out_weight(place) = its_weight;
    out_mask(place) = its_weight > 0 ? 1 : 0;
    if (out_beam_cell != nullptr) out_beam_cell[place] = terms.beam_cell + slot.beam_cell;
    for (int k = 0; k < 4; ++k) {
      if (recipe.terms[k].plane >= 0) {
        out_vis(recipe.terms[k].plane, place) = its_weight > 0 ? stokes[k] : Complex<Real>();
      }
    }
  }
};

template <class View>
auto data_or_null(const View& view) {
  return view.size() > 0 ? view.data() : nullptr;
}

}  // namespace

template <class Real>
StokesBatch<Real>::StokesBatch(const RunExec& exec, const ImagingSetup& setup, const BatchShape& shape)
    : exec_(exec),
      setup_(setup),
      uvw_(allocate<double**>(exec, "fringekit::image::uvw", shape.uvw_rows, 3)),
      vis_(allocate<Complex<Real>**>(exec, "fringekit::image::vis", setup.settings.stokes.size(), shape.samples)),
      weight_(allocate<Real*>(exec, "fringekit::image::weight", shape.samples)),
      mask_(allocate<std::uint8_t*>(exec, "fringekit::image::mask", shape.samples)),
      beam_cell_(allocate<std::int32_t*>(exec, "fringekit::image::beam_cell", setup.beam_cells ? shape.samples : 0)),
      frequency_hz_(exec, "frequencies", shape.channels),
      slots_(exec, "channel_slots", shape.channels),
      rows_(exec, "row_terms", shape.block_rows) {}

template <class Real>
MemoryUse StokesBatch<Real>::bytes(const ImagingSetup& setup, const BatchShape& shape) {
  const Index sample = std::ssize(setup.settings.stokes) * Index{sizeof(Complex<Real>)} + Index{sizeof(Real)} + 1 +
                       (setup.beam_cells ? Index{sizeof(std::int32_t)} : 0);
  const Index staged =
      shape.channels * Index{sizeof(double) + sizeof(ChannelSlot)} + shape.block_rows * Index{sizeof(RowTerms)};
  return {staged + RowGeometry::bytes_for_times,
          staged + shape.samples * sample + 3 * shape.uvw_rows * Index{sizeof(double)}};
}

template <class Real>
void StokesBatch<Real>::start(const Batch& batch) {
  batch_ = batch;
  starts_.assign(1, 0);
  Index channels = 0;
  for (Index plane = 0; plane < batch.planes; ++plane) {
    starts_.push_back(starts_.back());
    for (const Stretch& stretch : batch.stretches)
      starts_.back() += stretch.rows * std::ssize(channels_of(plane, stretch.window));
    if (setup_.one_sample_a_row()) continue;
    for (const std::int32_t channel : channels_of(plane, 0)) {
      *frequency_hz_.host(channels++) = setup_.windows.front()->header().frequency_hz[channel];
    }
  }
  // At this frequency a metre is a wavelength.
  if (setup_.one_sample_a_row()) *frequency_hz_.host(channels++) = light_speed_m_per_s;
  frequency_hz_.upload(exec_, channels);
  exec_.fence();
  next_starts_ = starts_;
  rows_in_batch_ = 0;
  stretch_.reset();
}

template <class Real>
BlockPlace StokesBatch<Real>::place_of(const Stretch& stretch) const {
  VisibilitySource* const source = setup_.windows[stretch.window];
  Index first = std::ssize(source->header().frequency_hz), last = 0;
  for (Index plane = 0; plane < batch_.planes; ++plane) {
    const std::vector<std::int32_t>& channels = channels_of(plane, stretch.window);
    if (channels.empty()) continue;
    first = std::min<Index>(first, channels.front());
    last = std::max<Index>(last, channels.back());
  }
  return {{stretch.first_row, stretch.rows, first, last + 1 - first},
          std::ssize(source->header().correlations),
          stretch.window,
          source};
}

template <class Real>
void StokesBatch<Real>::start_stretch(std::size_t window) {
  const Stretch& stretch = stretch_.emplace(*std::ranges::find(batch_.stretches, window, &Stretch::window));
  const VisibilityHeader& header = setup_.windows[window]->header();
  std::fill_n(slots_.host(), header.frequency_hz.size(), ChannelSlot{});
  for (Index plane = 0; plane < batch_.planes; ++plane) {
    const std::vector<std::int32_t>& channels = channels_of(plane, window);
    const Index width = std::ssize(channels);
    for (Index k = 0; k < width; ++k) {
      const double hz = header.frequency_hz[channels[k]];
      const Index image_channel = (batch_.first_plane + plane) / setup_.planes.subbands();
      *slots_.host(channels[k]) = {next_starts_[plane] + k, width, hz / light_speed_m_per_s,
                                   setup_.beam_cells ? setup_.beam_cells->of_frequency(image_channel, hz) : 0};
    }
    next_starts_[plane] += stretch.rows * width;
  }
  slots_.upload(exec_, std::ssize(header.frequency_hz));
  geometry_.emplace(header, setup_.centre, setup_.recipes[window], setup_.settings);
  rows_before_ = std::exchange(rows_in_batch_, rows_in_batch_ + stretch.rows);
}

template <class Real>
SampleCounts StokesBatch<Real>::add(const DeviceBlock<Real>& block) {
  const BlockRange& range = block.place.range;
  const std::size_t window = block.place.window;
  if (!stretch_ || stretch_->window != window) start_stretch(window);
  RowGeometry& geometry = geometry_.value();
  std::ranges::transform(block.rows, rows_.host(), [&](const VisibilityRow& row) {
    RowTerms terms = geometry.terms(row);
    if (setup_.beam_cells && terms.is_in_time) terms.beam_cell = setup_.beam_cells->of_row(row);
    return terms;
  });
  rows_.upload(exec_, range.rows);
  const Conversion<Real> conversion{
      rows_.device(),
      reinterpret_cast<const Real*>(block.vis.data()),
      data_or_null(block.weight),
      block.weight.extent(1) == 1,
      data_or_null(block.flagged),
      slots_.device(range.first_channel),
      static_cast<std::uint32_t>(range.channels),
      static_cast<int>(block.place.correlations),
      range.first_row - stretch_.value().first_row,
      rows_before_,
      setup_.recipes[window],
      sizeof(Real) < sizeof(double) && setup_.windows[window]->header().precision == FloatWidth::double_precision,
      setup_.one_sample_a_row(),
      uvw_,
      vis_,
      weight_,
      mask_,
      data_or_null(beam_cell_)};
  SampleCounts counts;
  Kokkos::parallel_reduce("fringekit::image::convert", Range<RunExec>(exec_, 0, range.rows * range.channels),
                          conversion, counts);
  return counts;
}

template <class Real>
PlaneSamples<Real> StokesBatch<Real>::samples(Index plane) const {
  const Index start = starts_[plane], count = starts_[plane + 1] - start;
  const bool flat = setup_.one_sample_a_row();
  const Index rows = flat ? count : rows_in_batch_, channels = flat ? 1 : count / std::max<Index>(rows, 1);
  PlaneSamples<Real> result{Array<double**>(uvw_.data() + (flat ? 3 * start : 0), rows, 3),
                            Frequencies<>(frequency_hz_.device(flat || count == 0 ? 0 : start / rows), channels),
                            Array<Real**>(weight_.data() + start, rows, channels),
                            Array<std::uint8_t**>(mask_.data() + start, rows, channels),
                            {}};
  for (std::size_t k = 0; k < vis_.extent(0); ++k)
    result.vis.emplace_back(vis_.data() + k * vis_.extent(1) + start, rows, channels);
  if (setup_.beam_cells) result.beam_cell = beam_cell_.data() + start;
  return result;
}

template class StokesBatch<float>;
template class StokesBatch<double>;

}  // namespace fringekit::detail
