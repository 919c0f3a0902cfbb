/* Casper's interface, as Yonder's ghost engine offers it. Link with -lcasper ahead of the MPI library. */
#ifndef CASPER_H_INCLUDED
#define CASPER_H_INCLUDED

/* The release of Casper whose interface this is. The number's digits are: major (1), minor (2), revision (2),
 * kind (1: 0 alpha, 1 beta, 2 candidate, 3 final) and the kind's number (2). */
#define CASPER_VERSION "1.0b2"
#define CASPER_NUMVERSION 10000102
#define CASPER_RELEASE_DATE "unreleased development copy"
#define CASPER_BUILD_INFO "Yonder's ghost engine"

#ifdef __cplusplus
extern "C" {
#endif

/* Stores the number of ghosts on each node, which is 0 wherever none run. Returns 0, or -1 for a null
 * pointer. */
int CSP_ghost_size(int *ng);

#ifdef __cplusplus
}
#endif

#endif
