#pragma once

#include <algorithm>
#include <vector>

#include "core/backends.hpp"
#include "fringekit/core/math.hpp"
#include "fringekit/imaging/direct_sum.hpp"
#include "operators/imaging/row_terms.hpp"
#include "pipeline/image/schedule.hpp"

// Reads blocks from the file in small pieces, and turns their correlations into Stokes parameters on the device.

namespace fringekit::detail {

using ImageExec = Kokkos::DefaultExecutionSpace;

/// What became of the unflagged samples of cross-correlations.
struct SampleCounts {
  Index taken = 0;
  Index unweighted = 0;  ///< With a weight of 0 or less.
  Index not_finite = 0;
  Index infinite = 0;  ///< Among those, with a value that may be so only in single precision.
  Index faint = 0;     ///< Among the taken, with a weight that may underflow in single precision.

  KOKKOS_INLINE_FUNCTION SampleCounts& operator+=(const SampleCounts& other) {
    taken += other.taken;
    unweighted += other.unweighted;
    not_finite += other.not_finite;
    infinite += other.infinite;
    faint += other.faint;
    return *this;
  }
};

/// Where a channel's samples go in the block: to first + row stride, or nowhere if the stride is 0.
struct ChannelSlot {
  Index first = 0;
  Index stride = 0;
  double per_m = 0;
};

/// The extents of a loader's storage.
struct BlockShape {
  BlockShape(const ImageJob& job, const JobSize& size, Index capacity)
      : samples(capacity),
        uvw_rows(job.one_sample_a_row() ? capacity : std::min(size.rows, capacity / size.narrowest_row)),
        channels(size.widest_row),
        piece_samples(std::max(channels, std::min(capacity / 8, Index{1} << 20))),
        piece_rows(std::min(piece_samples / size.narrowest_row, Index{1} << 16)),
        stokes(std::ssize(job.settings.stokes)) {
    for (const VisibilitySource* window : job.windows) {
      correlations = std::max<Index>(correlations, std::ssize(window->header().correlations));
    }
  }

  Index samples;
  Index uvw_rows;
  Index channels;
  Index piece_samples;
  Index piece_rows;
  Index stokes;
  Index correlations = 0;
};

/// One plane's share of a block, as (row, channel).
template <class Real>
struct PlaneSamples {
  Array<double**> uvw_m;
  Frequencies<> frequency_hz;
  Array<Real**> weight;
  Array<std::uint8_t**> mask;
  std::vector<Array<Complex<Real>**>> vis;  ///< For each Stokes parameter.

  Sampling<Real> sampling() const { return {uvw_m, frequency_hz, weight, mask}; }
};

/// Converts the samples of one piece.
template <class Real>
struct Conversion {
  // The piece, as the file has it. Without weights or flags, those pointers are null.
  const RowTerms* rows;
  const Real* vis;
  const float* weight;
  const std::uint8_t* flagged;
  const ChannelSlot* slots;
  std::uint32_t channels;
  int correlations;
  Index first_row;    ///< Within its stretch.
  Index rows_before;  ///< That stretch, in the block.
  StokesRecipe recipe;
  bool was_narrowed;  ///< Whether the file has more precision than `vis`.

  // The block.
  bool one_sample_a_row;
  Array<double**> out_uvw;
  Array<Complex<Real>**> out_vis;
  Array<Real*> out_weight;
  Array<std::uint8_t*> out_mask;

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
  KOKKOS_INLINE_FUNCTION Real take(Index sample, const RowTerms& row, double per_m, Complex<Real>* stokes,
                                   SampleCounts& counts) const {
    if (!row.is_cross) return 0;
    Real least = 1;
    bool first = true, finite = row.is_finite;
    // Unlike a sum, a product with 0 cannot overflow: it stays 0 unless a value is not finite.
    Real zero = 0;
    for (int k = 0; k < correlations; ++k) {
      if ((recipe.used >> k & 1) == 0) continue;
      if (flagged != nullptr && flagged[sample * correlations + k] != 0) return 0;
      zero += 0 * vis[2 * (sample * correlations + k)] + 0 * vis[2 * (sample * correlations + k) + 1];
      if (weight == nullptr) continue;
      const Real its_weight = weight[sample * correlations + k];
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
    const std::uint32_t in_piece = static_cast<std::uint32_t>(sample) / channels;
    const Index channel = sample - Index{in_piece} * channels, row = first_row + in_piece;
    const ChannelSlot slot = slots[channel];
    if (slot.stride == 0) return;
    const RowTerms& terms = rows[in_piece];
    const Index place = slot.first + row * slot.stride;
    if (one_sample_a_row) {
      for (int axis = 0; axis < 3; ++axis) out_uvw(place, axis) = terms.uvw_m[axis] * slot.per_m;
    } else if (channel == 0) {
      for (int axis = 0; axis < 3; ++axis) out_uvw(rows_before + row, axis) = terms.uvw_m[axis];
    }
    Complex<Real> stokes[4];
    const Real its_weight = take(sample, terms, slot.per_m, stokes, counts);
    out_weight(place) = its_weight;
    out_mask(place) = its_weight > 0 ? 1 : 0;
    for (int k = 0; k < 4; ++k) {
      if (recipe.terms[k].plane >= 0)
        out_vis(recipe.terms[k].plane, place) = its_weight > 0 ? stokes[k] : Complex<Real>();
    }
  }
};

/// A host vector's values where a kernel can read them. A CPU reads the vector itself.
template <class T>
class Staged {
 public:
  Staged(const ImageExec& exec, Index capacity)
      : exec_(exec), copy_(allocate<T*>(exec, "fringekit::make_image::piece", is_host<ImageExec> ? 0 : capacity)) {}

