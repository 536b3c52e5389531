#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fringekit/model/visibilities.hpp"

namespace fringekit::detail {

/// A Stokes parameter as (first + sign second) / 2, divided by i if `imaginary`.
struct StokesTerm {
  int first = -1;  ///< A correlation's place in the file; -1 if the parameter is not needed.
  int second = -1;
  int sign = 1;
  bool imaginary = false;
  int plane = -1;  ///< Its place in the image; -1 if it serves only to turn another.
};

/// How one window's correlations become the image's Stokes parameters.
struct StokesRecipe {
  StokesTerm terms[4];            ///< I, Q, U and V.
  std::uint32_t used = 0;         ///< A bit for each correlation that a term reads.
  bool turns_i_and_v = false;     ///< By the difference of a baseline's two angles.
  bool turns_q_and_u = false;     ///< By their sum.
  bool with_mounts = false;       ///< Whether those angles hold the mounts' rotation, beside the feeds' own angles.
  bool keeps_difference = false;  ///< The feeds turn, but too few correlations are there to turn I and V back.
  bool one_hand = false;          ///< Stokes I is one parallel hand.

  bool turns() const { return turns_i_and_v || turns_q_and_u; }
};

/// Such as "IQUV". Throws InputError unless they are Stokes parameters that one FITS axis can hold.
std::string stokes_letters(const std::vector<Correlation>& stokes);

/// `frame` overrides the header's, unless it is unknown. Throws InputError if a correlation is missing.
StokesRecipe stokes_recipe(const VisibilityHeader& header, const std::vector<Correlation>& stokes,
                           PolarisationFrame frame);

/// The parallel hand that stands for Stokes I in every window, if there is one. Throws InputError if some windows have
/// one hand alone, unless each has a partner with the other hand and the same channels.
std::optional<Correlation> only_hand(const std::vector<VisibilitySource*>& windows,
                                     const std::vector<StokesRecipe>& recipes);

std::string name_of(Correlation correlation);

/// Says whether the recipe removes parallactic rotation.
std::string describe_rotation(const StokesRecipe& recipe, const VisibilityHeader& header, PolarisationFrame frame);

}  // namespace fringekit::detail
