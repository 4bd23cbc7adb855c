#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/session.pb-c.h"
#include "proto/stream.h"
#include "tests/support/unit.h"

typedef struct {
    int ends[2];
    StreamReader *reader;
} Link;

static Link link_open(void)
{
    Link link;
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, link.ends), 0);
    link.reader = stream_reader_new(link.ends[1], &np__hello__descriptor, 100);
    return link;
}

static void link_close(Link *link)
{
    stream_reader_free(link->reader);
    close(link->ends[0]);
    close(link->ends[1]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Link, link_close)

TEST(a_message_may_arrive_byte_by_byte)
{
    g_auto(Link) link = link_open();
    Np__Hello hello = NP__HELLO__INIT;
    hello.version = "1.2";
    g_autoptr(GByteArray) frame = g_byte_array_new();
    message_append(frame, &hello.base);

    void *message = NULL;
    for (size_t i = 0; i < frame->len; i++) {
        assert_int_equal(stream_reader_next(link.reader, &message, NULL), STREAM_WAIT);
        assert_int_equal(write(link.ends[0], frame->data + i, 1), 1);
    }
    require(stream_reader_next(link.reader, &message, NULL) == STREAM_MESSAGE);
    assert_string_equal(((Np__Hello *)message)->version, "1.2");
    shutdown(link.ends[0], SHUT_WR);
    assert_int_equal(stream_reader_next(link.reader, &message, NULL), STREAM_CLOSED);
}

TEST(descriptors_stay_with_their_message_and_unwanted_ones_are_closed)
{
    g_auto(Link) link = link_open();
    int pipe_ends[2];
    assert_int_equal(pipe2(pipe_ends, O_NONBLOCK), 0);
    Np__Hello hello = NP__HELLO__INIT;
    assert_true(stream_send(link.ends[0], &hello.base, NULL, 0, NULL));
    assert_true(stream_send(link.ends[0], &hello.base, pipe_ends, 2, NULL));
    close(pipe_ends[0]);
    close(pipe_ends[1]);

    void *message;
    assert_int_equal(stream_reader_next(link.reader, &message, NULL), STREAM_MESSAGE);
    assert_int_equal(stream_reader_take_fd(link.reader), -1);
    assert_int_equal(stream_reader_next(link.reader, &message, NULL), STREAM_MESSAGE);
    int read_end = stream_reader_take_fd(link.reader);
    char byte;
    assert_int_equal(read(read_end, &byte, 1), -1); /* the write end is still open */
    assert_int_equal(stream_reader_next(link.reader, &message, NULL), STREAM_WAIT);
    assert_int_equal(read(read_end, &byte, 1), 0);
    close(read_end);
}

TEST(refused_descriptors_never_arrive)
{
    g_auto(Link) link = link_open();
    stream_reader_refuse_fds(link.reader);
    Np__Hello hello = NP__HELLO__INIT;
    assert_true(stream_send(link.ends[0], &hello.base, link.ends, 1, NULL));
    void *message;
    assert_int_equal(stream_reader_next(link.reader, &message, NULL), STREAM_MESSAGE);
    assert_int_equal(stream_reader_take_fd(link.reader), -1);
}

static void assert_refused(const char *bytes, size_t size, const char *text)
{
    g_auto(Link) link = link_open();
    assert_int_equal(write(link.ends[0], bytes, size), size);
    g_autoptr(GError) error = NULL;
    void *message;
    assert_int_equal(stream_reader_next(link.reader, &message, &error), STREAM_FAILED);
    assert_error_says(error, text);
}

TEST(oversized_and_garbled_messages_are_refused)
{
    assert_refused("\x65\0\0\0", 4, "declares 101 bytes, and the limit is 100");
    assert_refused("\2\0\0\0\xff\xff", 6, "no Hello message");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_message_may_arrive_byte_by_byte),
        cmocka_unit_test(descriptors_stay_with_their_message_and_unwanted_ones_are_closed),
        cmocka_unit_test(refused_descriptors_never_arrive),
        cmocka_unit_test(oversized_and_garbled_messages_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
