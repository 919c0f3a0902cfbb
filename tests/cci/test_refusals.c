/* What the log says about refused RMAs. */
#include "fixture.h"

#include <sys/mman.h>
#include <unistd.h>

enum { LOG_SIZE = 1 << 16 };

/* Tries an RMA of 8 bytes that must be refused, and gives what that writes to standard error. */
static const char *log_of_refusal(struct pair pair, uint64_t local_offset, cci_rma_handle_t *remote,
                                  uint64_t remote_offset, int direction)
{
    cci_rma_handle_t *local = new_region(&client, zeros(8), 8, 0).handle;
    int saved = dup(STDERR_FILENO), file = memfd_create("log", MFD_CLOEXEC);
    CHECK(saved >= 0 && file >= 0 && dup2(file, STDERR_FILENO) >= 0);
    int status =
        cci_rma(pair.client, NULL, 0, local, local_offset, remote, remote_offset, 8, NULL, direction);
    if (status == CCI_SUCCESS) status = completion(&client, NULL);
    dup2(saved, STDERR_FILENO);
    char *log = zeros(LOG_SIZE);
    CHECK(pread(file, log, LOG_SIZE - 1, 0) >= 0);
    close(file);
    close(saved);
    GIVES(CCI_ERR_RMA_HANDLE, status);
    return log;
}

static void assert_says(const char *log, const struct side *side, const char *reason)
{
    if (!strstr(log, side->uri) || !strstr(log, reason)) fail_msg("\"%s\" lacks \"%s\"", log, reason);
}

static cci_rma_handle_t *remote_with(int flags)
{
    return new_region(&server, zeros(8), 8, flags).handle;
}

TEST(refusal_is_explained_by_the_end_that_refuses)
{
    struct pair pair = connect_pair(RO);
    assert_says(log_of_refusal(pair, 0, remote_with(READ), 0, WRITE), &server, "without CCI_FLAG_WRITE");
    assert_says(log_of_refusal(pair, 0, remote_with(WRITE), 0, READ), &server, "without CCI_FLAG_READ");
    assert_says(log_of_refusal(pair, 0, remote_with(READ), 1, READ), &server, "the region has 8 bytes");
    assert_says(log_of_refusal(pair, 0, noise(sizeof(cci_rma_handle_t)), 0, READ), &server, "no region");
    assert_says(log_of_refusal(pair, 1, remote_with(READ), 0, READ), &client, "the region has 8 bytes");
}

TEST(refusals_neither_flood_the_log_nor_hide_other_reasons)
{
    cci_rma_handle_t *unknown = noise(sizeof *unknown);
    int logged = 0;
    for (int i = 0; i < 8; i++) {
        struct pair pair = connect_pair(RO);
        for (int j = 0; j < 5; j++) logged += *log_of_refusal(pair, 0, unknown, 0, READ) != '\0';
    }
    assert_in_range(logged, 5, 10); /* a second period may have begun */
    assert_says(log_of_refusal(connect_pair(RO), 0, remote_with(0), 0, READ), &server, "CCI_FLAG_READ");
}
