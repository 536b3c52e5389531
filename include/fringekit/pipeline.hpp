#pragma once

#include "fringekit/pipeline/gains.hpp"
#include "fringekit/pipeline/image.hpp"
#include "fringekit/pipeline/predict.hpp"
#include "fringekit/pipeline/runtime.hpp"
#include "fringekit/pipeline/schedule.hpp"
#include "fringekit/pipeline/simulate.hpp"