  /// Null for no values.
  const T* from(const T* values, std::size_t count) const {
    if (count == 0) return nullptr;
    if (is_host<ImageExec>) return values;
    const Array<const T*, Kokkos::DefaultHostExecutionSpace> host(values, count);
    Kokkos::deep_copy(exec_, Array<T*>(copy_.data(), count), host);
    return copy_.data();
  }

 private:
  ImageExec exec_;
  Array<T*> copy_;
};

template <class Real>
class BlockLoader {
 public:
  BlockLoader(const ImageExec& exec, const ImageJob& job, const BlockShape& shape)
      : exec_(exec),
        job_(job),
        shape_(shape),
        uvw_(allocate<double**>(exec, "fringekit::make_image::uvw", shape.uvw_rows, 3)),
        frequency_hz_(allocate<double*>(exec, "fringekit::make_image::frequency", shape.channels)),
        vis_(allocate<Complex<Real>**>(exec, "fringekit::make_image::vis", shape.stokes, shape.samples)),
        weight_(allocate<Real*>(exec, "fringekit::make_image::weight", shape.samples)),
        mask_(allocate<std::uint8_t*>(exec, "fringekit::make_image::mask", shape.samples)),
        staged_rows_(exec, shape.piece_rows),
        staged_slots_(exec, shape.channels),
        staged_vis_(exec, 2 * shape.piece_samples * shape.correlations),
        staged_weight_(exec, shape.piece_samples * shape.correlations),
        staged_flags_(exec, shape.piece_samples * shape.correlations) {}

  static Index device_bytes(const BlockShape& shape) {
    const Index sample = shape.stokes * Index{sizeof(Complex<Real>)} + Index{sizeof(Real)} + 1;
    return shape.samples * sample + (3 * shape.uvw_rows + shape.channels) * Index{sizeof(double)} +
           (is_host<ImageExec> ? 0 : piece_bytes(shape));
  }

  /// The piece counts twice, for the source's own buffers.
  static Index host_bytes(const BlockShape& shape) {
    return 2 * (piece_bytes(shape) + shape.piece_rows * Index{sizeof(VisibilityRow)}) + RowGeometry::bytes_for_times;
  }

  /// Replaces the last block, and waits for the instance.
  SampleCounts load(const Block& block, bool equal_weights) {
    lay_out(block);
    std::vector<Index> next(starts_.begin(), starts_.end() - 1);
    SampleCounts counts;
    rows_ = 0;
    for (const Stretch& stretch : block.stretches) {
      const std::vector<double>& frequency_hz = job_.windows[stretch.window]->header().frequency_hz;
      std::vector<ChannelSlot> slots(frequency_hz.size());
      for (Index plane = 0; plane < block.planes; ++plane) {
        const std::vector<std::int32_t>& channels = job_.planes.channels[block.first_plane + plane][stretch.window];
        const Index width = std::ssize(channels);
        for (Index k = 0; k < width; ++k) {
          slots[channels[k]] = {next[plane] + k, width, frequency_hz[channels[k]] / light_speed_m_per_s};
        }
        next[plane] += stretch.rows * width;
      }
      counts += load_stretch(stretch, slots, equal_weights);
      rows_ += stretch.rows;
    }
    return counts;
  }

  /// `plane` counts from the first of the last block.
  PlaneSamples<Real> samples(Index plane) const {
    const Index start = starts_[plane], count = starts_[plane + 1] - start;
    const bool flat = job_.one_sample_a_row();
    const Index rows = flat ? count : rows_, channels = flat ? 1 : count / std::max<Index>(rows_, 1);
    PlaneSamples<Real> result{Array<double**>(uvw_.data() + (flat ? 3 * start : 0), rows, 3),
                              Frequencies<>(frequency_hz_.data() + (flat || count == 0 ? 0 : start / rows), channels),
                              Array<Real**>(weight_.data() + start, rows, channels),
                              Array<std::uint8_t**>(mask_.data() + start, rows, channels),
                              {}};
    for (Index k = 0; k < shape_.stokes; ++k)
      result.vis.emplace_back(vis_.data() + k * shape_.samples + start, rows, channels);
    return result;
  }

