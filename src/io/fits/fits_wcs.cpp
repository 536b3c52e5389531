#include "io/fits/fits_wcs.hpp"

#include <fmt/format.h>
#include <wcs.h>
#include <wcserr.h>
#include <wcsfix.h>
#include <wcshdr.h>
#include <wcsmath.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

#include "fringekit/core/constants.hpp"
#include "io/text/fields.hpp"

namespace fringekit::detail {
namespace {

constexpr int card_length = 80;
constexpr int has_pc = 1, has_cd = 2;  // Bits of wcsprm::altlin.

/// WCSLIB passes over a keyword whose value it cannot read, which would leave the default in its place.
void require_numbers(const FitsArray& file, std::string_view cards) {
  for (; cards.size() >= card_length; cards.remove_prefix(card_length)) {
    const std::string_view key = trim(cards.substr(0, 8)), stem = key.substr(0, key.find_first_of("0123456789"));
    constexpr std::array<std::string_view, 7> stems{"CRVAL", "CRPIX", "CDELT", "CROTA", "CD", "PC", "PV"};
    if (std::ranges::count(stems, stem) == 0 || std::isdigit(static_cast<unsigned char>(key.back())) == 0) continue;
    const std::string_view value = trim(cards.substr(9, card_length - 9));
    if (cards[8] != '=' || value.empty() || value.find_first_of("+-.0123456789") != 0 ||
        !std::isfinite(file.number(std::string(key)).value_or(NAN))) {
      file.refuse(fmt::format("{} is not a number", key));
    }
  }
}

void assign(char (&text)[72], std::string_view value) { text[value.copy(text, sizeof text - 1)] = '\0'; }

/// Mends what hand-made headers often get wrong and WCSLIB would misread or reject.
void tidy(wcsprm& wcs, const std::vector<std::int64_t>& shape) {
  const int count = wcs.naxis;
  for (int k = 0; k < count; ++k) {
    std::ranges::transform(wcs.ctype[k], wcs.ctype[k], [](unsigned char c) { return std::toupper(c); });
    if (std::string_view(wcs.ctype[k]).starts_with("FREQUENC")) assign(wcs.ctype[k], "FREQ");
    for (const char* unit : {"Hz", "kHz", "MHz", "GHz", "deg", "arcmin", "arcsec", "rad"}) {
      if (lower_case(trim(wcs.cunit[k])) == lower_case(unit)) assign(wcs.cunit[k], unit);
    }
    // One plane needs no step.
    if (wcs.cdelt[k] == 0 && (k >= std::ssize(shape) || shape[k] == 1)) wcs.cdelt[k] = wcs.crpix[k] = 1;
    // A CD matrix for the sky alone leaves the other axes to their CDELT.
    double* const row = wcs.cd + std::ptrdiff_t{k} * count;
    if ((wcs.altlin & has_cd) != 0 && std::all_of(row, row + count, [](double x) { return x == 0; })) {
      row[k] = wcs.cdelt[k];
    }
  }
}

}  // namespace

FitsWcs::FitsWcs(const FitsArray& file) : file_(file), shape_(file.shape()) {
  std::string cards = file.cards();
  require_numbers(file, cards);
  wcserr_enable(1);
  int rejected = 0, count = 0;
  wcsprm* all = nullptr;
  const int status =
      wcspih(cards.data(), static_cast<int>(cards.size() / card_length), WCSHDR_all, 0, &rejected, &count, &all);
  const std::shared_ptr<wcsprm> owner(all, [count](wcsprm* list) mutable { wcsvfree(&count, &list); });
  wcsprm* const primary = std::find_if(all, all + count, [](const wcsprm& wcs) { return wcs.alt[0] == ' '; });
  if (status != 0 || primary == all + count) file.refuse("has no coordinates that WCSLIB can read");
  if (primary->naxis < std::ssize(shape_)) file.refuse("WCSAXES is less than its number of axes");
  wcs_ = {owner, primary};
  tidy(*wcs_, shape_);
}

void FitsWcs::check(int status) const {
  if (status == 0) return;
  std::string cause = wcs_->err != nullptr ? wcs_->err->msg : wcs_errmsg[status];
  std::ranges::replace_if(
      cause, [](unsigned char c) { return std::isprint(c) == 0; }, ' ');
  file_.refuse(fmt::format("its coordinates are not valid: {}", cause));
}

void FitsWcs::require_separate(bool but_celestial) const {
  const int count = wcs_->naxis;
  const bool by_cd = (wcs_->altlin & (has_pc | has_cd)) == has_cd;
  const auto is_celestial = [&](int axis) { return but_celestial && (axis == wcs_->lng || axis == wcs_->lat); };
  for (int i = 0; i < count; ++i) {
    for (int j = 0; j < count; ++j) {
      if (i == j || (is_celestial(i) && is_celestial(j)) || (by_cd ? wcs_->cd : wcs_->pc)[i * count + j] == 0) continue;
      file_.refuse(fmt::format("{}{}_{} is not 0; expected axes that are not turned into each other",
                               by_cd ? "CD" : "PC", i + 1, j + 1));
    }
  }
}

std::vector<FitsAxis> FitsWcs::linear_axes() const {
  require_separate(false);
  const bool by_cd = (wcs_->altlin & (has_pc | has_cd)) == has_cd;
  std::vector<FitsAxis> axes;
  std::int64_t stride = 1;
  for (int k = 0; k < std::ssize(shape_); stride *= shape_[k++]) {
    if (wcs_->crota[k] != 0) file_.refuse(fmt::format("CROTA{} is not 0; expected axes that are not turned", k + 1));
    const int diagonal = k * (wcs_->naxis + 1);
    const double step = by_cd ? wcs_->cd[diagonal] : wcs_->cdelt[k] * wcs_->pc[diagonal];
    axes.push_back({k + 1, lower_case(trim(wcs_->ctype[k])), lower_case(trim(wcs_->cunit[k])), shape_[k], stride,
                    wcs_->crval[k] + (1 - wcs_->crpix[k]) * step, step});
  }
  return axes;
}

void FitsWcs::interpret() {
  // These translate older units, AIPS's spectral types and the NCP projection. What they cannot mend, wcsset reports.
  unitfix(0, wcs_.get());
  spcfix(wcs_.get());
  celfix(wcs_.get());
  check(wcsset(wcs_.get()));
  require_separate(true);
  if (wcs_->spec < 0 || type(wcs_->spec).starts_with("FREQ")) return;
  int axis = wcs_->spec;
  const bool is_velocity = !type(axis).starts_with("WAV") && !type(axis).starts_with("AWAV");
  has_frequencies_ = !is_velocity || wcs_->restfrq != 0 || wcs_->restwav != 0;
  if (!has_frequencies_) {
    if (size(axis) > 1)
      file_.refuse(fmt::format("CTYPE{} is {}, but there is no RESTFRQ", axis + 1, excerpt(type(axis))));
    return;
  }
  std::array<char, 9> frequency{"FREQ-???"};
  check(wcssptr(wcs_.get(), &axis, frequency.data()));
  check(wcsset(wcs_.get()));
}

int FitsWcs::axis_count() const { return wcs_->naxis; }
std::int64_t FitsWcs::size(int axis) const { return axis < std::ssize(shape_) ? shape_[axis] : 1; }
std::string FitsWcs::type(int axis) const { return std::string(trim(wcs_->ctype[axis])); }
int FitsWcs::longitude_axis() const { return wcs_->lng; }
int FitsWcs::latitude_axis() const { return wcs_->lat; }
int FitsWcs::spectral_axis() const { return wcs_->spec; }
std::string FitsWcs::frame() const { return std::string(trim(wcs_->radesys)); }
double FitsWcs::equinox() const { return undefined(wcs_->equinox) ? 2000 : wcs_->equinox; }
std::string FitsWcs::spectral_frame() const { return std::string(trim(wcs_->specsys)); }
Direction FitsWcs::centre() const { return {wcs_->crval[wcs_->lng] * pi / 180, wcs_->crval[wcs_->lat] * pi / 180}; }

double FitsWcs::projected_pixel_sr() const {
  // By now WCSLIB has turned every other spelling into PC and CDELT, in degrees.
  const auto step = [&](int i, int j) { return wcs_->cdelt[i] * wcs_->pc[i * wcs_->naxis + j] * pi / 180; };
  const int lng = wcs_->lng, lat = wcs_->lat;
  return std::abs(step(lng, lng) * step(lat, lat) - step(lng, lat) * step(lat, lng));
}

std::vector<double> FitsWcs::reference_pixel() const { return {wcs_->crpix, wcs_->crpix + wcs_->naxis}; }

std::vector<double> FitsWcs::world(const std::vector<double>& pixel) const {
  std::vector<double> intermediate(pixel.size()), world(pixel.size());
  double phi = 0, theta = 0;
  int invalid = 0;
  const int status =
      wcsp2s(wcs_.get(), 1, wcs_->naxis, pixel.data(), intermediate.data(), &phi, &theta, world.data(), &invalid);
  if (status == WCSERR_BAD_PIX) return {};
  check(status);
  return world;
}

std::optional<Direction> FitsWcs::direction(double x, double y) const {
  std::vector<double> pixel = reference_pixel();
  pixel[std::min(wcs_->lng, wcs_->lat)] = x + 1;
  pixel[std::max(wcs_->lng, wcs_->lat)] = y + 1;
  const std::vector<double> degrees = world(pixel);
  if (degrees.empty()) return std::nullopt;
  return Direction{degrees[wcs_->lng] * pi / 180, degrees[wcs_->lat] * pi / 180};
}

double FitsWcs::coordinate(int axis, double pixel) const {
  if (axis == wcs_->spec && !has_frequencies_) return NAN;
  std::vector<double> pixels = reference_pixel();
  pixels[axis] = pixel + 1;
  const std::vector<double> values = world(pixels);
  if (values.empty()) file_.refuse(fmt::format("axis {} has no coordinate at pixel {}", axis + 1, pixel + 1));
  return values[axis];
}

}  // namespace fringekit::detail
