#pragma once

/// @file
/// Every CPU function.

#include "arm_compute/runtime/NEON/functions/NEActivationLayer.h"
#include "arm_compute/runtime/NEON/functions/NEBatchNormalizationLayer.h"
#include "arm_compute/runtime/NEON/functions/NEFillBorder.h"
#include "arm_compute/runtime/NEON/functions/NEFuseBatchNormalization.h"
#include "arm_compute/runtime/NEON/functions/NEGlobalResponseNormalizationLayer.h"
#include "arm_compute/runtime/NEON/functions/NEGroupNormalizationLayer.h"
#include "arm_compute/runtime/NEON/functions/NEInstanceNormalizationLayer.h"
#include "arm_compute/runtime/NEON/functions/NEL2NormalizeLayer.h"
#include "arm_compute/runtime/NEON/functions/NELayerNormalizationLayer.h"
#include "arm_compute/runtime/NEON/functions/NEMeanStdDevNormalizationLayer.h"
#include "arm_compute/runtime/NEON/functions/NENormalizationBackward.h"
#include "arm_compute/runtime/NEON/functions/NENormalizationLayer.h"
#include "arm_compute/runtime/NEON/functions/NENormalizationLayerEx.h"
#include "arm_compute/runtime/NEON/functions/NENormalizePixelsLayer.h"
#include "arm_compute/runtime/NEON/functions/NENormalizePlanarYUVLayer.h"
#include "arm_compute/runtime/NEON/functions/NEPixelWiseMultiplication.h"
#include "arm_compute/runtime/NEON/functions/NERMSNormalizationLayer.h"
#include "arm_compute/runtime/SubTensor.h"
