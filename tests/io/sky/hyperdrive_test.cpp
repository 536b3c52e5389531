// The expected fluxes are those of hyperdrive's own estimate_at_freq.

#include "io/sky/fixture.hpp"

namespace fringekit::test {
namespace {

class HyperdriveList : public SkyTest {
 protected:
  static std::string point_with(const std::string& flux) {
    return "a:\n- {ra: 10, dec: -27, comp_type: point, flux_type: {" + flux + "}}\n";
  }
};

TEST_F(HyperdriveList, InterpolatesAsHyperdriveDoes) {
  const Source source = only_source(
      point_with("list: [{freq: 2e8, i: 3, v: 1}, {freq: 1e8, i: -1, q: 0.5}, {freq: 1.5e8, i: 4, q: 1, u: 2}]"));
  expect_flux(source, 80e6, {-3, 0.3, -0.8, 0});
  expect_flux(source, 120e6, {1, 0.7, 0.8, 0});
  expect_flux(source, 150e6, {4, 1, 2, 0});
  expect_flux(source, 170e6, {3.5294117647058822, 0.8823529411764706, 1.7647058823529411, 0});
  expect_flux(source, 200e6, {3, 0, 0, 1});
  expect_flux(source, 250e6, {2.4, 0, 0, 0.8});
  expect_flux(only_source(point_with("list: [{freq: 1e8, i: -1}, {freq: 2e8, i: -3}]")), 250e6,
              {-4.272873064374345, 0, 0, 0});
}

TEST_F(HyperdriveList, DrawsAStraightLineToAFluxOfZero) {
  expect_flux(only_source(point_with("list: [{freq: 1e8, i: 0}, {freq: 2e8, i: 3}]")), 150e6, {1.5, 0, 0, 0});
}

TEST_F(HyperdriveList, HasHyperdrivesPowerLaws) {
  const std::string flux = "{freq: 1.5e8, i: 5, q: 1}";
  for (const auto& [text, i] : {std::pair{"list: [" + flux + "]", 3.972089403933046},
                                {"power_law: {si: -0.6, fd: " + flux + "}", 4.207331795423248},
                                {"curved_power_law: {si: -0.6, q: 0.2, fd: " + flux + "}", 4.2775519169350495}}) {
    expect_flux(only_source(point_with(text)), 2e8, {i, i / 5, 0, 0});
  }
}

TEST_F(HyperdriveList, IsAlikeInBlocksWithTagsAndAsJson) {
  const std::string blocks =
      "---\n# A comment\nlobes:\n- ra: 10.0\n  dec: -27.0\n  comp_type:\n    gaussian:\n      maj: 20\n      min: 10\n"
      "      pa: 75\n  flux_type:\n    list:\n    - freq: 1.5e8\n      i: 5\n"
      "- {ra: 11, dec: -28, comp_type: point, flux_type: {power_law: {si: -1, fd: {freq: 1e8, i: 2}}}}\n";
  const Sky sky = read(blocks);
  ASSERT_EQ(sky.sources.size(), 2U);
  const Source& first = sky.sources[0];
  EXPECT_DOUBLE_EQ(first.direction.ra_rad, 10 * degree);
  EXPECT_DOUBLE_EQ(first.direction.dec_rad, -27 * degree);
  EXPECT_DOUBLE_EQ(first.shape.major_rad, 20 * arcsecond);
  EXPECT_DOUBLE_EQ(first.shape.minor_rad, 10 * arcsecond);
  EXPECT_DOUBLE_EQ(first.shape.position_angle_rad, 75 * degree);
  EXPECT_FALSE(first.shape.north_at_source);
  EXPECT_EQ(sky.sources[1].name, "lobes_2");
  EXPECT_EQ(sky.sources[1].patch, "lobes");

  const std::string json =
      R"({"lobes":[{"ra":10,"dec":-27,"comp_type":{"gaussian":{"maj":20,"min":10,"pa":75}},)"
      R"("flux_type":{"list":[{"freq":1.5e8,"i":5}]}},)" +
      std::string(70000, ' ') +
      R"({"ra":11,"dec":-28,"comp_type":"point","flux_type":{"power_law":{"si":-1,"fd":{"freq":1e8,"i":2}}}}]})";
  for (const std::string& text :
       {json, replaced(replaced(blocks, "\n    gaussian:", " !gaussian"), "\n    list:", " !list"),
        "\xEF\xBB\xBF" + replaced(blocks, "\n", "\r\n"), replaced(replaced(blocks, "point", "POINT"), " i:", " I:")}) {
    expect_alike(read(text), sky);
  }
  EXPECT_THAT(warnings.lines(), IsEmpty());
}

TEST_F(HyperdriveList, WarnsOnceOfUnknownKeys) {
  EXPECT_EQ(only_source(point_with("list: [{freq: 1e8, note: [1, {a: b}], i: 2, more: 3}]")).stokes_jy[0], 2);
  EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr("line 2: unknown keys such as 'note' are ignored")));
}

