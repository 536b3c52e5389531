#include "model/source_block.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <string_view>

namespace fringekit::detail {
namespace {

/// What a source holds besides numbers and text.
struct Choices {
  std::uint16_t spectrum : 4;
  std::uint16_t flat_stokes : 2;
  std::uint16_t north_at_source : 1;
  std::uint16_t has_reference_wavelength : 1;
  std::uint16_t sampled_stokes : 8;  ///< A bit for each Stokes parameter that some sample has.
};

/// A negative zero does not count, so that it keeps its sign.
bool is_zero(double value) { return std::bit_cast<std::uint64_t>(value) == 0; }

template <std::size_t Count>
void push_unless_zero(PackedField<double>& field, const std::array<double, Count>& values) {
  field.push_back(std::span(values).first(std::ranges::all_of(values, is_zero) ? 0 : Count));
}

template <std::size_t Count>
std::array<double, Count> or_zero(std::span<const double> stored) {
  std::array<double, Count> values{};
  if (!stored.empty()) std::copy_n(stored.begin(), Count, values.begin());
  return values;
}

std::uint32_t sampled_stokes(const std::vector<FluxSample>& samples) {
  std::uint32_t mask = 0;
  for (const FluxSample& sample : samples) {
    for (unsigned p = 0; p < 4; ++p) mask |= is_zero(sample.stokes_jy[p]) ? 0U : 1U << p;
  }
  return mask;
}

void append_number(std::string& text, std::int64_t number) {
  std::array<char, 20> digits{};
  text.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr - digits.data());
}

}  // namespace

template <class Block, class Visit>
void SourceBlock::for_each_packed(Block& block, const Visit& visit) {
  const auto visit_all = [&](auto&... fields) { (visit(fields), ...); };
  visit_all(block.choices_, block.quv_jy_, block.reference_frequencies_hz_, block.spectral_terms_, block.rotations_,
            block.shapes_, block.shapelets_, block.sample_axes_, block.sample_fluxes_jy_, block.name_stems_,
            block.name_numbers_, block.patches_);
}

bool SourceBlock::is_full() const {
  constexpr std::uint32_t most_sources = 4096;
  // Long spectra end a block sooner, so that its arrays stay small and 32 bits can index them.
  constexpr std::size_t most_values = 1 << 20;
  return size() >= most_sources || sample_axes_.values() + sample_fluxes_jy_.values() + spectral_terms_.values() +
                                           shapelets_.values() + name_stems_.values() + patches_.values() >=
                                       most_values;
}

std::int64_t SourceBlock::bytes() const {
  std::int64_t bytes = static_cast<std::int64_t>(sizeof(*this)) + bytes_of(directions_) + bytes_of(intensities_jy_);
  for_each_packed(*this, [&](const auto& field) { bytes += field.bytes(); });
  return bytes;
}

void SourceBlock::shrink_to_fit() {
  directions_.shrink_to_fit();
  intensities_jy_.shrink_to_fit();
  for_each_packed(*this, [](auto& field) { field.shrink_to_fit(); });
}

void SourceBlock::push_back(const Source& source) {
  Choices choices{};
  choices.spectrum = static_cast<unsigned>(source.spectrum);
  choices.flat_stokes = static_cast<unsigned>(source.flat_stokes);
  choices.north_at_source = source.shape.north_at_source ? 1 : 0;
  choices.has_reference_wavelength = source.reference_wavelength_m ? 1 : 0;
  choices.sampled_stokes = sampled_stokes(source.samples);
  choices_.push_back(std::bit_cast<std::uint16_t>(choices));

  const auto& [i, q, u, v] = source.stokes_jy;
  directions_.push_back(source.direction);
  intensities_jy_.push_back(i);
  push_unless_zero<3>(quv_jy_, {q, u, v});
  push_unless_zero<1>(reference_frequencies_hz_, {source.reference_frequency_hz});
  spectral_terms_.push_back(source.spectral_terms);
  push_unless_zero<2>(rotations_, {source.rotation_measure_rad_per_m2, source.reference_wavelength_m.value_or(0)});
  push_unless_zero<3>(shapes_, {source.shape.major_rad, source.shape.minor_rad, source.shape.position_angle_rad});
  shapelets_.push_back(source.shapelet);
  push_samples(source.samples, choices.sampled_stokes);
  push_name(source.name);
  patches_.push_back(source.patch);
}

