/* Peers that exit, die, stall or keep quiet. */
#include "fixture.h"
#include "peer.h"

#include <signal.h>

static void expect_keepalive_failure(cci_connection_t *connection)
{
    cci_event_t *event = expect(&client, CCI_EVENT_KEEPALIVE_TIMEDOUT);
    assert_ptr_equal(event->keepalive.connection, connection);
    assert_int_equal(option(connection, CCI_OPT_CONN_KEEPALIVE_TIMEOUT), 0);
    OK(cci_return_event(event));
}

TEST(peer_that_exits_on_a_message_has_acknowledged_it)
{
    struct peer peer = start_peer(progress, 0);
    cci_connection_t *connection = connect_to(peer.uri, RO);
    assert_true(echoes(connect_to(peer.uri, UU)));
    OK(cci_send(connection, "bye", 3, CONTEXT(1), 0));
    assert_int_equal(wait_for_exit(peer.pid), 0);
    OK(completion(&client, CONTEXT(1)));
}

TEST(last_messages_of_a_destroyed_endpoint_arrive)
{
    struct pair pairs[] = {connect_pair(RO), connect_pair(RU), connect_pair(UU)};
    for (size_t i = 0; i < COUNT(pairs); i++) OK(cci_send(pairs[i].server, "last", 4, NULL, 0));
    close_side(&server);
    for (size_t i = 0; i < COUNT(pairs); i++) expect_message(&client, "last", 4);
}

TEST(killed_peer_fails_what_is_under_way_and_nothing_else)
{
    struct peer peer = start_peer(progress, 0);
    struct pair bystander = connect_pair(RO);
    cci_connection_t *connection = connect_to(peer.uri, RO), *idle = connect_to(peer.uri, RU);
    struct cci_rma_handle remote = peer_handle(connection);
    struct region local = new_region(&client, zeros(PEER_REGION), PEER_REGION, 0);
    stop_peer(peer);
    OK(cci_send(connection, "ping", 4, CONTEXT(0), 0));
    OK(cci_rma(connection, NULL, 0, local.handle, 0, &remote, 0, PEER_REGION, CONTEXT(1), WRITE));
    OK(cci_rma(connection, NULL, 0, local.handle, 0, &remote, 0, PEER_REGION, CONTEXT(2), READ));
    GIVES(CCI_EBUSY, cci_rma_deregister(client.endpoint, local.handle));
    exchange(bystander);

    kill_peers();
    for (int i = 0; i < 3; i++) GIVES(CCI_ERR_DISCONNECTED, completion(&client, CONTEXT(i)));
    GIVES(CCI_ERR_DISCONNECTED, cci_send(connection, "ping", 4, NULL, 0));
    GIVES(CCI_ERR_DISCONNECTED, cci_send(idle, "ping", 4, NULL, CCI_FLAG_BLOCKING));
    OK(cci_rma_deregister(client.endpoint, local.handle));
    exchange(bystander);
}

TEST(stopped_peer_trips_each_timeout)
{
    enum { TIMEOUT_US = 30000 };
    struct peer peer = start_peer("thread", 0); /* with `caller`, silence would be its right */
    cci_connection_t *connections[5];
    for (size_t i = 0; i < COUNT(connections); i++) connections[i] = connect_to(peer.uri, i % 2 ? RU : RO);
    struct cci_rma_handle remote = peer_handle(connections[2]);
    struct region local = new_region(&client, zeros(PEER_REGION), PEER_REGION, 0);
    for (size_t i = 0; i < 3; i++) set_option(connections[i], CCI_OPT_CONN_SEND_TIMEOUT, TIMEOUT_US);
    stop_peer(peer);

    GIVES(CCI_ETIMEDOUT, send_and_wait(connections[0]));
    GIVES(CCI_ERR_DISCONNECTED, cci_send(connections[0], "ping", 4, NULL, 0));
    GIVES(CCI_ETIMEDOUT, cci_send(connections[1], "ping", 4, NULL, CCI_FLAG_BLOCKING));
    OK(cci_rma(connections[2], NULL, 0, local.handle, 0, &remote, 0, PEER_REGION, CONTEXT(1), WRITE));
    GIVES(CCI_ETIMEDOUT, completion(&client, CONTEXT(1)));
    OK(cci_rma_deregister(client.endpoint, local.handle));
    OK(cci_connect(client.endpoint, peer.uri, NULL, 0, RO, NULL, 0, &(struct timeval){0, TIMEOUT_US}));
    expect_failed_connect(CCI_ETIMEDOUT, NULL);
    for (int round = 0; round < 2; round++) {
        set_option(connections[3], CCI_OPT_CONN_KEEPALIVE_TIMEOUT, TIMEOUT_US);
        expect_keepalive_failure(connections[3]);
    }

    CHECK(kill(peer.pid, SIGCONT) == 0);
    assert_true(echoes(connections[4]));
}