TEST_F(HyperdriveList, NamesTheComponentThatItRefuses) {
  const std::string good = point_with("list: [{freq: 1e8, i: 1}]");
  expect_refusals(
      good + "Fornax A:\n- ",
      {{"comp_type: {disc: {maj: 1}}", "source 'Fornax A', component 1: the type 'disc' is not"},
       {"comp_type: {shapelet: {maj: 1, min: 1, pa: 0}}", "lacks the key 'coeffs'"},
       {"comp_type: {shapelet: {maj: 1, min: 1, pa: 0, coeffs: []}}", "needs one or more coeffs"},
       {"comp_type: {shapelet: {coeffs: [{n1: 101}]}}", "the order 101 is not a whole number from 0 to 100"},
       {"ra: .nan", "sky.txt, line 4, column 7: source 'Fornax A', component 1: '.nan' is not a finite"},
       {"{ra: 1, dec: 2, comp_type: point}", "lacks the key 'flux_type'"},
       {"{ra: 1, ra: 2}", "the key 'ra' comes twice"},
       {"dec: 91", "the angle 91 is beyond 90 degrees"},
       {"comp_type: gaussian", "a gaussian needs maj, min and pa"},
       {"comp_type: {gaussian: {maj: -1, min: 1, pa: 0}}", "needs axes from 0 to 180 degrees"},
       {"flux_type: {list: []}", "there is no flux at any frequency"},
       {"flux_type: {list: [{freq: 0, i: 1}]}", "the frequency 0 Hz is not above 0"},
       {"flux_type: {list: [{freq: 1, i: 1}, {freq: 1, i: 2}]}", "the frequency 1 Hz has two fluxes"},
       {"flux_type: {list: [{freq: 1, i: 1}], power_law: 1}", "'power_law' is a second kind"},
       {"flux_type: {black_body: 1}", "not 'black_body'"},
       {"{ra: &x 1, dec: *x}", "expected a number written out, not an alias"},
       {"{ra: 1, dec: [", "expected a number"},
       {"ra: \"1", "is not valid YAML or JSON"},
       {"note: " + std::string(100000, '['), "nested past the limit of 32 levels"}});
}

using PublicHyperdriveList = PublicDataTest;

TEST_F(PublicHyperdriveList, HasHyperdrivesSums) {
  const Sky sky = read_sky(root / "sky/srclist_pumav3_1090008640_100.yaml");
  EXPECT_EQ(sky.sources.size(), 106U);
  for (const auto& [hz, jy] :
       {std::pair{70e6, 1125.9993054394106}, {151e6, 608.9678940236671}, {300e6, 356.8622938310606}}) {
    double sum = 0;
    for (const Source& source : sky.sources) sum += flux_at(source, hz)[0];
    EXPECT_NEAR(sum, jy, 1e-10) << hz;
  }
}

}  // namespace
}  // namespace fringekit::test