 private:
  static Index piece_bytes(const BlockShape& shape) {
    return shape.piece_samples * shape.correlations * Index{sizeof(Complex<Real>) + sizeof(float) + 1} +
           shape.piece_rows * Index{sizeof(RowTerms)} + shape.channels * Index{sizeof(ChannelSlot)};
  }

  /// Gives each plane its place in the block, and its frequencies.
  void lay_out(const Block& block) {
    starts_.assign(1, 0);
    std::vector<double> frequency_hz;
    for (Index plane = block.first_plane; plane < block.first_plane + block.planes; ++plane) {
      starts_.push_back(starts_.back());
      for (const Stretch& stretch : block.stretches) {
        starts_.back() += stretch.rows * std::ssize(job_.planes.channels[plane][stretch.window]);
      }
      for (const std::int32_t channel : job_.planes.channels[plane].front()) {
        frequency_hz.push_back(job_.windows.front()->header().frequency_hz[channel]);
      }
    }
    // At this frequency a metre is a wavelength.
    if (job_.one_sample_a_row()) frequency_hz = {light_speed_m_per_s};
    const Array<const double*, Kokkos::DefaultHostExecutionSpace> host(frequency_hz.data(), frequency_hz.size());
    Kokkos::deep_copy(exec_, Array<double*>(frequency_hz_.data(), frequency_hz.size()), host);
    exec_.fence();
  }

  SampleCounts load_stretch(const Stretch& stretch, const std::vector<ChannelSlot>& slots, bool equal_weights) {
    VisibilitySource& source = *job_.windows[stretch.window];
    const StokesRecipe& recipe = job_.recipes[stretch.window];
    const auto is_used = [](const ChannelSlot& slot) { return slot.stride > 0; };
    const Index first = std::find_if(slots.begin(), slots.end(), is_used) - slots.begin();
    const Index channels = slots.rend() - std::find_if(slots.rbegin(), slots.rend(), is_used) - first;
    const ChannelSlot* const device_slots = staged_slots_.from(&slots[first], channels);
    const Index rows_at_once = std::min(shape_.piece_rows, shape_.piece_samples / channels);

    RowGeometry geometry(source.header(), job_.survey.centre, recipe);
    SampleCounts counts;
    for (Index row = 0; row < stretch.rows; row += rows_at_once) {
      const Index rows = std::min(rows_at_once, stretch.rows - row);
      source.read({stretch.first_row + row, rows, first, channels}, piece_);
      terms_.resize(rows);
      for (Index k = 0; k < rows; ++k) terms_[k] = geometry.terms(piece_.rows[k]);
      const Conversion<Real> conversion{
          staged_rows_.from(terms_.data(), terms_.size()),
          staged_vis_.from(reinterpret_cast<const Real*>(piece_.vis.data()), 2 * piece_.vis.size()),
          staged_weight_.from(piece_.weight.data(), equal_weights ? 0 : piece_.weight.size()),
          staged_flags_.from(piece_.flagged.data(), piece_.flagged.size()),
          device_slots,
          static_cast<std::uint32_t>(channels),
          static_cast<int>(source.header().correlations.size()),
          row,
          rows_,
          recipe,
          sizeof(Real) < sizeof(double) && source.header().precision == FloatWidth::double_precision,
          job_.one_sample_a_row(),
          uvw_,
          vis_,
          weight_,
          mask_};
      SampleCounts of_piece;
      Kokkos::parallel_reduce("fringekit::make_image::convert", Range<ImageExec>(exec_, 0, rows * channels), conversion,
                              of_piece);
      counts += of_piece;
    }
    return counts;
  }

  ImageExec exec_;
  const ImageJob& job_;
  BlockShape shape_;

  Array<double**> uvw_;
  Array<double*> frequency_hz_;
  Array<Complex<Real>**> vis_;
  Array<Real*> weight_;
  Array<std::uint8_t*> mask_;
  std::vector<Index> starts_;  // Of each plane's samples, and then their end.
  Index rows_ = 0;             // Where the planes share them.

  VisibilityBlock<Real> piece_;
  std::vector<RowTerms> terms_;
  Staged<RowTerms> staged_rows_;
  Staged<ChannelSlot> staged_slots_;
  Staged<Real> staged_vis_;
  Staged<float> staged_weight_;
  Staged<std::uint8_t> staged_flags_;
};

}  // namespace fringekit::detail
