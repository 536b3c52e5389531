#include "pipeline/image/stokes_i.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "fringekit/core/constants.hpp"
#include "fringekit/core/error.hpp"

namespace fringekit::detail {

StokesRecipe stokes_i_recipe(const std::vector<Correlation>& correlations) {
  struct Choice {
    Correlation first;
    Correlation second;
    const char* description;
  };
  using enum Correlation;
  const auto place = [&](Correlation wanted) -> std::size_t {
    return std::find(correlations.begin(), correlations.end(), wanted) - correlations.begin();
  };
  for (const Choice& choice :
       {Choice{i, i, "I"}, Choice{xx, yy, "(XX + YY) / 2"}, Choice{rr, ll, "(RR + LL) / 2"}, Choice{xx, xx, "XX"},
        Choice{yy, yy, "YY"}, Choice{rr, rr, "RR"}, Choice{ll, ll, "LL"}}) {
    if (std::max(place(choice.first), place(choice.second)) < correlations.size()) {
      return {place(choice.first), place(choice.second), choice.description,
              choice.first == choice.second && choice.first != i};
    }
  }
  throw InputError("the visibilities hold no Stokes I; expected one or more of XX, YY, RR, LL and I");
}

template <class Real>
std::int64_t gather_stokes_i(const VisibilityHeader& header, const StokesRecipe& recipe,
                             const VisibilityBlock<Real>& block, bool equal_weights, const SampleArrays<Real>& out,
                             SampleCounts& counts) {
  const std::size_t correlations = header.correlations.size();
  const bool weighted = !equal_weights && !block.weight.empty();
  std::int64_t taken = 0;
  for (std::int64_t r = 0; r < block.range.rows; ++r) {
    const VisibilityRow& row = block.rows[r];
    if (row.antenna1 == row.antenna2) continue;
    const bool placed = std::isfinite(row.uvw_m[0] + row.uvw_m[1] + row.uvw_m[2]);
    for (std::int64_t channel = 0; channel < block.range.channels; ++channel) {
      const std::size_t sample = (r * block.range.channels + channel) * correlations;
      const std::size_t a = sample + recipe.first, b = sample + recipe.second;
      if (!block.flagged.empty() && (block.flagged[a] != 0 || block.flagged[b] != 0)) continue;
      const double weight_a = weighted ? block.weight[a] : 1, weight_b = weighted ? block.weight[b] : 1;
      if (weight_a <= 0 || weight_b <= 0) {
        ++counts.unweighted;
        continue;
      }
      const std::complex<Real> vis = (block.vis[a] + block.vis[b]) / Real{2};
      // The inverse variance of the mean, up to a factor that all samples share.
      const auto weight = static_cast<Real>(2 * weight_a * weight_b / (weight_a + weight_b));
      if (!placed || !std::isfinite(weight * vis.real()) || !std::isfinite(weight * vis.imag())) {
        ++counts.not_finite;
        continue;
      }
      const double per_m = header.frequency_hz[block.range.first_channel + channel] * (1 / light_speed_m_per_s);
      for (int axis = 0; axis < 3; ++axis) out.uvw[3 * taken + axis] = row.uvw_m[axis] * per_m;
      out.vis[taken] = vis;
      out.weight[taken] = weight;
      ++taken;
    }
  }
  counts.taken += taken;
  return taken;
}

template std::int64_t gather_stokes_i(const VisibilityHeader&, const StokesRecipe&, const VisibilityBlock<float>&, bool,
                                      const SampleArrays<float>&, SampleCounts&);
template std::int64_t gather_stokes_i(const VisibilityHeader&, const StokesRecipe&, const VisibilityBlock<double>&,
                                      bool, const SampleArrays<double>&, SampleCounts&);

}  // namespace fringekit::detail
