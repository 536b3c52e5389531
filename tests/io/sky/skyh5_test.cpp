// The files in data/ were written by pyradiosky 1.1.2 from random values. The group Expected, added to each, holds what
// its at_frequencies, healpix_to_point and kelvin_to_jansky give, and astropy's ICRS positions.

#include "fringekit/astro/projection.hpp"
#include "io/hdf5/file.hpp"
#include "io/sky/fixture.hpp"

namespace fringekit::test {
namespace {

namespace hdf5 = detail::hdf5;

const std::filesystem::path samples = FRINGEKIT_SKY_DATA;

double separation_rad(const Direction& a, const Direction& b) {
  const auto [l, m, n] = direction_cosines(a, b);
  return std::atan2(std::hypot(l, m), n);
}

class Skyh5 : public SkyTest {
 protected:
  static void expect_pyradiosky(const std::string& name, double position_tolerance_rad = 1e-12) {
    SCOPED_TRACE(name);
    const Sky sky = read_sky(samples / name);
    const hdf5::File file = hdf5::File::open(samples / name);
    const auto frequency_hz = file.dataset("Expected/frequency_hz").finite_values();
    const auto position = file.dataset("Expected/ra_dec_rad").finite_values();
    const auto stokes = file.dataset("Expected/stokes_jy").finite_values();
    ASSERT_EQ(2 * sky.sources.size(), position.size());
    const double* flux = stokes.data();
    for (std::size_t k = 0; k < sky.sources.size(); ++k) {
      EXPECT_LT(separation_rad(sky.sources[k].direction, {position[2 * k], position[2 * k + 1]}),
                position_tolerance_rad);
      for (const double hz : frequency_hz) {
        expect_flux(sky.sources[k], hz, {flux[0], flux[1], flux[2], flux[3]});
        flux += 4;
      }
    }
  }

