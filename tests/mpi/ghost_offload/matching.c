/* Messages meet the receives that MPI would give them, whichever ghost, buffer and datatype they pass. */
#include "fixture.h"

#include <stdlib.h>

/* All use one tag, so a ghost that serves several ranks has only the addressee to go by. */
OFFLOAD_SCENARIO(ranks_of_one_ghost_get_their_own)
{
    MPI_Request sends[size];
    MPI_Status status;
    for (int other = 0; other < size; other++) {
        int *buffer = mapped + (ptrdiff_t)(other + 1) * LARGE;
        fill(buffer, LARGE, rank * size + other);
        MPI_Isend(buffer, LARGE - other, MPI_INT, other, 7, comm, &sends[other]);
    }
    for (int other = size - 1; other >= 0; other--) {
        MPI_Recv(mapped, LARGE, MPI_INT, other, 7, comm, &status);
        check_status(&status, other, 7, LARGE - rank);
        CHECK(holds(mapped, LARGE - rank, other * size + rank));
    }
    MPI_Waitall(size, sends, MPI_STATUSES_IGNORE);
}

OFFLOAD_SCENARIO(communicators_and_tags_stay_apart)
{
    int *bound, found;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, (void *)&bound, &found);
    MPI_Comm comms[] = {comm, world_with(info_of(PROMISES, NULL)), MPI_COMM_WORLD};
    const int tags[] = {0, *bound};
    MPI_Request sends[6];
    MPI_Status status;
    for (int i = 0; i < 6; i++) {
        int *buffer = mapped + (ptrdiff_t)(i + 1) * LARGE;
        fill(buffer, LARGE, i);
        MPI_Isend(buffer, LARGE, MPI_INT, partner, tags[i % 2], comms[i / 2], &sends[i]);
    }
    for (int i = 5; i >= 0; i--) {
        MPI_Recv(mapped, LARGE, MPI_INT, partner, tags[i % 2], comms[i / 2], &status);
        check_status(&status, partner, tags[i % 2], LARGE);
        CHECK(holds(mapped, LARGE, i));
    }
    MPI_Waitall(6, sends, MPI_STATUSES_IGNORE);
    MPI_Comm_free(&comms[1]);
}

OFFLOAD_SCENARIO(sources_are_ranks_of_the_communicator)
{
    MPI_Comm reversed;
    MPI_Status status;
    MPI_Info info = info_of(PROMISES, NULL);
    MPI_Comm_set_info(comm, info);
    MPI_Comm_split(comm, 0, -rank, &reversed);
    const int other = size - 1 - partner;
    fill(mapped, LARGE, rank);
    MPI_Sendrecv_replace(mapped, LARGE, MPI_INT, other, rank, MPI_ANY_SOURCE, MPI_ANY_TAG, reversed, &status);
    check_status(&status, other, partner, LARGE);
    CHECK(holds(mapped, LARGE, partner));
    MPI_Comm_free(&reversed);
    MPI_Info_free(&info);
}

