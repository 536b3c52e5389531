#include "io/sky/frames.hpp"

#include <erfa.h>
#include <fmt/format.h>

#include <algorithm>

#include "io/sky/column_names.hpp"
#include "io/text/fields.hpp"

namespace fringekit::detail::sky {
namespace {

Frame fk5_of(double year) {
  if (!(year >= 1800 && year <= 2200)) throw BadText(fmt::format("the equinox {:g} is not from 1800 to 2200", year));
  return year == 2000 ? Frame{} : Frame{Frame::Kind::fk5, year};
}

}  // namespace

Direction in_icrs(const Frame& frame, Direction place) {
  if (frame.kind == Frame::Kind::galactic) {
    eraG2icrs(place.ra_rad, place.dec_rad, &place.ra_rad, &place.dec_rad);
  } else if (frame.kind == Frame::Kind::fk4_b1950) {
    eraFk45z(place.ra_rad, place.dec_rad, 1950, &place.ra_rad, &place.dec_rad);
  } else if (frame.kind == Frame::Kind::fk5) {
    double day = 0;
    double fraction = 0;
    double bias[3][3];
    double precession[3][3];
    double both[3][3];
    double vector[3];
    eraEpj2jd(frame.equinox, &day, &fraction);
    eraBp06(day, fraction, bias, precession, both);
    eraS2c(place.ra_rad, place.dec_rad, vector);
    eraTrxp(precession, vector, vector);
    eraC2s(vector, &place.ra_rad, &place.dec_rad);
  }
  return place;
}

Frame frame_named_by(std::string_view key) {
  constexpr std::string_view fk5 = "fk5j";
  if (is_one_of(key, "glon glat lgalactic bgalactic")) return {Frame::Kind::galactic};
  if (const std::size_t at = key.find(fk5); at != std::string_view::npos) {
    return fk5_of(parse_number(key.substr(at + fk5.size())));
  }
  return key.ends_with("1950") || key.find("fk4") != std::string_view::npos ? Frame{Frame::Kind::fk4_b1950} : Frame{};
}

Frame frame_of_equinox(double year) {
  if (year == 1950) return {Frame::Kind::fk4_b1950};
  if (year < 1984)
    throw BadText(fmt::format("the equinox {:g} is not supported; convert the positions to J2000", year));
  return fk5_of(year);
}

bool has_q_or_u(const Source& source) {
  const auto is_linear = [](const StokesFlux& flux) { return flux[1] != 0 || flux[2] != 0; };
  return is_linear(source.stokes_jy) || std::ranges::any_of(source.samples, is_linear, &FluxSample::stokes_jy);
}

void convert_to_icrs(const Frame& frame, Source& source) {
  if (frame.kind == Frame::Kind::icrs) return;
  if (has_q_or_u(source)) {
    throw BadText("Q and U are not converted from another frame; turn the sky to ICRS or J2000 first");
  }
  const Direction given = source.direction;
  source.direction = in_icrs(frame, given);
  if (source.shape.major_rad == 0) return;
  const Direction north = in_icrs(frame, {given.ra_rad, given.dec_rad + arcsecond});
  source.shape.position_angle_rad +=
      eraPas(source.direction.ra_rad, source.direction.dec_rad, north.ra_rad, north.dec_rad);
  source.shape.north_at_source = true;
}

}  // namespace fringekit::detail::sky
