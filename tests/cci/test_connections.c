/* Connecting, accepting, rejecting and disconnecting; and the options. */
#include "fixture.h"
#include "relay.h"

#include <unistd.h>

static int try_connect(const char *uri, const void *data, uint32_t size, cci_conn_attribute_t kind)
{
    return cci_connect(client.endpoint, uri, data, size, kind, NULL, 0, NULL);
}

static void assert_connection(cci_connection_t *connection, const struct side *side,
                              cci_conn_attribute_t kind, const void *context)
{
    assert_ptr_equal(connection->endpoint, side->endpoint);
    assert_int_equal(connection->attribute, kind);
    assert_ptr_equal(connection->context, context);
    assert_in_range(connection->max_send_size, 128, side->endpoint->device->max_send_size);
}

TEST_EACH_KIND(both_ends_learn_of_a_connection)
{
    OK(cci_connect(client.endpoint, server.uri, "hello", 5, kind, CONTEXT(1), 0, &(struct timeval){60, 0}));
    cci_event_t *asked = expect(&server, CCI_EVENT_CONNECT_REQUEST);
    assert_int_equal(asked->request.attribute, kind);
    OK(cci_accept(asked, CONTEXT(2)));
    /* The request is not returned, as some programs have it. */
    cci_event_t *accepted = expect(&server, CCI_EVENT_ACCEPT),
                *connected = expect(&client, CCI_EVENT_CONNECT);
    OK(accepted->accept.status);
    OK(connected->connect.status);
    assert_ptr_equal(connected->connect.context, CONTEXT(1));
    assert_ptr_equal(accepted->accept.context, CONTEXT(2));
    assert_connection(connected->connect.connection, &client, kind, CONTEXT(1));
    assert_connection(accepted->accept.connection, &server, kind, CONTEXT(2));
    exchange((struct pair){connected->connect.connection, accepted->accept.connection});
    assert_string_equal(asked->request.data_ptr, "hello");
}

TEST(request_payload_is_aligned_and_terminated)
{
    const uint32_t sizes[] = {CCI_CONN_REQ_LEN, CCI_CONN_REQ_LEN - 1, 9, 8, 1, 0};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        char *sent = noise(sizes[i]), *payload = memcpy(zeros(sizes[i]), sent, sizes[i]);
        OK(try_connect(server.uri, payload, sizes[i], RU));
        memset(payload, 0, sizes[i]);
        cci_event_t *event = expect(&server, CCI_EVENT_CONNECT_REQUEST);
        const char *data = event->request.data_ptr;
        assert_int_equal(event->request.data_len, sizes[i]);
        if (sizes[i]) {
            assert_int_equal((uintptr_t)data % 8, 0);
            assert_memory_equal(data, sent, sizes[i]);
            assert_int_equal(data[sizes[i]], 0);
        }
        OK(cci_reject(event));
        OK(cci_return_event(event));
        expect_failed_connect(CCI_ECONNREFUSED, NULL);
    }
}

TEST_EACH_KIND(rejection_reaches_only_the_client)
{
    OK(cci_connect(client.endpoint, server.uri, NULL, 0, kind, CONTEXT(7), 0, NULL));
    OK(cci_reject(expect(&server, CCI_EVENT_CONNECT_REQUEST)));
    expect_failed_connect(CCI_ECONNREFUSED, CONTEXT(7));
    exchange(connect_pair(kind));
}

TEST(request_takes_exactly_one_decision)
{
    request(server.uri, RO);
    cci_event_t *event = expect(&server, CCI_EVENT_CONNECT_REQUEST);
    GIVES(CCI_EINVAL, cci_return_event(event));
    OK(cci_reject(event));
    GIVES(CCI_EINVAL, cci_reject(event));
    GIVES(CCI_EINVAL, cci_accept(event, NULL));
    OK(cci_return_event(event));

    request(server.uri, RO);
    event = expect(&server, CCI_EVENT_CONNECT_REQUEST);
    OK(cci_accept(event, NULL));
    GIVES(CCI_EINVAL, cci_accept(event, NULL));
    GIVES(CCI_EINVAL, cci_reject(event));
    OK(cci_return_event(event));

    event = expect(&server, CCI_EVENT_ACCEPT);
    GIVES(CCI_EINVAL, cci_accept(event, NULL));
    GIVES(CCI_EINVAL, cci_reject(event));
}

