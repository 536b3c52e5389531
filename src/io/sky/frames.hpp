#pragma once

#include <string_view>

#include "fringekit/model/sky.hpp"

namespace fringekit::detail::sky {

/// The coordinates that a table gives its positions in.
struct Frame {
  enum class Kind { icrs, fk5, fk4_b1950, galactic };
  Kind kind = Kind::icrs;
  double equinox = 2000;  ///< The Julian year of FK5.

  bool operator==(const Frame&) const = default;
};

/// The frame that a coordinate's name ends in, as in `rab1950` or `decfk5j1975.000`. J2000 is taken for ICRS.
Frame frame_named_by(std::string_view key);

/// As FITS has it, 1950 is FK4's and a year from 1984 on is FK5's. Throws BadText for any other.
Frame frame_of_equinox(double year);

Direction in_icrs(const Frame& frame, Direction place);

bool has_q_or_u(const Source& source);
/// Moves a source to ICRS, and turns its shape with it. Throws BadText if it has Q or U.
void convert_to_icrs(const Frame& frame, Source& source);

}  // namespace fringekit::detail::sky