  /// The message for a sample in which `change` has replaced one dataset.
  template <class Change>
  std::string refusal_of(const std::string& sample, const char* dataset, const Change& change) const {
    const auto path = write(sample, bytes_of(samples / sample));
    {
      const hdf5::Handle file(H5Fopen(path.c_str(), H5F_ACC_RDWR, H5P_DEFAULT));
      const auto patch = folder / "patch.h5";
      hdf5::File replacement = hdf5::File::create(patch, "patch");
      change(replacement, "new");
      replacement.close();
      EXPECT_GE(H5Ldelete(file, dataset, H5P_DEFAULT), 0);
      const hdf5::Handle from(H5Fopen(patch.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
      EXPECT_GE(H5Ocopy(from, "new", file, dataset, H5P_DEFAULT, H5P_DEFAULT), 0);
    }
    return refusal([&] { read_sky(path); });
  }
};

auto text(const char* value) {
  return [=](hdf5::File& file, const char* name) { file.put_text(name, value); };
}

auto numbers(const std::vector<double>& values) {
  return [=](hdf5::File& file, const char* name) { file.put_list(name, values); };
}

/// A dataset that has one value stored, however large it claims to be.
auto sparse(const hdf5::Shape& shape) {
  return [=](hdf5::File& file, const char* name) {
    const double one = 1;
    file.add(name, hdf5::Element::float64, shape, {{1, 1, 1}, 0.0}).write({{0, 0, 0}, {1, 1, 1}}, &one);
  };
}

TEST_F(Skyh5, HasPyradioskysPoints) {
  expect_pyradiosky("spectral_index.skyh5");
  // FK5, and the Galactic frame that astropy ties to it, lie within 0.035 arcseconds of ICRS and of ERFA's.
  expect_pyradiosky("flat_fk5.skyh5", 0.035 * arcsecond);
  expect_pyradiosky("galactic_points.skyh5", 0.035 * arcsecond);
  const Source source = read_sky(samples / "flat_fk5.skyh5").sources.at(2);
  EXPECT_EQ(source.name, "s2");
  EXPECT_EQ(source.patch, "b");
  EXPECT_THAT(warnings.lines(), IsEmpty());
}

TEST_F(Skyh5, BridgesGapsAsPyradioskyDoes) {
  expect_pyradiosky("subband_gaps.skyh5");
  EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr("hold NaN are bridged from the others (such components: 4)")));
}

TEST_F(Skyh5, HasPyradioskysMaps) {
  expect_pyradiosky("ring_subband.skyh5");
  expect_pyradiosky("ring_index.skyh5");
  expect_pyradiosky("nested_galactic.skyh5", 0.035 * arcsecond);
  EXPECT_THAT(warnings.lines(), IsEmpty());
}

TEST_F(Skyh5, HasNoFluxWherePyradioskyHasNone) {
  const auto refusal_at = [](const char* name, double hz) {
    return refusal([&] { flux_at(read_sky(samples / name).sources.at(0), hz); });
  };
  EXPECT_THAT(refusal_at("galactic_points.skyh5", 1.5e8), HasSubstr("source 's0' has no flux at 150000000 Hz"));
  EXPECT_THAT(refusal_at("ring_subband.skyh5", 99e6), HasSubstr("only within its 5 frequencies from 100000000 to"));
}

TEST_F(Skyh5, RefusesWhatItWouldMisread) {
  const std::string points = "spectral_index.skyh5";
  const std::string map = "nested_galactic.skyh5";
  EXPECT_THAT(refusal_of(points, "Header/skycoord/frame", text("fk4")), HasSubstr("the frame 'fk4'"));
  EXPECT_THAT(refusal_of("flat_fk5.skyh5", "Header/skycoord/equinox", text("J1975.000")), HasSubstr("fk5 of J1975"));
  EXPECT_THAT(refusal_of("ring_subband.skyh5", "Header/hpx_frame/frame", text("galactic")),
              HasSubstr("component 'pixel0': has Q or U in Galactic coordinates"));
  EXPECT_THAT(refusal_of(points, "Header/component_type", text("shapelet")), HasSubstr("'shapelet' are not modelled"));
  EXPECT_THAT(refusal_of(points, "Header/spectral_type", text("curved")), HasSubstr("'curved' is not modelled"));
  EXPECT_THAT(refusal_of(points, "Header/spectral_index", numbers({0, NAN, 0})),
              HasSubstr("component 's1': has a spectral index of nan"));
  EXPECT_THAT(refusal_of(points, "Header/spectral_index", numbers({0, 0})), HasSubstr("expected 3 values"));
  EXPECT_THAT(refusal_of(points, "Header/skycoord/ra", numbers({0, 0, 0})), HasSubstr("has the unit ''"));
  EXPECT_THAT(refusal_of(map, "Header/nside", numbers({3})), HasSubstr("expected a power of 2"));
  EXPECT_THAT(refusal_of(map, "Header/nside", numbers({2})), HasSubstr("'pixel191': is not a pixel"));
  EXPECT_THAT(refusal_of(map, "Header/hpx_order", text("spiral")), HasSubstr("expected ring or nested"));
  EXPECT_THAT(refusal_of(map, "Data/stokes", numbers({1})), HasSubstr("expected (4, frequencies, components)"));
  EXPECT_THAT(refusal([&] { read(bytes_of(samples / map).substr(0, 5000)); }), HasSubstr("sky.txt: cannot be read"));
}

TEST_F(Skyh5, RefusesAHugeSkyBeforeAllocatingIt) {
  for (const auto& [shape, message] : {std::pair{hdf5::Shape{4, 1, 2'147'483'648}, "limit of 2147483647 sources"},
                                       {{4, 65'537, 1}, "limit of 65536 frequencies"},
                                       {{4, 1000, 4'000'001}, "limit of 4000000000 tabulated fluxes"}}) {
    EXPECT_THAT(refusal_of("ring_index.skyh5", "Data/stokes", sparse(shape)), HasSubstr(message));
  }
}

using PublicSkyh5 = PublicDataTest;

TEST_F(PublicSkyh5, HasPyradioskysValues) {
  const Sky sky = read_sky(root / "sky/gsm_icrs.skyh5");
  ASSERT_EQ(sky.sources.size(), 768U);
  double sum = 0;
  for (const Source& source : sky.sources) sum += flux_at(source, 150e6)[0];
  EXPECT_NEAR(sum / 3636365.046888537, 1, 1e-12);
  EXPECT_NEAR(flux_at(sky.sources[100], 150e6)[0], 2440.3542173738883, 1e-9);
  EXPECT_LT(separation_rad(sky.sources[100].direction, {3.7025913417308276, 0.8402225818983441}), 1e-14);
  EXPECT_THAT(refusal([&] { read_sky(root / "sky/gleam_50srcs.vot"); }), HasSubstr("is a VOTable"));
}

}  // namespace
}  // namespace fringekit::test
