#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <memory>
#include <variant>
#include <vector>

#include "fringekit/model/geometry.hpp"

// Every beam is a voltage pattern. A dish's is given in its own frame, as direction cosines about its axis: m points
// along the mount's "up" and l a quarter turn from it, so that they are north and east when the dish is not turned.

namespace fringekit {

/// No beam and no feed rotation.
struct NoBeam {};

/// A response of 1 in every direction, from feeds that turn with the mount.
struct IsotropicBeam {};

/// A round beam whose width goes as 1 / frequency.
struct GaussianBeam {
  double fwhm_rad = 0;  ///< Of the power pattern, at the reference frequency.
  double reference_frequency_hz = 0;
};

/// OSKAR's "Gaussian beam": exp(-4 ln 2 sin^2(angle) / sin^2(width)), and 0 below the antenna's horizon.
struct OskarGaussianBeam {
  double voltage_fwhm_rad = 0;
  double reference_frequency_hz = 0;  ///< The width goes as 1 / frequency, or is constant if this is 0.
  bool normalise_at_centre = true;    ///< Where it is steered away, it is divided by its value at the phase centre.
};

/// A uniformly lit disc, less a central blockage. It is 0 behind the dish.
struct AiryBeam {
  double diameter_m = 0;
  double blockage_diameter_m = 0;
};

/// An elliptical cosine taper for each feed, as MeerKAT's katbeam defines it. It is 0 behind the dish.
struct CosineTaperBeam {
  struct Lobe {
    std::array<double, 2> squint_rad{};  ///< Of its peak, along l and m.
    std::array<double, 2> fwhm_rad{};    ///< Of the power pattern, along l and m.
  };

  std::vector<double> frequency_hz;        ///< Increasing. Between them lobes are linear, and beyond them constant.
  std::vector<std::array<Lobe, 2>> lobes;  ///< (frequency, feed).
};

/// A voltage pattern tabulated in the antenna's frame.
struct TabulatedBeam {
  std::int64_t l_samples = 0;
  std::int64_t m_samples = 0;
  int correlations = 0;                      ///< 1: both feeds alike; 2: the diagonal; 4: a 2 x 2 matrix by rows.
  std::array<double, 2> l_extent{};          ///< Of the first and last samples; may descend.
  std::array<double, 2> m_extent{};          ///< The same for m.
  std::vector<double> frequency_hz;          ///< Of the planes, increasing.
  std::vector<std::complex<double>> values;  ///< (l, m, plane, correlation).
};

/// The far field of an antenna that is fixed to the ground, in the horizon frame of the array's centre, or of each
/// antenna if the array spans continents. It is linear between samples on every axis, and its planes must cover the
/// band to within 1 %. It is 0 below the horizon, and below its last zenith angle if that is more than one step above
/// the horizon. After the last azimuth, one step on, comes the first.
struct FieldBeam {
  std::int64_t azimuths = 0;
  std::int64_t zenith_angles = 0;
  double first_azimuth_rad = 0;  ///< From east towards north.
  double azimuth_step_rad = 0;
  double first_zenith_angle_rad = 0;
  double zenith_angle_step_rad = 0;
  std::vector<double> frequency_hz;  ///< Of the planes, increasing; one is enough.

  /// (plane, zenith angle, azimuth, feed, component): two feeds, and the components along increasing zenith angle and
  /// increasing azimuth. These are the conjugates of pyuvdata's values, which go with UVH5's sign of the phase.
  std::vector<std::complex<double>> values;
  double feed_angle_rad = 0;  ///< Of the first feed, from north through east. It is recorded, and turns nothing.
};

/// The far field of one feed at one frequency, as a sum of spherical waves. docs/stations.md has the formula.
struct SphericalWaves {
  /// The coefficient of degree l and order m is at l (l + 1) + m - 1, so that degrees up to L have L (L + 2).
  std::vector<std::complex<double>> te;
  std::vector<std::complex<double>> tm;
};

/// A kind of element whose pattern was computed or measured. A channel takes the nearest frequency.
struct NumericalElement {
  std::vector<double> frequency_hz;  ///< Increasing.
  std::vector<SphericalWaves> x;     ///< One for each frequency.
  std::vector<SphericalWaves> y;     ///< The same. If empty, the y feed has the x feed's pattern, turned like a dipole.
};

/// A row of a station's layout: an antenna element, or a tile of them.
struct StationElement {
  Vector3 position_m{};  ///< East, north and up from the centre of its station or tile, as the beamformer knows it.
  Vector3 position_error_m{};              ///< The true position less that one.
  std::complex<double> weight = 1;         ///< Apodisation times gain.
  double cable_error_m = 0;                ///< Turns the phase by -2 pi length / wavelength.
  std::array<double, 2> feed_angle_rad{};  ///< Turns the x and y dipoles from east towards north. Not read for a tile.
  int type = 0;                            ///< Which of its layout's `patterns` it has. Not read for a tile.
};

struct StationLayout {
  std::vector<StationElement> elements;  ///< One at least.
  std::vector<StationLayout> tiles;      ///< What the elements are made of: nothing, one layout for all, or one each.

  /// The same rows as the y feed has them, if their positions, weights or cables differ from the x feed's.
  std::vector<StationElement> y_elements{};

  /// One for each type of element, or none. An element without one has the station's `ElementPattern`.
  std::vector<std::shared_ptr<const NumericalElement>> patterns{};
};

enum class ElementKind {
  dipole,
  isotropic,
  short_dipole  ///< Its response is 1 at right angles to it, at every frequency.
};
enum class ElementTaper { none, cosine, gaussian };

/// Unturned, the x dipole lies east-west and the y dipole north-south.
struct ElementPattern {
  ElementKind kind = ElementKind::dipole;
  double dipole_length = 0.5;  ///< In wavelengths, unless the next is set.
  bool length_in_metres = false;
  bool normalise = false;  ///< Divides by the root mean square at the zenith.
  bool swap_xy = false;
  ElementTaper taper = ElementTaper::none;
  double cosine_power = 1;       ///< cos(zenith angle)^power.
  double gaussian_fwhm_rad = 0;  ///< Of the voltage, about the zenith.
  double ground_height_m = 0;    ///< Of a dipole above a conducting plane; 0 if there is none.
};

/// A station that is steered to the phase centre. It is 0 below its horizon, and everywhere while the centre is.
struct ApertureArray {
  StationLayout layout;
  ElementPattern element;
  bool divide_by_elements = false;  ///< Each level's sum is divided by its number of elements.
  bool normalise_at_centre = true;  ///< The finished beam is divided by its root mean square at the phase centre.
  bool steered = true;              ///< If false, it follows nothing, and only its elements' cables point it.
};

/// Points a station's beam, or some of its tiles, away from the phase centre.
struct Steering {
  /// The row of the station's layout, the row of that tile's layout, and so on, with -1 for every row. If it is empty,
  /// the whole station is meant. All that lies below what it names is pointed too.
  std::vector<int> tile;
  bool tracks = true;        ///< The two angles are right ascension and declination, and not azimuth and elevation.
  double longitude_rad = 0;  ///< An azimuth runs from north through east.
  double latitude_rad = 0;
};

using Beam = std::variant<NoBeam, IsotropicBeam, GaussianBeam, OskarGaussianBeam, AiryBeam, CosineTaperBeam,
                          TabulatedBeam, FieldBeam, ApertureArray>;

}  // namespace fringekit
