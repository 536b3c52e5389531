// fringekit::io supplies the readers, sinks and sources of files. With them the pipeline does what the program does:
// a layout and a component list become UVH5, and that becomes FITS and a picture, all in the working directory.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fringekit/io.hpp>
#include <fringekit/model.hpp>
#include <fringekit/pipeline.hpp>
#include <fstream>

namespace fk = fringekit;

int main() {
  const fk::Runtime runtime;
  constexpr double degree = fk::pi / 180;
  std::ofstream("08_layout.csv") << "name,east,north,up\n"
                                    "A,0,0,0\nB,310,40,0\nC,-120,450,0\nD,-520,-170,0\nE,190,-640,0\nF,730,380,0\n";
  std::ofstream("08_sky.txt") << "Format = Name, Type, Ra, Dec, I\n"
                                 "north, POINT, 14:00:00, -62.55.00, 3\n";

  fk::Simulation simulation;
  fk::LayoutOptions layout;
  layout.site = fk::Geodetic{21.44 * degree, -30.71 * degree, 1050};
  simulation.telescope = fk::read_layout("08_layout.csv", layout);
  simulation.sky = fk::read_sky("08_sky.txt");
  simulation.observation = {.phase_centre = {210 * degree, -63 * degree},
                            .start = fk::to_julian_date({2024, 3, 1, 0, 0, 0}),
                            .integration_s = 120,
                            .times = 120,
                            .first_frequency_hz = 1e9,
                            .channel_width_hz = 4e6,
                            .channels = 8,
                            .smearing = false,
                            .earth = {}};
  constexpr bool overwrite = true;
  fk::simulate(simulation, *fk::create_visibilities("08_visibilities.uvh5", overwrite));

  fk::ImageWriter writer("08_image.fits", "08_image.png", overwrite);
  const fk::ImageSettings settings{.size = 128, .pixel_rad = 10 * degree / 3600};
  const fk::SkyImage image = fk::make_image(*fk::open_visibilities("08_visibilities.uvh5").parts.at(0), settings).image;
  writer.write(image);

  const auto peak = std::max_element(image.pixels.begin(), image.pixels.end());
  const long pixels_north = (peak - image.pixels.begin()) / image.width - image.height / 2;
  std::printf("08_image.png peaks at %.2f Jy/beam, %ld pixels north; expected 3 and 30\n", *peak, pixels_north);
  return pixels_north == 30 && std::abs(*peak - 3) < 0.06 ? 0 : 1;
}
