#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "fringekit/model/visibilities.hpp"

namespace fringekit {

/// Whether Stokes I is the average of XX and YY, as in the library, or their sum. The same goes for RR and LL.
enum class PolConvention { unstated, average, sum };

/// What gives the Earth's rotation in a drift scan that has both times and sidereal times.
enum class SiderealTime {
  checked,  ///< The sidereal times, which are refused if they are more than a second from the times.
  file,     ///< The sidereal times, whatever they are.
  utc       ///< The times.
};

/// Settles what a file leaves open.
struct ReadOptions {
  PolConvention pol_convention = PolConvention::unstated;  ///< It is refused if the file states the other one.
  SiderealTime sidereal_time = SiderealTime::checked;
  bool assume_jy = false;  ///< Takes samples as Jy where their unit, such as "uncalib", cannot be converted.
  /// The frame in which the caller will take the samples, if it is not the column's own.
  PolarisationFrame polarisation_frame = PolarisationFrame::unknown;
  bool separate_windows = false;  ///< Makes a part of each of UVH5's spectral windows, which are otherwise read as one.
};

/// Opens UVH5 or a Measurement Set, whichever `path` is, and reads the headers now and the rows on demand.
/// An empty `column` stands for CORRECTED_DATA where there is one, and else for DATA.
/// Throws InputError if the file is damaged or not supported, or if the column is missing or was left unfinished.
VisibilitySet open_visibilities(const std::filesystem::path& path, const std::string& column = "",
                                const ReadOptions& options = {});

/// A sink whose file appears at `path` on `finish`, in the format of its ending: `.uvh5` or `.ms`.
/// Destroyed before that, it leaves nothing behind.
/// Throws InputError if `path` cannot be written, or exists and `overwrite` is false.
std::unique_ptr<VisibilitySink> create_visibilities(const std::filesystem::path& path, bool overwrite);

}  // namespace fringekit
