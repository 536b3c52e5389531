#include <algorithm>

#include "core/message.hpp"
#include "fringekit/model/image.hpp"

namespace fringekit {

std::string reason_for(CleanStop stop) {
  switch (stop) {
    case CleanStop::not_yet:
      return "it has not stopped";
    case CleanStop::threshold:
      return "the peak reached the threshold";
    case CleanStop::accuracy:
      return "the peak reached the accuracy that the tolerance allows";
    case CleanStop::iterations:
      return "the limit on iterations was reached";
    case CleanStop::major_cycles:
      return "the limit on major cycles was reached";
    case CleanStop::stalled:
      return "the peak no longer falls";
    case CleanStop::empty_mask:
      return "the mask is empty within the image";
    case CleanStop::no_data:
      return "there are no data";
    case CleanStop::interrupted:
      return "it was interrupted";
    case CleanStop::diverged:
      return "it diverged";
  }
  return {};
}

std::string describe_cleaning(const std::vector<CleanState>& planes) {
  std::string text = "CLEAN stopped";
  std::vector<CleanStop> told;
  for (const CleanState& plane : planes) {
    if (std::ranges::count(told, plane.stop) > 0) continue;
    const auto count = std::ranges::count(planes, plane.stop, &CleanState::stop);
    if (!told.empty()) text += ", and";
    if (planes.size() > 1) text += detail::message(" in ", count, count > 1 ? " planes" : " plane");
    text += " because " + reason_for(plane.stop);
    told.push_back(plane.stop);
  }
  return text;
}

}  // namespace fringekit
