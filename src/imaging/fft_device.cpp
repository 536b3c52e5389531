// A GPU's transforms, whichever library makes them.

#include <deque>

#include "fringekit/core/launch.hpp"
#include "imaging/fft_plan.hpp"

namespace fringekit::detail {
namespace {

/// Plans that take turns with one work area.
template <class Real>
struct SharingPlans {
  Array<char*, DeviceExec> work;
  std::deque<DeviceFftPlan<Real>> plans;

  void allocate_work(const DeviceExec& exec, const char* label) {
    Index bytes = 0;
    for (const DeviceFftPlan<Real>& plan : plans) bytes = std::max(bytes, plan.work_bytes());
    work = allocate<char*>(exec, label, bytes);
    for (DeviceFftPlan<Real>& plan : plans) {
      if (plan.work_bytes() > 0) plan.use_work_area(work.data());
    }
  }
};

}  // namespace

template <class Real, class Exec>
struct GridFft<Real, Exec>::Plan : SharingPlans<Real> {};

template <class Real, class Exec>
GridFft<Real, Exec>::GridFft(const Exec& exec, const Grid<Real, Exec>& grid)
    : exec_(exec), grid_(grid), plan_(std::make_unique<Plan>()) {
  plan_->plans.emplace_back(exec, std::vector<Index>{grid.extent_int(0), grid.extent_int(1)}, 1);
  plan_->allocate_work(exec, "fringekit::GridFft::work");
}

template <class Real, class Exec>
GridFft<Real, Exec>::~GridFft() = default;

template <class Real, class Exec>
void GridFft<Real, Exec>::forward() {
  plan_->plans.front().run(grid_.data(), FftSign::minus);
}

template <class Real, class Exec>
struct RowFft<Real, Exec>::Plans : SharingPlans<Real> {
  Index step = 0;
};

template <class Real, class Exec>
RowFft<Real, Exec>::RowFft(const Exec& exec, const Grid<Real, Exec>& rows, Index step)
    : exec_(exec), rows_(rows), plans_(std::make_unique<Plans>()) {
  plans_->step = step;
  for (int size = 0; size < plan_sizes && step << size <= rows.extent_int(0); ++size) {
    plans_->plans.emplace_back(exec, std::vector<Index>{rows.extent_int(1)}, step << size);
  }
  plans_->allocate_work(exec, "fringekit::RowFft::work");
}

template <class Real, class Exec>
RowFft<Real, Exec>::~RowFft() = default;

template <class Real, class Exec>
void RowFft<Real, Exec>::transform(Index first, Index count, FftSign sign) {
  count = ceil_div(count, plans_->step) * plans_->step;
  first = std::min(first, rows_.extent_int(0) - count);
  for (int size = plan_sizes - 1; size >= 0; --size) {
    for (const Index rows = plans_->step << size; count >= rows; count -= rows, first += rows) {
      plans_->plans[size].run(rows_.data() + first * rows_.extent_int(1), sign);
    }
  }
}

template class GridFft<float, DeviceExec>;
template class GridFft<double, DeviceExec>;
template class RowFft<float, DeviceExec>;
template class RowFft<double, DeviceExec>;

}  // namespace fringekit::detail
