#pragma once

#define HEATFARM_VERSION "0.1.0"