void SourceBlock::push_name(std::string_view name) {
  // The number has at most nine digits, and zeros in front of it stay in the stem.
  constexpr std::size_t most_digits = 9;
  std::size_t stem = name.size();
  while (stem > 0 && name.size() - stem < most_digits && name[stem - 1] >= '0' && name[stem - 1] <= '9') --stem;
  while (stem + 1 < name.size() && name[stem] == '0') ++stem;
  std::uint32_t number = 0;
  for (const char digit : name.substr(stem)) number = 10 * number + (digit - '0');
  name_stems_.push_back(name.substr(0, stem));
  name_numbers_.push_back(stem < name.size() ? number + 1 : 0);
}

void SourceBlock::push_samples(const std::vector<FluxSample>& samples, std::uint32_t stokes_mask) {
  if (samples.empty()) {
    sample_axes_.push_back({});
    sample_fluxes_jy_.push_back({});
    return;
  }
  thread_local std::vector<double> values;
  values.clear();
  for (const FluxSample& sample : samples) {
    values.push_back(sample.frequency_hz);
    values.push_back(sample.line_sigma_hz);
  }
  sample_axes_.push_back(values);
  values.clear();
  for (unsigned p = 0; p < 4; ++p) {
    if ((stokes_mask >> p & 1U) == 0) continue;
    for (const FluxSample& sample : samples) values.push_back(sample.stokes_jy[p]);
  }
  sample_fluxes_jy_.push_back(values);
}

void SourceBlock::get_samples(std::uint32_t index, std::uint32_t stokes_mask, std::vector<FluxSample>& samples) const {
  const std::span<const double> axis = sample_axes_[index];
  samples.resize(axis.size() / 2);
  for (std::size_t k = 0; k < samples.size(); ++k) samples[k] = {axis[2 * k], {}, axis[2 * k + 1]};
  const double* flux_jy = sample_fluxes_jy_[index].data();
  for (unsigned p = 0; p < 4; ++p) {
    if ((stokes_mask >> p & 1U) == 0) continue;
    for (FluxSample& sample : samples) sample.stokes_jy[p] = *flux_jy++;
  }
}

void SourceBlock::get(std::uint32_t index, Source& source) const {
  const auto choices = std::bit_cast<Choices>(choices_[index]);
  source.name.clear();
  source.patch.clear();
  source.direction = directions_[index];
  const auto [q, u, v] = or_zero<3>(quv_jy_[index]);
  source.stokes_jy = {intensities_jy_[index], q, u, v};
  source.reference_frequency_hz = or_zero<1>(reference_frequencies_hz_[index])[0];
  source.spectrum = static_cast<SpectrumKind>(choices.spectrum);
  source.flat_stokes = static_cast<FlatStokes>(choices.flat_stokes);

  const std::span<const double> terms = spectral_terms_[index];
  source.spectral_terms.resize(terms.size());
  if (terms.size() == 1) {
    source.spectral_terms[0] = terms[0];  // This spares the commonest case a call of memmove.
  } else {
    std::ranges::copy(terms, source.spectral_terms.begin());
  }
  if (sample_axes_.values() == 0) {
    source.samples.clear();
  } else {
    get_samples(index, choices.sampled_stokes, source.samples);
  }

  const auto [rotation_measure, wavelength_m] = or_zero<2>(rotations_[index]);
  source.rotation_measure_rad_per_m2 = rotation_measure;
  source.reference_wavelength_m.reset();
  if (choices.has_reference_wavelength != 0) source.reference_wavelength_m = wavelength_m;
  const auto [major_rad, minor_rad, angle_rad] = or_zero<3>(shapes_[index]);
  source.shape = {major_rad, minor_rad, angle_rad, choices.north_at_source != 0};
  if (const std::span<const ShapeletTerm> shapelet = shapelets_[index]; !shapelet.empty() || !source.shapelet.empty()) {
    source.shapelet.assign(shapelet.begin(), shapelet.end());
  }
}

void SourceBlock::get_named(std::uint32_t index, Source& source) const {
  get(index, source);
  const std::span<const char> stem = name_stems_[index];
  if (!stem.empty()) source.name.append(stem.data(), stem.size());
  if (const std::uint32_t number = name_numbers_[index]; number > 0) append_number(source.name, number - 1);
  if (source.name.empty() && index < numbered_) append_number(source.name, first_number_ + index);
  if (const std::span<const char> patch = patches_[index]; !patch.empty())
    source.patch.append(patch.data(), patch.size());
}

void SourceBlock::number_unnamed(std::int64_t first_number) {
  if (numbered_ > 0) {
    // The numbers that were given before must stay, so they become ordinary names.
    SourceBlock named;
    Source source;
    for (std::uint32_t k = 0; k < size(); ++k) {
      get_named(k, source);
      named.push_back(source);
    }
    named.shrink_to_fit();
    *this = std::move(named);
  }
  numbered_ = size();
  first_number_ = first_number;
}

}  // namespace fringekit::detail
