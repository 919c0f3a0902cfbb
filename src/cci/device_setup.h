/* From a section's settings to a device. */
#pragma once

#include "base/config.h"
#include "base/words.h"
#include "cci/device.h"

#include <ifaddrs.h>

enum setup_result {
    SETUP_DONE,
    SETUP_SKIPPED, /* the section may suit another machine */
    SETUP_FAILED,
};

struct device_setup {
    const struct config *config;
    const struct ifaddrs *interfaces;
    unsigned allowed_kinds; /* a bit for each */
    struct problem problem; /* why the last section was skipped, or failed */
};

/* DEVICE_KINDS if there is no such transport. */
enum device_kind device_kind_named(struct blob name);

/* `device` starts as zeros. Whatever the result, it needs device_clear. */
enum setup_result device_set_up(struct device_setup *setup, const struct config_section *section,
                                struct device *device);
void device_clear(struct device *device);