TEST(connection_calls_check_their_arguments)
{
    GIVES(CCI_EINVAL, cci_connect(NULL, server.uri, NULL, 0, RO, NULL, 0, NULL));
    GIVES(CCI_EINVAL, try_connect(NULL, NULL, 0, RO));
    GIVES(CCI_EINVAL, try_connect(server.uri, zeros(CCI_CONN_REQ_LEN + 1), CCI_CONN_REQ_LEN + 1, RO));
    GIVES(CCI_EINVAL, try_connect(server.uri, NULL, 0, 99));
    GIVES(CCI_ERR_NOT_IMPLEMENTED, try_connect(server.uri, NULL, 0, CCI_CONN_ATTR_UU_MC_TX));
    GIVES(CCI_ERR_NOT_IMPLEMENTED, try_connect(server.uri, NULL, 0, CCI_CONN_ATTR_UU_MC_RX));
    GIVES(CCI_EINVAL, cci_accept(NULL, NULL));
    GIVES(CCI_EINVAL, cci_reject(NULL));
    GIVES(CCI_EINVAL, cci_disconnect(NULL));
    exchange(connect_pair(RO));
}

TEST(malformed_and_foreign_uris_are_refused)
{
    const char *place = strstr(server.uri, "://") + 3;
    const char *uris[] = {"",
                          place,
                          transport,
                          text("%s://", transport),
                          text("%s://127.0.0.1", transport),
                          text("%s://127.0.0.1:", transport),
                          text("%s://127.0.0.1:port", transport),
                          text("%s://127.0.0.1:%d", transport, 65536 + port_of(server.uri)),
                          text("%sx://%s", transport, place),
                          text("%s://%s", on("tcp") ? "sock" : "tcp", place)};
    for (size_t i = 0; i < COUNT(uris); i++)
        if (try_connect(uris[i], NULL, 0, RO) != CCI_EINVAL) fail_msg("\"%s\" was not refused", uris[i]);
    exchange(connect_pair(RO));
}

TEST_EACH_KIND(ip_is_an_older_name_for_sock)
{
    const char *uri = text("ip%s", strstr(server.uri, "://"));
    GIVES(on("sock") ? CCI_SUCCESS : CCI_EINVAL, try_connect(uri, NULL, 0, kind));
    if (!on("sock")) return;
    cci_connection_t *accepted = accept_request(&server);
    exchange((struct pair){expect_connection(&client), accepted});
}

TEST(host_may_be_a_name)
{
    require(!on("sm"), "a transport with an IP address");
    request(text("%s://localhost:%d", transport, port_of(server.uri)), RO);
    cci_connection_t *accepted = accept_request(&server);
    exchange((struct pair){expect_connection(&client), accepted});
}

TEST(address_without_a_listener_refuses)
{
    int port, reserved = bound_socket(&port);
    const char *uri = on("sm") ? server.uri : uri_of_port(port);
    close_side(&server);
    OK(cci_connect(client.endpoint, uri, NULL, 0, RO, CONTEXT(3), 0, NULL));
    expect_failed_connect(CCI_ECONNREFUSED, CONTEXT(3));
    close(reserved);
}

TEST_EACH_KIND(undecided_request_times_out)
{
    int64_t start = now();
    OK(cci_connect(client.endpoint, server.uri, NULL, 0, kind, CONTEXT(4), 0, &(struct timeval){0, 30000}));
    expect_failed_connect(CCI_ETIMEDOUT, CONTEXT(4));
    assert_true(now() - start >= 29);
}

TEST(request_may_be_accepted_after_its_client_has_gone)
{
    request(server.uri, RO);
    cci_event_t *event = expect(&server, CCI_EVENT_CONNECT_REQUEST);
    close_side(&client);
    run_for(10);
    OK(cci_accept(event, CONTEXT(5)));
    event = expect(&server, CCI_EVENT_ACCEPT);
    assert_ptr_equal(event->accept.context, CONTEXT(5));
    if (event->accept.status == CCI_SUCCESS)
        GIVES(CCI_ERR_DISCONNECTED, send_and_wait(event->accept.connection));
    else
        assert_null(event->accept.connection);
}

