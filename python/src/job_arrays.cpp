#include "job_arrays.hpp"

#include <cstring>

#include "arrays.hpp"
#include "stream/caller_arrays.hpp"

namespace fringekit::python {
namespace {

struct Borrowed {
  Borrowed(const CallerVisibilities& given, VisibilityHeader header, std::optional<ColumnMode> mode)
      : call(given.stream), on_device(is_on_device("vis", given.vis) || detail::is_host<Exec>) {
    const Index rows = header.rows;
    const Index samples = rows * std::ssize(header.frequency_hz) * std::ssize(header.correlations);
    VisibilityArrays arrays;
    arrays.header = std::move(header);
    arrays.location = on_device ? ArrayLocation::device : ArrayLocation::host;
    arrays.uvw_m = first_of<double>("uvw_m", given.uvw_m, 3 * rows);
    arrays.time = first_of<double>("time_jd", given.time_jd, 2 * rows);
    arrays.integration_s = first_of<double>("integration_s", given.integration_s, rows);
    arrays.antenna1 = first_of<std::int32_t>("antenna1", given.antenna1, rows);
    arrays.antenna2 = first_of<std::int32_t>("antenna2", given.antenna2, rows);
    if (given.vis.dtype() == nb::dtype<std::complex<float>>()) {
      arrays.vis = samples_of<float>(given.vis, samples, mode.has_value());
    } else {
      arrays.vis = samples_of<double>(given.vis, samples, mode.has_value());
    }
    if (given.weight) arrays.weight = first_of<float>("weight", *given.weight, samples);
    if (given.flagged) {
      arrays.flagged = reinterpret_cast<std::uint8_t*>(first_of<bool>("flagged", *given.flagged, samples));
    }
    values.emplace(call.exec(), arrays, mode.value_or(ColumnMode::write), Ranks());
  }

  /// A job streams host arrays to a GPU in blocks, so those are left where they are.
  template <class T>
  T* first_of(const char* name, const Tensor& tensor, Index count) {
    if (on_device) return const_cast<T*>(call.input<T*>(name, tensor, count).data());
    if (is_on_device(name, tensor) || static_cast<Index>(tensor.nbytes()) != count * Index{sizeof(T)}) {
      throw ShapeError(std::string(name) + " is not a host array of " + std::to_string(count) + " numbers");
    }
    return static_cast<T*>(const_cast<void*>(tensor.data()));
  }

  template <class Real>
  std::complex<Real>* samples_of(const Tensor& tensor, Index count, bool clears) {
    Complex<Real>* const first = first_of<Complex<Real>>("vis", tensor, count);
    if (clears && on_device) call.clear(Array<Complex<Real>*>(first, count));
    if (clears && !on_device) std::memset(static_cast<void*>(first), 0, tensor.nbytes());
    return reinterpret_cast<std::complex<Real>*>(first);
  }

  Call call;
  bool on_device;
  std::optional<detail::CallerArrays> values;
};

}  // namespace

std::shared_ptr<detail::ArrayVisibilities> borrow_arrays(const CallerVisibilities& given, VisibilityHeader header,
                                                         std::optional<ColumnMode> mode) {
  const auto borrowed = std::make_shared<Borrowed>(given, std::move(header), mode);
  return {borrowed, &*borrowed->values};
}

}  // namespace fringekit::python
