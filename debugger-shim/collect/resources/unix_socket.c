#include "collect/resources/unix_socket.h"

#include <glib.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <sys/socket.h>
#include <unistd.h>

enum { ATTRIBUTE_BYTES = 1024 };

struct reply {
    struct nlmsghdr header;
    struct unix_diag_msg socket;
    char attributes[ATTRIBUTE_BYTES];
};

/* The kernel answers before send() returns. */
static ssize_t ask(uint64_t inode, struct reply *ret)
{
    const struct {
        struct nlmsghdr header;
        struct unix_diag_req socket;
    } request = { { sizeof request, SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST },
                  { AF_UNIX, .udiag_states = UINT32_MAX, .udiag_ino = (uint32_t)inode,
                    .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER,
                    .udiag_cookie = { UINT32_MAX, UINT32_MAX } } };
    int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG);
    if (kernel < 0)
        return -1;
    ssize_t size = send(kernel, &request, sizeof request, 0) < 0 ? -1 : recv(kernel, ret, sizeof *ret, 0);
    close(kernel);
    return size;
}

struct unix_socket unix_socket_read(uint64_t inode)
{
    struct reply reply;
    ssize_t left = ask(inode, &reply) - (ssize_t)offsetof(struct reply, attributes);
    if (left < 0 || reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
        return (struct unix_socket){ 0 };
    struct unix_socket found = { .state = reply.socket.udiag_state };
    for (struct rtattr *item = (struct rtattr *)reply.attributes; RTA_OK(item, left);
         item = RTA_NEXT(item, left)) {
        if (item->rta_type == UNIX_DIAG_PEER)
            found.peer = *(const uint32_t *)RTA_DATA(item);
        /* An abstract name begins with a zero byte, and is no path. */
        g_autofree char *name = g_strndup(RTA_DATA(item), RTA_PAYLOAD(item));
        if (item->rta_type == UNIX_DIAG_NAME && *name)
            found.path = g_intern_string(name);
    }
    return found;
}
