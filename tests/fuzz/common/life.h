/* A worker and a client keep their state until their process ends. This gives each input such a life of its
 * own, without the cost of a fork. */
#pragma once

/* Runs `body` until it returns or calls _exit. Then frees what it has allocated or mapped, and resets the
 * static variables that life.ld collects. So leaks go unnoticed here. */
void life_run(void (*body)(void));
