/* A script's first record says which part plays the others. */
#pragma once

#include "common/harness.h"

void tunnel_play(struct cursor script);
void ring_play(struct cursor script);
void fabric_play(struct cursor script);

void tunnel_seed(struct bytes *script);
void ring_seed(struct bytes *script);
void fabric_seed(struct bytes *script);
