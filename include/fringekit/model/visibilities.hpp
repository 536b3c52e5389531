#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fringekit/model/geometry.hpp"
#include "fringekit/model/telescope.hpp"

// Whatever a file holds, here uvw is antenna1 - antenna2 and a 1 Jy point gives exp(+2 pi i (ul + vm + w(n - 1))).

namespace fringekit {

enum class FloatWidth { single_precision, double_precision };

/// Products of feeds, or Stokes parameters. With a feed angle of 0, x points north and y east.
/// Where a file has x east and y north, its correlations are read under each other's names.
enum class Correlation { xx, xy, yx, yy, rr, rl, lr, ll, i, q, u, v };

/// The axes that the correlations refer to.
enum class PolarisationFrame {
  unknown,  ///< The column does not say, as those of other programs do not. It is then taken to be on the sky's axes.
  sky,      ///< North and east: the feeds' angles and their parallactic rotation are not in the data.
  feeds,    ///< The feeds, at their angles and turning with their mounts.
  feed_angles  ///< The feeds at their angles from north, without the turning of their mounts.
};

/// What is known of one field in one spectral window before its rows are read.
struct VisibilityHeader {
  Telescope telescope;
  std::optional<Direction> phase_centre;  ///< Empty for a drift scan, whose uvw is east, north and up, with no -1.
  EarthOrientation earth;
  std::int64_t rows = 0;
  std::vector<double> frequency_hz;
  std::vector<double> channel_width_hz;
  std::vector<Correlation> correlations;
  FloatWidth precision = FloatWidth::single_precision;
  std::string history;

  int field = 0;   ///< As the file numbers them.
  int window = 0;  ///< The same. UVH5's windows share their rows, and are read as one if they share correlations too.
  std::string field_name;
  PolarisationFrame polarisation_frame = PolarisationFrame::unknown;
  std::optional<double> exposure_s;  ///< A Measurement Set's EXPOSURE, to write where it is not the integration.
  bool feeds_renamed = false;        ///< Whether the file has x east and y north, so that the names were exchanged.

  std::optional<Direction> pointing;        ///< Where the antennas pointed, if that is not the phase centre.
  std::string spectral_frame = "TOPOCENT";  ///< The frame of `frequency_hz`, as FITS's SPECSYS names it, or empty.

  // A sink is told these in advance, so that it can shape its file or refuse. Readers leave them as they are.

  /// The thermal noise of a baseline of two antennas like this one, in each of the real and imaginary parts. A sample's
  /// variance is the product of its two antennas' values. The axes are (antenna, channel), and either may have one
  /// entry that serves all. A file's weights follow it, unless the blocks bring their own. It is empty without noise.
  std::vector<std::vector<float>> antenna_sigma_jy{};
  bool has_flags = false;               ///< Whether the blocks bring flags. An output that can be resumed must know.
  bool has_row_in_leap_second = false;  ///< Whether a row's time is 23:59:60, which a Measurement Set cannot hold.

  // Readers set these, and sinks pass over them.

  std::string unit = "Jy";   ///< The file's own word, such as "uncalib", if the samples cannot be brought to Jy.
  std::string fault{};       ///< Why the field cannot be used, as a planet cannot. Reading its rows throws this.
  std::string beam_fault{};  ///< Why the file does not tell where the beams point or how the feeds lie, if it does not.
  bool stares_at_zenith = false;  ///< Whether the antennas cannot be steered, although the data have a phase centre.
  std::optional<Direction> tile_pointing{};  ///< Where the tiles of a station pointed, if not where the station did.
};

struct VisibilityRow {
  std::int32_t antenna1 = 0;  ///< An index into the telescope's antennas.
  std::int32_t antenna2 = 0;
  JulianDate time;  ///< The middle of the integration.
  double integration_s = 0;
  Vector3 uvw_m{};
  ApparentCentre centre;  ///< What `uvw_m` was made from.
};

/// A rectangle of rows and channels.
struct BlockRange {
  std::int64_t first_row = 0;
  std::int64_t rows = 0;
  std::int64_t first_channel = 0;
  std::int64_t channels = 0;
};

template <class Real>
struct VisibilityBlock {
  BlockRange range;
  std::vector<VisibilityRow> rows;
  std::vector<std::complex<Real>> vis;  ///< (row, channel, correlation).
  std::vector<float> weight;            ///< The same shape; empty means all 1.
  std::vector<std::uint8_t> flagged;    ///< The same shape; empty means none. A flagged sample may hold NaN.
};

/// Takes `begin`, then blocks that cover every row and channel once, then `finish`.
class VisibilitySink {
 public:
  virtual ~VisibilitySink() = default;
  virtual void begin(const VisibilityHeader& header) = 0;
  virtual void write(const VisibilityBlock<float>& block) = 0;
  virtual void write(const VisibilityBlock<double>& block) = 0;
  virtual void finish() = 0;

  /// Whether a run that was stopped left all these samples. Asked after `begin` and before any `write`.
  /// Their block is then not computed: it comes with its rows and an empty `vis`.
  virtual bool has_samples(const BlockRange& /*range*/) const { return false; }
};

/// Gives any rectangle, any number of times, reusing the storage of what it fills.
class VisibilitySource {
 public:
  virtual ~VisibilitySource() = default;
  virtual const VisibilityHeader& header() const = 0;
  virtual void read_rows(std::int64_t first_row, std::int64_t count, std::vector<VisibilityRow>& rows) = 0;
  virtual void read(const BlockRange& range, VisibilityBlock<float>& block) = 0;
  virtual void read(const BlockRange& range, VisibilityBlock<double>& block) = 0;
};

/// A file's visibilities. The parts share the open file, so only one thread may use them at a time.
struct VisibilitySet {
  /// One for each field and window that has rows, ordered by field and then window. Each numbers its own rows from 0.
  /// A file without rows has one empty part.
  std::vector<std::unique_ptr<VisibilitySource>> parts;
  std::string column;                ///< The one that the parts read.
  std::vector<std::string> columns;  ///< All that hold visibilities. UVH5's `visdata` is called DATA.
};

}  // namespace fringekit