TEST_RELIABLE(keepalive_reports_a_disconnect_once)
{
    struct pair pair = connect_pair(kind), unreliable = connect_pair(UU);
    OK(cci_disconnect(pair.server));
    OK(cci_disconnect(unreliable.server));
    set_option(client.endpoint, CCI_OPT_ENDPT_KEEPALIVE_TIMEOUT, 10000);
    expect_keepalive_failure(pair.client);
    run_for(40);
    expect_no_event(&client);
    OK(cci_disconnect(pair.client));
}

static bool keepalive_passes(int period)
{
    struct pair pair = connect_pair(RO);
    set_option(pair.client, CCI_OPT_CONN_KEEPALIVE_TIMEOUT, period * 1000);
    run_for(4 * period);
    if (option(pair.client, CCI_OPT_CONN_KEEPALIVE_TIMEOUT) == 0) return false;
    expect_no_event(&server);
    return true;
}

TEST(keepalive_of_a_live_peer_is_hidden)
{
    with_growing_timeout(40, keepalive_passes);
}

TEST(keepalive_spares_a_peer_that_has_no_thread_to_answer)
{
    require(caller_drives(), "`caller` progress");
    struct pair pair = connect_pair(RO);
    set_option(pair.client, CCI_OPT_CONN_KEEPALIVE_TIMEOUT, 5000);
    server.served = true; /* by nobody */
    run_for(40);
    server.served = false;
    exchange(pair);
}

static bool survives_a_quiet_spell(int timeout)
{
    request(start_peer("thread", timeout).uri, RO);
    cci_event_t *event = expect(&client, CCI_EVENT_CONNECT);
    if (event->connect.status != CCI_SUCCESS || !echoes(event->connect.connection)) return false;
    nap(4 * timeout);
    return echoes(event->connect.connection);
}

/* With `thread` our heartbeats go on; with `caller` the peer knows not to expect any. */
TEST(peer_does_not_take_a_computing_program_for_dead)
{
    with_growing_timeout(100, survives_a_quiet_spell);
}

ROLE(watcher_of_a_stopped_peer)
{
    start_library();
    open_side(&client);
    set_option(client.endpoint, CCI_OPT_ENDPT_SEND_TIMEOUT, 0);
    struct peer peer = start_peer("thread", 0);
    cci_connection_t *connection = connect_to(peer.uri, RO);
    stop_peer(peer);
    GIVES(CCI_ETIMEDOUT, send_and_wait(connection));
    GIVES(CCI_ERR_DISCONNECTED, cci_send(connection, "ping", 4, NULL, 0));
}

static bool loses_a_stopped_peer(int timeout)
{
    int status = run_role("watcher_of_a_stopped_peer", timeout);
    assert_true(status == 0 || status == 128 + SIGABRT); /* a sanitizer's report gets no second attempt */
    return status == 0;
}

TEST(peer_that_is_silent_for_yonder_timeout_is_lost)
{
    with_growing_timeout(150, loses_a_stopped_peer);
}
