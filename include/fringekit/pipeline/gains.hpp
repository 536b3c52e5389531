#pragma once

#include "fringekit/model/schedule.hpp"
#include "fringekit/model/simulation.hpp"
#include "fringekit/model/solutions.hpp"

namespace fringekit {

/// A simulation's random gains times those of its gain table, as the tables amplitude000 and phase000 of one direction,
/// "POINTING". Its `solutions` are not among them. Throws InputError if it has neither, or cannot run.
Solutions drawn_gains(const Simulation& simulation);

/// The same through all the scans and windows of a schedule.
Solutions drawn_gains(const Simulation& simulation, const Schedule& schedule);

}  // namespace fringekit
