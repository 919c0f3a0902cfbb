#include "server/handoff.h"

#include <errno.h>
#include <sys/socket.h>

struct envelope {
    struct msghdr header;
    struct iovec content;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static void wrap(struct envelope *envelope, const struct caller *caller)
{
    *envelope = (struct envelope){.content = {(void *)caller, sizeof *caller}};
    envelope->header = (struct msghdr){.msg_iov = &envelope->content,
                                       .msg_iovlen = 1,
                                       .msg_control = envelope->control,
                                       .msg_controllen = sizeof envelope->control};
}

bool handoff_send_caller(int channel, const struct caller *caller)
{
    struct envelope envelope;
    wrap(&envelope, caller);
    struct cmsghdr *rights = (struct cmsghdr *)(void *)envelope.control;
    *rights = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &caller->fd, sizeof(int));
    return sendmsg(channel, &envelope.header, MSG_NOSIGNAL | MSG_DONTWAIT) == sizeof *caller;
}

bool handoff_receive_caller(int channel, struct caller *caller)
{
    struct envelope envelope;
    ssize_t got;
    wrap(&envelope, caller);
    do got = recvmsg(channel, &envelope.header, MSG_CMSG_CLOEXEC);
    while (got < 0 && errno == EINTR);
    const struct cmsghdr *rights = got == sizeof *caller ? CMSG_FIRSTHDR(&envelope.header) : NULL;
    if (rights) memcpy(&caller->fd, CMSG_DATA(rights), sizeof(int));
    return rights != NULL;
}
