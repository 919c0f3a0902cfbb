/* What the layer in boastful_driver.c answers to the vendors' own queries. */
#pragma once

enum { WARP_SIZE = 32 };
#define DEVICE_UUID "fifteen letters"
