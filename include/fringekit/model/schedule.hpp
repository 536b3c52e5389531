#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fringekit/model/geometry.hpp"
#include "fringekit/model/observation.hpp"
#include "fringekit/model/visibilities.hpp"

namespace fringekit {

struct Field {
  std::string name;
  Direction centre;  ///< Not read in a drift scan.
};

/// Evenly spaced channels, as an `Observation` has them.
struct SpectralWindow {
  std::string name;
  double first_frequency_hz = 0;
  double channel_width_hz = 0;
  std::int64_t channels = 0;
};

/// Integrations of one field that follow each other without a gap.
struct Scan {
  int field = 0;       ///< An index into the schedule's fields.
  double start_s = 0;  ///< From the observation's start. It need not be a whole number of integrations.
  std::int64_t times = 0;
  std::string intent{};  ///< For a Measurement Set. If it is empty, it is OBSERVE_TARGET#ON_SOURCE.
};

/// Takes the place of an observation's phase centre, field name, number of times and channels.
/// The scans are in order of time and do not overlap, and each of them records every window.
struct Schedule {
  std::vector<Field> fields;
  std::vector<SpectralWindow> windows;
  std::vector<Scan> scans;
};

/// Of all the scans, without the gaps. A gain table that changes with time has an entry for each.
std::int64_t count_times(const std::vector<Scan>& scans);

/// Of all the windows.
std::int64_t count_channels(const std::vector<SpectralWindow>& windows);

/// Throws InputError, naming the field, window or scan, if the schedule cannot be observed. It leaves the directions
/// and the frequencies to the checks that any observation passes.
void check_schedule(const Schedule& schedule, const Observation& observation);

/// The same for all but the windows.
void check_scans(const Schedule& schedule, const Observation& observation);

/// A sink that keeps fields, windows and scans apart. The header that it gets has the first scan's field, the rows of
/// each scan in turn, and the channels of each window in turn. Every block lies within one scan and one window.
class ScheduleSink : public VisibilitySink {
 public:
  /// It is called before `begin`, unless the observation has no schedule.
  virtual void set_schedule(const Schedule& schedule) = 0;
};

}  // namespace fringekit
