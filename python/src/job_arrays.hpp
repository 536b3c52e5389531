#pragma once

#include <memory>
#include <optional>

#include "fringekit/model/visibility_arrays.hpp"
#include "streams.hpp"

namespace fringekit::python {

/// A `Visibilities` from Python, which has made its arrays dense and given them their types and shapes.
/// They are all on the host, or `vis` is on the GPU and each of the others is on either.
struct CallerVisibilities {
  VisibilityHeader header;
  Stream stream;
  Tensor uvw_m, time_jd, integration_s, antenna1, antenna2, vis;
  std::optional<Tensor> weight, flagged;
};

/// The arrays as a source, where they lie. With `mode`, they are a column whose `vis` starts at zero.
/// It lives within one `run`, and its work is in order with the caller's stream.
std::shared_ptr<detail::ArrayVisibilities> borrow_arrays(const CallerVisibilities& given, VisibilityHeader header,
                                                         std::optional<ColumnMode> mode = {});

}  // namespace fringekit::python
