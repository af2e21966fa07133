// The audio and signal front end. All of it cuts and transforms frames with one fused engine.
#pragma once

#include "twiddle/audio/denoise.h"
#include "twiddle/audio/log_mel.h"
#include "twiddle/audio/recipe.h"
#include "twiddle/audio/stft.h"
#include "twiddle/audio/transform.h"
#include "twiddle/audio/welch.h"
