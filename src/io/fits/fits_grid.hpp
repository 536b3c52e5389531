#pragma once

#include "fringekit/model/image_model.hpp"
#include "io/fits/fits_wcs.hpp"

namespace fringekit::detail {

/// FITS has defaults for CRVAL, CRPIX and CDELT, but an image that lacks them was not meant to lie where those put it.
void require_position_keys(const FitsArray& file, const FitsWcs& wcs);

/// WCSLIB passes over an equinox that is given as text.
bool states_b1950_as_text(const FitsArray& file);

/// The grid in the SIN projection that fits an image's pixels, and how far they depart from it. Its x is the lower of
/// the two celestial axes. Throws InputError unless they are right ascension and declination, in ICRS or FK5 of 2000.
PixelGrid fit_pixel_grid(const FitsArray& file, const FitsWcs& wcs);

}  // namespace fringekit::detail
