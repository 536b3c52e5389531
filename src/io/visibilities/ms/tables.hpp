#pragma once

#include <casacore/casa/Arrays/Vector.h>
#include <casacore/casa/Exceptions/Error.h>
#include <casacore/casa/OS/Path.h>
#include <casacore/tables/DataMan/TSMOption.h>
#include <casacore/tables/Tables/ArrayColumn.h>
#include <casacore/tables/Tables/ScalarColumn.h>
#include <casacore/tables/Tables/Table.h>
#include <casacore/tables/Tables/TableDesc.h>
#include <casacore/tables/Tables/TableRecord.h>

#include <algorithm>
#include <string>

#include "astro/mjd.hpp"
#include "fringekit/core/error.hpp"
#include "io/visibilities/headers.hpp"
#include "io/visibilities/visibility_file.hpp"

// What the files that use casacore share. They, and all that they include, are C++17.

namespace fringekit::detail::ms {

using casacore::ArrayColumn;
using casacore::IPosition;
using casacore::ScalarColumn;
using casacore::Slicer;
using casacore::Table;

/// As casacore's Stokes numbers them.
inline constexpr CorrelationCodes correlation_codes{9, 10, 11, 12, 5, 6, 7, 8, 1, 2, 3, 4};

/// casacore's and FITS's names for the frames of frequencies, in the order of casacore's numbers for them.
inline constexpr std::array<std::pair<const char*, const char*>, 9> spectral_frames{{{"REST", "SOURCE"},
                                                                                     {"LSRK", "LSRK"},
                                                                                     {"LSRD", "LSRD"},
                                                                                     {"BARY", "BARYCENT"},
                                                                                     {"GEO", "GEOCENTR"},
                                                                                     {"TOPO", "TOPOCENT"},
                                                                                     {"GALACTO", "GALACTOC"},
                                                                                     {"LGROUP", "LOCALGRP"},
                                                                                     {"CMB", "CMBDIPOL"}}};
inline constexpr double day_s = 86400;
inline constexpr const char* frame_keyword = "FRINGEKIT_POLARISATION_FRAME";

template <class Container>
std::int64_t size_of(const Container& values) {
  return static_cast<std::int64_t>(values.size());
}

/// As casacore knows it.
inline casacore::String table_name(const std::filesystem::path& path) {
  return casacore::Path(std::filesystem::weakly_canonical(path).string()).absoluteName();
}

inline IPosition cell_shape(const VisibilityHeader& header) {
  return {size_of(header.correlations), size_of(header.frequency_hz)};
}

/// Bounds the tiles that a column keeps in memory.
inline casacore::TSMOption tile_cache() {
  constexpr int mebibytes = 8;
  return {casacore::TSMOption::Cache, 0, mebibytes};
}

/// (correlation, channel, row), of about 128 KiB of visibilities.
inline IPosition tile_shape(std::int64_t correlations, std::int64_t channels, std::int64_t rows) {
  constexpr std::int64_t samples = 1 << 14;
  // Equal tiles leave little of the last one empty.
  const std::int64_t across = (channels * correlations + samples - 1) / samples;
  const std::int64_t width = (channels + across - 1) / across;
  return {correlations, width, std::clamp<std::int64_t>(samples / (correlations * width), 1, rows)};
}

/// Runs `work`, and turns casacore's exceptions into a `Fault` of one line that starts with `context`.
template <class Fault, class Work>
auto translated(const std::string& context, Work work) {
  try {
    return work();
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {  // Its arrays' errors have no base of their own.
    const std::string cause = error.what();
    // After a write that fell short, it quotes the error of some earlier call.
    if (cause.find("write error") != std::string::npos || cause.find("PWRITE") != std::string::npos) {
      throw Fault(context + ": the disk or a quota may be full");
    }
    // It may quote a damaged file's bytes.
    const auto line_end = std::find_if(cause.begin(), cause.end(), [](unsigned char byte) { return byte < ' '; });
    throw Fault(context + ": " + std::string(cause.begin(), line_end).substr(0, 1000));
  }
}

inline Slicer row_slicer(const RowRun& run) {
  return {IPosition{run.first}, IPosition{run.count}, IPosition{run.stride}};
}

/// A casacore array on the caller's memory. Arrays that are written from are not changed.
template <class T>
casacore::Array<T> array_on(const T* values, const IPosition& shape) {
  return {shape, const_cast<T*>(values), casacore::SHARE};
}

inline std::string text_keyword(const casacore::RecordInterface& keywords, const std::string& name) {
  const bool present = keywords.isDefined(name) && keywords.dataType(name) == casacore::TpString;
  return present ? keywords.asString(name) : "";
}

}  // namespace fringekit::detail::ms
