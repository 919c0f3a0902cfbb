/* Memory that is registered with a device. Any thread may call these. */
#pragma once

#include "net/transport/fabric/device.h"

/* Registers memory of the carrier's own. NULL if that fails. */
struct fabric_pin *fabric_pin_new(struct fabric_device *device, const void *base, size_t size,
                                  uint64_t access);
/* For lent memory: takes the pin that it has, or else registers it. NULL if that fails, or if a pin on any
 * part of it forbids `access`. */
struct fabric_pin *fabric_pin_hold(struct fabric_device *device, const void *base, size_t size,
                                   uint64_t access);
void fabric_pin_release(struct fabric_pin *pin);

/* Whether libfabric's cache serves the device's registrations. The user, or whoever started libfabric before
 * us, can turn it on. It grants peers every access, and its keys outlive their release. */
bool fabric_caches_pins(struct fabric_device *device);

/* What a local operation names the memory by. */
void *fabric_pin_descriptor(const struct fabric_pin *pin);
/* What the peer names it by. */
uint64_t fabric_pin_key(const struct fabric_pin *pin);
uint64_t fabric_pin_address(const struct fabric_pin *pin, const void *inside);
