#include "proto/stream.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "base/owned_fd.h"

typedef union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(STREAM_MAX_FDS * sizeof(int))];
} Control;

struct StreamReader {
    int socket;
    const ProtobufCMessageDescriptor *type;
    size_t max_message_bytes;
    MessageArena *arena;
    GByteArray *frame; /* as long as the frame is known to be */
    size_t received;
    int fds[STREAM_MAX_FDS];
    size_t fd_count;
    size_t fds_taken;
    bool refuses_fds;
};

bool stream_send(int socket, const ProtobufCMessage *message, const int *fds, size_t fd_count,
                 GError **error)
{
    g_assert(fd_count <= STREAM_MAX_FDS);
    g_autoptr(GByteArray) frame = g_byte_array_new();
    message_append(frame, message);

    for (size_t sent = 0; sent < frame->len;) {
        struct iovec rest = {frame->data + sent, frame->len - sent};
        struct msghdr packet = {.msg_iov = &rest, .msg_iovlen = 1};
        Control control = {.bytes = {0}};
        if (fd_count && !sent) {
            packet.msg_control = &control;
            packet.msg_controllen = CMSG_SPACE(fd_count * sizeof(int));
            control.header.cmsg_level = SOL_SOCKET;
            control.header.cmsg_type = SCM_RIGHTS;
            control.header.cmsg_len = CMSG_LEN(fd_count * sizeof(int));
            memcpy(control.bytes + CMSG_LEN(0), fds, fd_count * sizeof(int));
        }
        ssize_t count = TEMP_FAILURE_RETRY(sendmsg(socket, &packet, MSG_NOSIGNAL));
        if (count < 0)
            return error_set_errno(error, errno, "cannot send on the socket");
        sent += (size_t)count;
    }
    return true;
}

StreamReader *stream_reader_new(int socket, const ProtobufCMessageDescriptor *type,
                                size_t max_message_bytes)
{
    StreamReader *reader = g_new0(StreamReader, 1);
    reader->socket = socket;
    reader->type = type;
    reader->max_message_bytes = MIN(max_message_bytes, MESSAGE_MAX_BYTES);
    reader->arena = message_arena_new();
    reader->frame = g_byte_array_new();
    return reader;
}

static void close_fds(StreamReader *reader)
{
    while (reader->fds_taken < reader->fd_count)
        owned_fd_close(&reader->fds[reader->fds_taken++]);
    reader->fd_count = reader->fds_taken = 0;
}

static void keep_fds(StreamReader *reader, struct msghdr *packet)
{
    for (struct cmsghdr *part = CMSG_FIRSTHDR(packet); part; part = CMSG_NXTHDR(packet, part)) {
        if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS)
            continue;
        for (size_t i = 0; i < (part->cmsg_len - CMSG_LEN(0)) / sizeof(int); i++) {
            int fd;
            memcpy(&fd, CMSG_DATA(part) + i * sizeof(int), sizeof(fd));
            if (reader->fd_count < STREAM_MAX_FDS)
                reader->fds[reader->fd_count++] = fd;
            else
                owned_fd_close(&fd);
        }
    }
}

/* STREAM_MESSAGE means that the frame is filled to its present length. */
static StreamStatus fill_frame(StreamReader *reader, GError **error)
{
    while (reader->received < reader->frame->len) {
        struct iovec rest = {reader->frame->data + reader->received,
                             reader->frame->len - reader->received};
        Control control;
        struct msghdr packet = {.msg_iov = &rest,
                                .msg_iovlen = 1,
                                .msg_control = &control,
                                .msg_controllen = reader->refuses_fds ? 0 : sizeof(control)};
        ssize_t count =
            TEMP_FAILURE_RETRY(recvmsg(reader->socket, &packet, MSG_DONTWAIT | MSG_CMSG_CLOEXEC));
        if (count < 0 && errno == EAGAIN)
            return STREAM_WAIT;
        if (count == 0 || (count < 0 && errno == ECONNRESET))
            return STREAM_CLOSED;
        if (count < 0) {
            error_set_errno(error, errno, "cannot read from the socket");
            return STREAM_FAILED;
        }
        keep_fds(reader, &packet);
        reader->received += (size_t)count;
    }
    return STREAM_MESSAGE;
}

StreamStatus stream_reader_next(StreamReader *reader, void **message, GError **error)
{
    if (!reader->received) {
        close_fds(reader);
        g_byte_array_set_size(reader->frame, MESSAGE_PREFIX_BYTES);
    }
    StreamStatus status = fill_frame(reader, error);
    if (status != STREAM_MESSAGE)
        return status;

    size_t size = message_read_prefix(reader->frame->data);
    if (size > reader->max_message_bytes) {
        error_set(error, ERROR_PROTOCOL, "a message declares %zu bytes, and the limit is %zu", size,
                  reader->max_message_bytes);
        return STREAM_FAILED;
    }
    g_byte_array_set_size(reader->frame, MESSAGE_PREFIX_BYTES + size);
    status = fill_frame(reader, error);
    if (status != STREAM_MESSAGE)
        return status;

    reader->received = 0;
    *message = message_arena_unpack(reader->arena, reader->type,
                                    reader->frame->data + MESSAGE_PREFIX_BYTES, size);
    if (!*message) {
        error_set(error, ERROR_PROTOCOL, "the other end sent something that is no %s message",
                  reader->type->short_name);
        return STREAM_FAILED;
    }
    return STREAM_MESSAGE;
}

int stream_reader_take_fd(StreamReader *reader)
{
    return reader->fds_taken < reader->fd_count ? reader->fds[reader->fds_taken++] : -1;
}

void stream_reader_refuse_fds(StreamReader *reader)
{
    reader->refuses_fds = true;
}

void stream_reader_free(StreamReader *reader)
{
    if (!reader)
        return;
    close_fds(reader);
    message_arena_free(reader->arena);
    g_byte_array_unref(reader->frame);
    g_free(reader);
}
