#pragma once

// Everything in fringekit::model: plain host data, time and frames. Needs no Kokkos.

#include "fringekit/astro/axes.hpp"
#include "fringekit/astro/frame.hpp"
#include "fringekit/astro/geodetic.hpp"
#include "fringekit/astro/projection.hpp"
#include "fringekit/astro/time.hpp"
#include "fringekit/core/constants.hpp"
#include "fringekit/core/error.hpp"
#include "fringekit/model/beam.hpp"
#include "fringekit/model/beam_map.hpp"
#include "fringekit/model/column.hpp"
#include "fringekit/model/geometry.hpp"
#include "fringekit/model/image.hpp"
#include "fringekit/model/image_model.hpp"
#include "fringekit/model/observation.hpp"
#include "fringekit/model/prediction.hpp"
#include "fringekit/model/simulation.hpp"
#include "fringekit/model/sky.hpp"
#include "fringekit/model/telescope.hpp"
#include "fringekit/model/visibilities.hpp"
