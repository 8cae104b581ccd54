#pragma once

#define HEATFARM_VERSION "0.2.0"
