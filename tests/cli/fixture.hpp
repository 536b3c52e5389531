#pragma once

#include "io/text/fixture.hpp"

namespace fringekit::test {

/// Four dishes follow a 2 Jy point at the phase centre.
inline constexpr const char* small_configuration = R"([telescope]
layout = "dishes.txt"
longitude_deg = 21
latitude_deg = -31.0
height_m = 1000

[sky]
files = ["field.txt"]

[observation]
ra_deg = 150.0
dec_deg = -45.0
start = 2024-03-01T20:00:00Z
integration_s = 600.0
times = 5
first_frequency_hz = 1.0e9
channel_width_hz = 1.0e6
channels = 3
)";

/// Its folder holds run.toml and the two files that it names.
class ObservationTest : public TextTest {
 protected:
  static constexpr int input_files = 3;

  void SetUp() override {
    write("run.toml", small_configuration);
    write("dishes.txt", "0 0 0\n300 0 0\n0 400 0\n-120 90 0\n");
    write("field.txt", "Format = Name, Type, Ra, Dec, I\ncentre, POINT, 10:00:00, -45.00.00, 2\n");
  }
};

}  // namespace fringekit::test
