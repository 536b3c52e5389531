#include <set>

#include "fringekit/io/sky.hpp"
#include "io/describe/description.hpp"

namespace fringekit::detail::describe {

Json describe_sky(const std::filesystem::path& path, Picture& picture) {
  const Sky sky = read_sky(path);
  if (picture.title) picture.chart = draw_sky(*picture.title, sky);
  std::set<std::string_view> patches;
  std::int64_t gaussians = 0;
  std::int64_t from_source = 0;
  std::int64_t polarised = 0;
  std::int64_t flat_polarisation = 0;
  double total_jy = 0;
  Span reference_hz;
  const Source* brightest = nullptr;
  for (const Source& source : sky.sources) {
    const double i = source.stokes_jy[0];
    if (!source.patch.empty()) patches.insert(source.patch);
    gaussians += source.shape.major_rad > 0;
    from_source += source.shape.major_rad > 0 && source.shape.north_at_source;
    polarised += is_polarised(source);
    flat_polarisation += source.flat_stokes != FlatStokes::none;
    total_jy += i;
    if (source.reference_frequency_hz > 0) reference_hz.add(source.reference_frequency_hz);
    if (brightest == nullptr || i > brightest->stokes_jy[0]) brightest = &source;
  }
  Json info;
  info["kind"] = "sky";
  info["sources"] = sky.sources.size();
  info["gaussians"] = gaussians;
  info["polarised"] = polarised;
  if (flat_polarisation > 0) info["flat_polarisation"] = flat_polarisation;
  info["patches"] = patches.size();
  if (gaussians > 0) {
    info["position_angle_from"] = from_source == 0 ? "phase_centre" : from_source == gaussians ? "source" : "mixed";
  }
  info["reference_frequency_hz"] = reference_hz.json();
  info["total_flux_jy"] = total_jy;
  if (brightest != nullptr) {
    info["brightest_name"] = brightest->name;
    info["brightest_flux_jy"] = brightest->stokes_jy[0];
    info["brightest_ra_deg"] = ra_deg(brightest->direction);
    info["brightest_dec_deg"] = brightest->direction.dec_rad / degree;
  }
  return info;
}

}  // namespace fringekit::detail::describe
