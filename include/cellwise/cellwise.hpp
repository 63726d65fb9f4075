// Write the function for one cell; get the speed of a tuned library.
#pragma once

#include "cellwise/array.hpp"
#include "cellwise/cell.hpp"
#include "cellwise/chain.hpp"
#include "cellwise/control.hpp"
#include "cellwise/device.hpp"
#include "cellwise/error.hpp"
#include "cellwise/gemm.hpp"
#include "cellwise/iterate.hpp"
#include "cellwise/kernel.hpp"
#include "cellwise/library.hpp"
#include "cellwise/math.hpp"
#include "cellwise/random.hpp"
#include "cellwise/settings.hpp"
