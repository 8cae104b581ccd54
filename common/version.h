#pragma once

#define HEATFARM_VERSION "0.3.0"
