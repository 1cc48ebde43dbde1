#pragma once

#include <vector>

#include "core/settings.h"

namespace v2xgym {

std::vector<Preset> SidelinkPresets();

}  // namespace v2xgym