OFFLOAD_SCENARIO(exchanges_with_nobody)
{
    MPI_Status status;
    fill(mapped, LARGE, rank);
    MPI_Sendrecv(mapped, LARGE, MPI_INT, is_sender ? partner : MPI_PROC_NULL, 3, unmapped, LARGE, MPI_INT,
                 is_sender ? MPI_PROC_NULL : partner, 3, comm, &status);
    if (is_sender) check_status(&status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
    if (!is_sender) check_status(&status, partner, 3, LARGE);
    CHECK(is_sender || holds(unmapped, LARGE, partner));
#ifdef HAS_SESSIONS
    MPI_Request request;
    MPI_Isendrecv_replace(mapped, LARGE, MPI_INT, partner, 4, partner, 4, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(holds(mapped, LARGE, partner));
    if (is_sender)
        MPI_Isendrecv(mapped, LARGE, MPI_INT, partner, 5, NULL, 0, MPI_INT, MPI_PROC_NULL, 5, comm, &request);
    if (!is_sender) MPI_Irecv(unmapped, LARGE, MPI_INT, partner, 5, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(is_sender || holds(unmapped, LARGE, rank));
#endif
}

OFFLOAD_SCENARIO(predefined_type_with_a_gap)
{
    struct {
        short value;
        int index;
    } *pairs = (void *)(is_sender ? mapped : unmapped);
    MPI_Status status;
    int count;
    for (int i = 0; is_sender && i < MEDIUM; i++) pairs[i].value = (short)(pairs[i].index = i);
    if (is_sender) {
        MPI_Send(pairs, MEDIUM, MPI_SHORT_INT, partner, 0, comm);
        return;
    }
    MPI_Recv(pairs, MEDIUM + 1, MPI_SHORT_INT, partner, 0, comm, &status);
    MPI_Get_count(&status, MPI_SHORT_INT, &count);
    CHECK_EQUAL(count, MEDIUM);
    for (int i = 0; i < MEDIUM; i++) CHECK(pairs[i].value == i && pairs[i].index == i);
}

/* The receiver is in a call that knows nothing of offloading, and stays there until the sends have ended. */
OFFLOAD_SCENARIO(receives_advance_in_any_call)
{
    MPI_Request requests[] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    if (is_sender) {
        fill(mapped, LARGE, 1);
        fill(unmapped, LARGE, 2);
        MPI_Ssend(mapped, LARGE, MPI_INT, partner, 0, comm);
        MPI_Ssend(unmapped, LARGE, MPI_INT, partner, 0, comm);
    } else {
        MPI_Irecv(unmapped, LARGE, MPI_INT, partner, 0, comm, &requests[0]);
        MPI_Irecv(mapped, LARGE, MPI_INT, partner, 0, comm, &requests[1]);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    CHECK(is_sender || (holds(unmapped, LARGE, 1) && holds(mapped, LARGE, 2)));
}

OFFLOAD_SCENARIO(synchronous_sends_await_their_receives)
{
    MPI_Request sends[2];
    MPI_Message messages[2];
    int index, ended;
    MPI_Issend(mapped, MEDIUM, MPI_INT, partner, 0, comm, &sends[0]);
    MPI_Issend(unmapped, SMALL, MPI_INT, partner, 0, comm, &sends[1]);
    for (int i = 0; i < 2; i++) MPI_Mprobe(partner, 0, comm, &messages[i], MPI_STATUS_IGNORE);
    for (int i = 0; i < 10; i++, doze()) {
        MPI_Testany(2, sends, &index, &ended, MPI_STATUS_IGNORE);
        CHECK(!ended);
    }
    MPI_Barrier(comm);
    for (int i = 0; i < 2; i++) MPI_Mrecv(mapped + LARGE, LARGE, MPI_INT, &messages[i], MPI_STATUS_IGNORE);
    MPI_Waitall(2, sends, MPI_STATUSES_IGNORE);
}

OFFLOAD_SCENARIO(probed_messages_are_set_aside)
{
    MPI_Message message;
    MPI_Status status;
    int found;
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &found, &status);
    CHECK(!found);
    MPI_Barrier(comm);
    for (int i = 0; i < 2; i++) {
        fill(unmapped, SMALL + i, i);
        MPI_Send(unmapped, SMALL + i, MPI_INT, partner, 5, comm);
    }
    MPI_Mprobe(partner, 5, comm, &message, &status);
    check_status(&status, partner, 5, SMALL);
    MPI_Recv(mapped, LARGE, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &status);
    CHECK(holds(mapped, SMALL + 1, 1));
    MPI_Mrecv(mapped, LARGE, MPI_INT, &message, &status);
    check_status(&status, partner, 5, SMALL);
    CHECK(message == MPI_MESSAGE_NULL && holds(mapped, SMALL, 0));
}

OFFLOAD_SCENARIO(message_ends_within_an_item)
{
    enum { SENT = 3 * MEDIUM + 1 };
    MPI_Datatype three_of_five;
    MPI_Request request;
    MPI_Status status;
    MPI_Type_vector(3, 1, 2, MPI_INT, &three_of_five);
    MPI_Type_commit(&three_of_five);
    fill(mapped, SENT, 0);
    fill(unmapped, LARGE, -1000);
    MPI_Irecv(unmapped, 2 * MEDIUM, three_of_five, partner, 0, comm, &request);
    MPI_Type_free(&three_of_five);
    MPI_Send(mapped, SENT, MPI_INT, partner, 0, comm);
    MPI_Wait(&request, &status);
    check_status(&status, partner, 0, SENT);
    for (int i = 0; i < LARGE; i++) {
        const int element = i / 5 * 3 + i % 5 / 2;
        CHECK_EQUAL(unmapped[i], i % 5 % 2 == 0 && element < SENT ? element : i - 1009 * 1000);
    }
}

OFFLOAD_SCENARIO(buffer_of_the_communicator)
{
#ifdef HAS_MPI_4_1
    fill(mapped, LARGE, rank);
    MPI_Comm_attach_buffer(comm, MPI_BUFFER_AUTOMATIC, 0);
    MPI_Bsend(mapped, LARGE, MPI_INT, partner, 0, comm);
    MPI_Recv(mapped, LARGE, MPI_INT, partner, 0, comm, MPI_STATUS_IGNORE);
    CHECK(holds(mapped, LARGE, partner));
    MPI_Comm_detach_buffer(comm, &(void *){0}, &(int){0});
#endif
}
