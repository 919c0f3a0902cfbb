/* dOpenCL's way of logging, for dcld and libdOpenCL.so only. */
#pragma once

/* Follows DCL_LOG_LEVEL and DCL_LOG_TO_CONSOLE, and otherwise starts dcl_NAME.log afresh in the working
 * directory. Does nothing under YONDER_LOG=off. */
void dcl_log_start(const char *name);