TEST(connect_fails_when_the_server_goes_without_deciding)
{
    request(server.uri, RO);
    expect(&server, CCI_EVENT_CONNECT_REQUEST);
    close_side(&server);
    cci_event_t *event = expect(&client, CCI_EVENT_CONNECT);
    assert_int_not_equal(event->connect.status, CCI_SUCCESS);
    assert_null(event->connect.connection);
}

TEST_EACH_KIND(connect_comes_before_the_first_message)
{
    for (int round = 0; round < 5; round++) {
        request(server.uri, kind);
        OK(cci_send(accept_request(&server), "first", 5, NULL, CCI_FLAG_SILENT));
        expect_connection(&client);
        expect_message(&client, "first", 5);
    }
}

TEST(endpoint_connects_to_itself)
{
    request(client.uri, RO);
    OK(cci_accept(expect(&client, CCI_EVENT_CONNECT_REQUEST), NULL));
    cci_event_t *first = next_event(&client), *second = next_event(&client);
    cci_event_t *connected = first->type == CCI_EVENT_CONNECT ? first : second;
    CHECK(connected->type == CCI_EVENT_CONNECT && connected->connect.connection);
    OK(cci_send(connected->connect.connection, "me", 2, NULL, CCI_FLAG_SILENT));
    expect_message(&client, "me", 2);
}

TEST(messages_name_their_connection_among_many)
{
    struct pair pairs[12];
    for (size_t i = 0; i < COUNT(pairs); i++) pairs[i] = connect_pair(i % 3);
    for (size_t i = 0; i < COUNT(pairs); i++) OK(cci_send(pairs[i].client, &i, sizeof i, NULL, 0));
    for (size_t i = 0; i < COUNT(pairs); i++) {
        cci_event_t *event = expect(&server, CCI_EVENT_RECV);
        size_t index = *(const size_t *)event->recv.ptr;
        assert_ptr_equal(event->recv.connection, pairs[index].server);
        pairs[index].server = NULL;
    }
}

TEST_RELIABLE(peer_learns_of_a_disconnect_only_by_failing)
{
    struct pair pair = connect_pair(kind), other = connect_pair(kind);
    struct region local = new_region(&server, zeros(8), 8, 0),
                  remote = new_region(&client, zeros(8), 8, WRITE);
    OK(cci_disconnect(pair.client));
    exchange(other);
    GIVES(CCI_ERR_DISCONNECTED, send_and_wait(pair.server));
    GIVES(CCI_ERR_DISCONNECTED, cci_send(pair.server, "x", 1, NULL, 0));
    GIVES(CCI_ERR_DISCONNECTED, cci_send(pair.server, "x", 1, NULL, CCI_FLAG_BLOCKING));
    GIVES(CCI_ERR_DISCONNECTED,
          cci_rma(pair.server, NULL, 0, local.handle, 0, remote.handle, 0, 8, NULL, WRITE));
    OK(cci_disconnect(pair.server));
    exchange(other);
}

TEST(disconnect_completes_what_is_under_way)
{
    set_option(server.endpoint, CCI_OPT_ENDPT_RECV_BUF_COUNT, 1);
    struct pair pair = connect_pair(RO);
    OK(send_and_wait(pair.client));
    for (int i = 0; i < 3; i++) OK(cci_send(pair.client, "stuck", 5, CONTEXT(i), 0));
    OK(cci_disconnect(pair.client));
    for (int i = 0; i < 3; i++) GIVES(CCI_ERR_DISCONNECTED, completion(&client, CONTEXT(i)));
}

TEST(held_event_outlives_its_connection)
{
    struct pair pair = connect_pair(RO);
    OK(send_and_wait(pair.client));
    cci_event_t *event = expect(&server, CCI_EVENT_RECV);
    OK(cci_disconnect(pair.server));
    exchange(connect_pair(RO));
    assert_string_equal(event->recv.ptr, "ping");
    OK(cci_return_event(event));
}

