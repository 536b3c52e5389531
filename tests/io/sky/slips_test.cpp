// Skies that would parse, but not as their authors meant.

#include "io/sky/fixture.hpp"

namespace fringekit::test {
namespace {

using SkySlips = SkyTest;

TEST_F(SkySlips, AFrequencyInMegahertzIsRefusedInEveryFormat) {
  for (const char* text :
       {"Format = Name, Ra, Dec, I, SpectralIndex, ReferenceFrequency='150'\na, 0, 0, 1, [-0.7]\n",
        "Format = RaD, DecD, I, Q, ref_freq, rm\n0, 0, 1, 0.5, 1.4, 3\n",
        "Format = RaD, DecD, I, ref_freq\n0, 0, [1, 2], [100, 200]\n", "20.5 -30 1 0 0 0 150 -0.7\n",
        "ra dec flux freq alpha\n20 -30 1 1400 -0.7\n", "#format: name ra_d dec_d i spi freq0\na 20 -30 1 -0.7 1400\n",
        "a: [{ra: 1, dec: 2, comp_type: point, flux_type: {list: [{freq: 150, i: 1}]}}]\n"}) {
    EXPECT_THAT(refusal([&] { read(text); }), HasSubstr("as if it were in MHz or GHz")) << text;
  }
  expect_refusals("", {{"ra dec flux freq_MHz alpha\n20 -30 1 150e6 -0.7\n", "is not a radio frequency"}});
}

TEST_F(SkySlips, AMisspeltColumnIsRefused) {
  for (const char* name : {"SpectralIndx", "SpectarlIndex", "ReferenceFrequncy", "MajorAxs", "Orientaton",
                           "LogarithmicS", "RotationMesure", "PolarizationAngel"}) {
    expect_refusals("Format = Name, Type, Ra, Dec, I, ", {{name, "looks like a misspelling"}});
  }
  expect_refusals("", {{"Format = Ra, Dec, I, SpectralIndices", "looks as if it would change the sources"},
                       {"Format = Ra, Dec, I, alpha, curvature", "looks as if it would change the sources"},
                       {"Format = Ra, Dec, I, flux_unit", "looks as if it would change the sources"},
                       {"#format: ra_d dec_d i spix freq0\n", "column 4 (spix): is not one of Tigger's"},
                       {"#format: ra_d dec_d i emaj emin\n", "is not one of Tigger's"},
                       {"a: [{ra: 1, dec: 2, comp_type: point, flux_type: {power_law: {si: 1, q: 2}}}]",
                        "the key 'q' is unknown here"}});
}

TEST_F(SkySlips, AnUnknownColumnThatCompletesASourceIsRefused) {
  for (const char* names : {"freq index x", "freq aplha x", "bmaj bmin bpa", "mjor mnor pa", "major minor phi"}) {
    EXPECT_THAT(refusal([&] { read(std::string("ra dec flux ") + names + "\n150 -45 1 3 2 1\n"); }),
                HasSubstr("looks as if it would change the sources"))
        << names;
  }
  EXPECT_EQ(only_source("index ra dec flux freq size_flag\n7 150 -45 2 1e8 1\n").stokes_jy[0], 2);
}

TEST_F(SkySlips, ACommentThatContradictsTheReadingIsRefused) {
  for (const auto& [comment, message] : Refusals{{"flux: mJy", "is not the unit"},
                                                 {"unit=mJy", "is not the unit"},
                                                 {"Flux in mJy/beam", "is not the unit"},
                                                 {"fluxes in millijanskys at 150", "is not the unit"},
                                                 {"fluxes (mJy) were measured by NVSS", "is not the unit"},
                                                 {"Positions are B1950", "another frame"},
                                                 {"Coordinates: Galactic", "another frame"},
                                                 {"ra dec log_flux", "must name a column I"},
                                                 {"l m flux", "offsets, pixels"},
                                                 {"RA Dec (B1950) flux", "in different frames"},
                                                 {"ra_app dec_app flux", "apparent places"},
                                                 {"ra_offset dec_offset flux", "offsets, pixels"}}) {
    expect_refusals("# " + comment, {{"\n15 -45 1.5\n", message}});
  }
}

TEST_F(SkySlips, AHarmlessCommentChangesNothing) {
  for (const std::string sky :
       {"150 -45 1.5\n", "150 -45 1.5 0 0 0 1e8 -0.7 0 60 30 10\n", "# ra dec flux\n150 -45 1.5\n",
        "Format = Name, Type, Ra, Dec, I\na, POINT, 10:00:00, -45.00.00, 1.5\n",
        "#format: ra_d dec_d i\n150 -45 1.5\n"}) {
    const Sky expected = read(sky);
    for (const std::string comment :
         {"Sky model (mJy sources removed)", "Faint (mJy) population", "Sources above 10 mJy",
          "Field size in degrees: about five", "LST range (hours)", "Hour angle in hours", "Band (MHz): 100-200",
          "Flux limit in mJy", "Sorted by dec then ra; flux from NVSS", "Converted from B1950",
          "Galactic plane excluded"}) {
      const std::string text = std::string("# ").append(comment).append("\n").append(sky);
      SCOPED_TRACE(text);
      expect_alike(read(text), expected);
    }
  }
  EXPECT_EQ(only_source("# ra dec flux (all point sources)\n150 -45 2\n").stokes_jy[0], 2);
  EXPECT_EQ(only_source("# name h m s d m s I Q U V\nP1 10 0 0 -45 0 0 2 0 0 0\n").stokes_jy[0], 2);
  expect_refusals("# pos1 pos2 flux_mJy\n# 151 -44 20\n", {{"150 -45 1500\n", "line 1: column 3 (flux_mJy)"}});
  EXPECT_EQ(only_source("# ra dec flux\n# all in degrees\n150 -45 2\n").stokes_jy[0], 2);
  EXPECT_EQ(
      only_source("# ra dec I Q U V nu_0 a0 RM fwhm1 fwhm2 angle\n1 2 3 0 0 0 1e8 -1 0 60 30 10\n").shape.minor_rad,
      30 * arcsecond);
  EXPECT_EQ(only_source("# Reference frequency: 1.4 GHz (L band)\nra dec flux\n150 -45 2\n").reference_frequency_hz,
            1.4e9);
}

TEST_F(SkySlips, SourcesThatOnlyShareAPlaceAndAFluxAreKept) {
  const auto first = write("first.osm", "150 -45 1 0.5 0 0 1e8 -0.7 10 60 30 10\n");
  for (const char* rest :
       {"2e8 -0.7 10 60 30 10", "1e8 -0.7 20 60 30 10", "1e8 -0.7 10 60 20 10", "1e8 -0.7 10 60 30 100"}) {
    EXPECT_EQ(read_skies({first, write("second.osm", std::string("150 -45 1 0.5 0 0 ") + rest)}).sources.size(), 2U);
  }
}

TEST_F(SkySlips, WhatDp3AndOskarReadDifferentlyIsRefused) {
  expect_refusals(
      "Format = Name, Type, Ra, Dec, I, Q, PolarizedFraction, PolarizationAngle, RotationMeasure, MajorAxis, "
      "MinorAxis\n",
      {{"a, POINT, 0, 0, 1, , 0.5, 45, 2", "looks like degrees; convert it or, for OSKAR's meaning, set sky.dialect"},
       {"a, POINT, 0, 0, 1, , 0.5, 1", "needs a RotationMeasure"},
       {"a, POINT, 0, 0, 1, , 50, 1, 2", "not a percentage"},
       {"a, POINT, 0, 0, 1, 0.1, 0.5, 1, 2", "stands beside Q and U"},
       {"a, , 0, 0, 1, , , , , 60, 10", "DP3 takes a row without a Type for a point"}});
}

TEST_F(SkySlips, AListWithSizesAndNoColumnOfTypesHasGaussians) {
  EXPECT_EQ(only_source("Format = Name, Ra, Dec, I, MajorAxis, MinorAxis\nblob, 0, 0, 1, 60, 10\n").shape.major_rad,
            60 * arcsecond);
}

TEST_F(SkySlips, ASourceInTwoFilesIsRefused) {
  const std::string list = "Format = Name, Type, Ra, Dec, I\na, POINT, 10:00:00, -45.00.00, 2\n";
  const auto first = write("first.txt", list);
  std::filesystem::create_symlink(first, folder / "link.txt");
  for (const auto& second : {first, folder / "link.txt", write("copy.txt", replaced(list, "\n", "\r\n")),
                             write("more.osm", "20 -30 1\n150 -45 2\n")}) {
    EXPECT_THAT(refusal([&] { read_skies({first, second}); }), HasSubstr("is also in " + first.string())) << second;
  }
  expect_refusals(list, {{list, "line 3: source 'a' is also in"}});
  EXPECT_EQ(read_skies({first, write("fainter.txt", replaced(list, ", 2", ", 1"))}).sources.size(), 2U);
}

TEST_F(SkySlips, ListsWithAndWithoutThePrimaryBeamAreOneSky) {
  std::string list = "Format = Name, Type, Ra, Dec, I\n";
  for (int k = 10; k < 30; ++k)
    list += replaced("s0cN, POINT, 10:00:N, -45.00.00, FLUX\n", "N,", std::to_string(k) + ",");
  const std::vector paths{write("sources.txt", replaced(list, "FLUX", "1")),
                          write("pb.txt", replaced(list, "FLUX", "2"))};
  EXPECT_THAT(refusal([&] { read_skies(paths); }), HasSubstr("would count twice"));
}

TEST_F(SkySlips, PositionsInAnotherUnitAreToldByThePhaseCentre) {
  SkyOptions options;
  options.field_centre = Direction{30 * degree, -45 * degree};
  const auto outcome = [&](const char* text) {
    return refusal([&] { read_skies({write("sky.txt", text)}, options); });
  };
  EXPECT_THAT(outcome("0.52 -0.78 1\n"), HasSubstr("if they are in radians"));
  EXPECT_THAT(outcome("# id ra dec flux\n1 2.01 -45 1\n"), HasSubstr("if they are in hours"));
  EXPECT_THAT(outcome("-45 30 1\n"), HasSubstr("if they are exchanged"));
  EXPECT_THAT(outcome("1 30 -45 2\n"), HasSubstr("only numbers the rows"));
  for (const char* text : {"30 -45 1\n", "200 10 1\n", "# ra_deg dec_deg I\n2.01 -45 1\n"}) {
    EXPECT_EQ(outcome(text), "(accepted)");
  }
  options.field_centre = Direction{1 * degree, 1 * degree};
  EXPECT_THAT(outcome("Format = Ra, Dec, I\n1.1, 0.9, 1\n"), HasSubstr("if they are in degrees"));
}

TEST_F(SkySlips, KeepTheirMeaningInARunThatTheFirstReleaseBegan) {
  const auto list =
      write("list.txt",
            "Format = Name, Type, Ra, Dec, I, Q, SpectralIndex, ReferenceFrequency, MajorAxis, MinorAxis\n"
            "a, POINT, 0, 0, 4, 2, [-1], 1e8, 60, 10\n");
  SkyOptions options;
  options.as_first_release = true;
  const Sky sky = read_skies({list, list, write("table.txt", "# ra dec flux_mJy\n150 -45 1500\n")}, options);
  ASSERT_EQ(sky.sources.size(), 3U);
  expect_flux(sky.sources[1], 2e8, {2, 1, 0, 0});
  EXPECT_EQ(sky.sources[1].shape.major_rad, 0);
  EXPECT_EQ(sky.sources[2].stokes_jy[0], 1500);
}

TEST_F(SkySlips, OtherFormatsAreNamed) {
  expect_refusals("", {{"# SAGECAL sky model\nP1 10 0 0 -45 0 0 1 0 0 0 0 0 0 0 0 1e9\n", "SAGECal"},
                       {"G1 10 0 0 -45 0 0 1 0 0 0 0 0 3e-4 2e-4 0.5 1e9\n", "SAGECal"},
                       {"P1 10 0 0 -45 0 0 1 0 0 0 -0.7 0.1 0 0 0 0 0 1e9\n", "SAGECal"},
                       {"10 12 30.500 +41  9 32.242   70.0   60.0  170.00  4     0.02\n", "AIPS star list"},
                       {"10 12 30.500 - 1  9 32.242   70.0   60.0  170.00  4     0.02\n", "AIPS star list"},
                       {"10 12 30.5 -41 9 32.2 1.5\n", "hours, minutes and seconds"},
                       {"150 -45 1.5 1.4e9 -0.7\n", "times I"},
                       {"# Region file format: DS9 version 4.0\nfk5\nellipse(150,-45,12\",8\",110)\n", "DS9 region"},
                       {"color green\ntext 150 -45 0\nellipse 150 -45 0.003 0.002 20\n", "kvis"},
                       {"#CRTFv0 CASA Region Text Format version 0\n", "CASA region"},
                       {"skymodel fileformat 1.1\nsource {\n", "AO format"},
                       {"SOURCE a 10.0 -45.0\nFREQ 150e6 1.0 0 0 0\nENDSOURCE\n", "RTS"},
                       {"<?xml version=\"1.0\"?>\n<VOTABLE>", "is a VOTable; save it as a FITS table"}});
  write("model.cl/table.info", "Type = Component List\n");
  EXPECT_THAT(refusal([&] { read_sky(folder / "model.cl"); }), HasSubstr("is a CASA component list"));
}

}  // namespace
}  // namespace fringekit::test
