#pragma once

#include "cci/operation.h"
#include "common/harness.h"

/* The peer's cues go to the latest socket, and the program's to the latest connection. */
enum cue {
    CUE_CALLER = 1, /* a peer dials the endpoint */
    CUE_MESSAGE,    /* the body, in a frame */
    CUE_BYTES,      /* the body as it is */
    CUE_FILLER,     /* this many bytes, as if attached */
    CUE_DATAGRAM,
    CUE_HANG_UP,
    CUE_CONNECT, /* with this attribute */
    CUE_SEND,    /* the body */
    CUE_RMA,     /* with these flags, and then this size */
    CUE_DISCONNECT,
    CUE_NEGLECT_EVENTS, /* for this many cues */
};

enum { MEMORY_SIZE = 40 << 10 };