TEST(endpoint_options_read_back)
{
    const cci_opt_name_t names[] = {CCI_OPT_ENDPT_SEND_TIMEOUT, CCI_OPT_ENDPT_RECV_BUF_COUNT,
                                    CCI_OPT_ENDPT_SEND_BUF_COUNT, CCI_OPT_ENDPT_KEEPALIVE_TIMEOUT};
    assert_true(option(client.endpoint, CCI_OPT_ENDPT_RECV_BUF_COUNT) >= 1024);
    assert_true(option(client.endpoint, CCI_OPT_ENDPT_SEND_BUF_COUNT) >= 1024);
    assert_int_equal(option(client.endpoint, CCI_OPT_ENDPT_KEEPALIVE_TIMEOUT), 0);
    for (size_t i = 0; i < COUNT(names); i++) set_option(client.endpoint, names[i], 700 + i);
    for (size_t i = 0; i < COUNT(names); i++) {
        assert_int_equal(option(client.endpoint, names[i]), 700 + i);
        assert_int_not_equal(option(server.endpoint, names[i]), 700 + i);
    }
}

TEST(rma_needs_no_alignment)
{
    cci_alignment_t *alignment = noise(sizeof *alignment);
    OK(cci_get_opt(client.endpoint, CCI_OPT_ENDPT_RMA_ALIGN, alignment));
    assert_true(is_zero(alignment, sizeof *alignment));
}

TEST(send_timeout_is_inherited_by_new_connections)
{
    set_option(client.endpoint, CCI_OPT_ENDPT_SEND_TIMEOUT, 100000001);
    set_option(server.endpoint, CCI_OPT_ENDPT_SEND_TIMEOUT, 100000002);
    struct pair pair = connect_pair(RO);
    set_option(client.endpoint, CCI_OPT_ENDPT_SEND_TIMEOUT, 100000003);
    assert_int_equal(option(pair.client, CCI_OPT_CONN_SEND_TIMEOUT), 100000001);
    assert_int_equal(option(pair.server, CCI_OPT_CONN_SEND_TIMEOUT), 100000002);
    set_option(pair.client, CCI_OPT_CONN_SEND_TIMEOUT, UINT32_MAX);
    assert_int_equal(option(pair.client, CCI_OPT_CONN_SEND_TIMEOUT), UINT32_MAX);
    assert_int_equal(option(client.endpoint, CCI_OPT_ENDPT_SEND_TIMEOUT), 100000003);
    exchange(pair);
}

TEST(endpoint_keepalive_covers_present_and_future_connections)
{
    struct pair present = connect_pair(RO);
    set_option(client.endpoint, CCI_OPT_ENDPT_KEEPALIVE_TIMEOUT, 100000001);
    struct pair future = connect_pair(RU);
    assert_int_equal(option(present.client, CCI_OPT_CONN_KEEPALIVE_TIMEOUT), 100000001);
    set_option(present.client, CCI_OPT_CONN_KEEPALIVE_TIMEOUT, 100000002);
    assert_int_equal(option(present.client, CCI_OPT_CONN_KEEPALIVE_TIMEOUT), 100000002);
    assert_int_equal(option(future.client, CCI_OPT_CONN_KEEPALIVE_TIMEOUT), 100000001);
    assert_int_equal(option(future.server, CCI_OPT_CONN_KEEPALIVE_TIMEOUT), 0);
}

TEST(option_calls_check_their_arguments)
{
    void *value = zeros(sizeof(cci_alignment_t));
    GIVES(CCI_EINVAL, cci_get_opt(NULL, CCI_OPT_ENDPT_SEND_TIMEOUT, value));
    GIVES(CCI_EINVAL, cci_set_opt(NULL, CCI_OPT_CONN_SEND_TIMEOUT, value));
    GIVES(CCI_EINVAL, cci_get_opt(client.endpoint, CCI_OPT_ENDPT_URI, NULL));
    GIVES(CCI_EINVAL, cci_set_opt(client.endpoint, CCI_OPT_ENDPT_SEND_TIMEOUT, NULL));
    GIVES(CCI_EINVAL, cci_set_opt(client.endpoint, CCI_OPT_ENDPT_URI, value));
    GIVES(CCI_EINVAL, cci_set_opt(client.endpoint, CCI_OPT_ENDPT_RMA_ALIGN, value));
    assert_int_not_equal(cci_get_opt(client.endpoint, 99, value), CCI_SUCCESS);
    assert_int_not_equal(cci_set_opt(client.endpoint, 99, value), CCI_SUCCESS);
}
