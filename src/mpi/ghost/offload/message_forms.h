/* The calls that send and receive. messages.c includes this once for each width of count, with FORM(name) for
 * the names of that width and COUNT_TYPE for its counts. */

/* The sends differ only in their mode, and in whom they pass on to. */
#define SENDS(blocking, immediate, persistent, mode)                                                      \
    static int FORM(blocking)(const void *buffer, COUNT_TYPE count, MPI_Datatype type, int peer, int tag, \
                              MPI_Comm comm)                                                              \
    {                                                                                                     \
        struct operation send;                                                                            \
        if (operation_plan(&send, CALL(mode))) return operation_run(&send, MPI_STATUS_IGNORE);            \
        return before_offload.FORM(blocking)(buffer, count, type, peer, tag, comm);                       \
    }                                                                                                     \
    REQUESTS(immediate, persistent, const void *, mode)

#define REQUESTS(immediate, persistent, buffer_type, mode)                                                  \
    static int FORM(immediate)(buffer_type buffer, COUNT_TYPE count, MPI_Datatype type, int peer, int tag,  \
                               MPI_Comm comm, MPI_Request *handle)                                          \
    {                                                                                                       \
        struct operation operation;                                                                         \
        if (handle && operation_plan(&operation, CALL(mode))) return request_begin(&operation, handle);     \
        profile_count((mode) == MODE_RECEIVE ? PROFILED_IRECV : PROFILED_ISEND, false);                     \
        return before_offload.FORM(immediate)(buffer, count, type, peer, tag, comm, handle);                \
    }                                                                                                       \
    static int FORM(persistent)(buffer_type buffer, COUNT_TYPE count, MPI_Datatype type, int peer, int tag, \
                                MPI_Comm comm, MPI_Request *handle)                                         \
    {                                                                                                       \
        struct operation operation;                                                                         \
        if (handle && operation_plan(&operation, CALL(mode)))                                               \
            return request_make_persistent(&operation, handle);                                             \
        return before_offload.FORM(persistent)(buffer, count, type, peer, tag, comm, handle);               \
    }

#define CALL(mode) ((struct call){mode, buffer, count, type, peer, tag, comm})

SENDS(Send, Isend, Send_init, MODE_STANDARD)
SENDS(Rsend, Irsend, Rsend_init, MODE_STANDARD)
SENDS(Ssend, Issend, Ssend_init, MODE_SYNCHRONOUS)
SENDS(Bsend, Ibsend, Bsend_init, MODE_BUFFERED)
REQUESTS(Irecv, Recv_init, void *, MODE_RECEIVE)

static int FORM(Recv)(void *buffer, COUNT_TYPE count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
                      MPI_Status *status)
{
    struct operation receive;
    if (operation_plan(&receive, CALL(MODE_RECEIVE))) return operation_run(&receive, status);
    return before_offload.FORM(Recv)(buffer, count, type, peer, tag, comm, status);
}

static int FORM(Mrecv)(void *buffer, COUNT_TYPE count, MPI_Datatype type, MPI_Message *message,
                       MPI_Status *status)
{
    struct operation receive;
    if (!probe_redeem(&receive, (struct call){MODE_RECEIVE, buffer, count, .type = type}, message))
        return before_offload.FORM(Mrecv)(buffer, count, type, message, status);
    int error = operation_run(&receive, status);
    channel_release(receive.channel);
    return error;
}

static int FORM(Imrecv)(void *buffer, COUNT_TYPE count, MPI_Datatype type, MPI_Message *message,
                        MPI_Request *handle)
{
    struct operation receive;
    if (!handle || !probe_redeem(&receive, (struct call){MODE_RECEIVE, buffer, count, .type = type}, message))
        return before_offload.FORM(Imrecv)(buffer, count, type, message, handle);
    int error = request_begin(&receive, handle);
    channel_release(receive.channel);
    return error;
}

static int FORM(Sendrecv)(const void *buffer, COUNT_TYPE count, MPI_Datatype type, int peer, int tag,
                          void *place, COUNT_TYPE room, MPI_Datatype place_type, int source, int source_tag,
                          MPI_Comm comm, MPI_Status *status)
{
    if (!channel_of(comm))
        return before_offload.FORM(Sendrecv)(buffer, count, type, peer, tag, place, room, place_type, source,
                                             source_tag, comm, status);
    int error = send_first_half(CALL(MODE_EAGER));
    return error != MPI_SUCCESS ? error
                                : FORM(Recv)(place, room, place_type, source, source_tag, comm, status);
}

static int FORM(Sendrecv_replace)(void *buffer, COUNT_TYPE count, MPI_Datatype type, int peer, int tag,
                                  int source, int source_tag, MPI_Comm comm, MPI_Status *status)
{
    if (!channel_of(comm))
        return before_offload.FORM(Sendrecv_replace)(buffer, count, type, peer, tag, source, source_tag, comm,
                                                     status);
    return FORM(Sendrecv)(buffer, count, type, peer, tag, buffer, count, type, source, source_tag, comm,
                          status);
}

#ifdef HAS_MPI_Isendrecv
static int FORM(Isendrecv)(const void *buffer, COUNT_TYPE count, MPI_Datatype type, int peer, int tag,
                           void *place, COUNT_TYPE room, MPI_Datatype place_type, int source, int source_tag,
                           MPI_Comm comm, MPI_Request *handle)
{
    if (!channel_of(comm))
        return before_offload.FORM(Isendrecv)(buffer, count, type, peer, tag, place, room, place_type, source,
                                              source_tag, comm, handle);
    int error = send_first_half(CALL(MODE_EAGER));
    return error != MPI_SUCCESS ? error
                                : FORM(Irecv)(place, room, place_type, source, source_tag, comm, handle);
}

static int FORM(Isendrecv_replace)(void *buffer, COUNT_TYPE count, MPI_Datatype type, int peer, int tag,
                                   int source, int source_tag, MPI_Comm comm, MPI_Request *handle)
{
    if (!channel_of(comm))
        return before_offload.FORM(Isendrecv_replace)(buffer, count, type, peer, tag, source, source_tag,
                                                      comm, handle);
    return FORM(Isendrecv)(buffer, count, type, peer, tag, buffer, count, type, source, source_tag, comm,
                           handle);
}
#endif

#define HOOK(name) hooks.FORM(name) = FORM(name)

static void FORM(hook_forms)(void)
{
    HOOK(Send), HOOK(Isend), HOOK(Send_init);
    HOOK(Rsend), HOOK(Irsend), HOOK(Rsend_init);
    HOOK(Ssend), HOOK(Issend), HOOK(Ssend_init);
    HOOK(Bsend), HOOK(Ibsend), HOOK(Bsend_init);
    HOOK(Recv), HOOK(Irecv), HOOK(Recv_init);
    HOOK(Mrecv), HOOK(Imrecv);
    HOOK(Sendrecv), HOOK(Sendrecv_replace);
#ifdef HAS_MPI_Isendrecv
    HOOK(Isendrecv), HOOK(Isendrecv_replace);
#endif
}

#undef FORM
#undef COUNT_TYPE
