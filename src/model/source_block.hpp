#pragma once

#include <cstdint>
#include <vector>

#include "fringekit/model/source.hpp"
#include "model/packed_field.hpp"

namespace fringekit::detail {

/// A few thousand sources of a SourceArrays. A sky grows by whole blocks, so it is never copied to make room.
class SourceBlock {
 public:
  std::uint32_t size() const { return static_cast<std::uint32_t>(directions_.size()); }
  bool is_full() const;
  std::int64_t bytes() const;
  void shrink_to_fit();

  void push_back(const Source& source);

  /// Leaves the name and patch empty.
  void get(std::uint32_t index, Source& source) const;
  void get_named(std::uint32_t index, Source& source) const;

  /// Names the sources that have no name by their positions, where the block's first is `first_number`.
  void number_unnamed(std::int64_t first_number);

 private:
  void push_name(std::string_view name);
  void push_samples(const std::vector<FluxSample>& samples, std::uint32_t stokes_mask);
  void get_samples(std::uint32_t index, std::uint32_t stokes_mask, std::vector<FluxSample>& samples) const;

  template <class Block, class Visit>
  static void for_each_packed(Block& block, const Visit& visit);

  std::vector<Direction> directions_;
  std::vector<double> intensities_jy_;
  Sequence<std::uint16_t> choices_;  ///< A source's enumerations and flags, as bits.
  PackedField<double> quv_jy_;
  PackedField<double> reference_frequencies_hz_;
  PackedField<double> spectral_terms_;
  PackedField<double> rotations_;  ///< The rotation measure and the reference wavelength.
  PackedField<double> shapes_;     ///< The two axes and the position angle.
  PackedField<ShapeletTerm> shapelets_;
  PackedField<double> sample_axes_;       ///< Each sample's frequency and line width.
  PackedField<double> sample_fluxes_jy_;  ///< The samples of each Stokes parameter that is not all 0.
  PackedField<char> name_stems_;          ///< A name without the number that ends it.
  Sequence<std::uint32_t> name_numbers_;  ///< That number plus 1, or 0 if there is none.
  PackedField<char> patches_;

  // The first `numbered_` sources count from `first_number_` if they have no name.
  std::uint32_t numbered_ = 0;
  std::int64_t first_number_ = 0;
};

}  // namespace fringekit::detail
