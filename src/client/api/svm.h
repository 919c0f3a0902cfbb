/* What the calls on SVM and on USM share. */
#pragma once

#include "client/memory/pointers.h"
#include "client/schedule/enqueue.h"

/* Whether any device of the context has that kind of allocation. */
cl_int svm_check_kind(cl_context context, enum allocation_kind kind);
/* Frees the SVM that starts at the address, if there is any. */
void svm_free(cl_context context, const void *address);
